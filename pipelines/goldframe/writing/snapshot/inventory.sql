-- Writes the list of files, and the marks by which the next run knows those that are unchanged.
copy (select * replace (coalesce(place, '') as place) from known order by path) to $inventory
(format parquet, compression zstd, compression_level 1, kv_metadata {'goldframe.salt': $salt});

-- A file that changed just before it was listed could change again within its clock's tick, so it gets no mark.
copy (
    select mark(l.path, stamp(l.size, l.changed), k.hash) as mark
    from listing as l
    join known as k using (path)
    anti join (from opened where state = 'broken') using (path)
    where $with_marks and l.changed < $settled_before
) to $marks (format parquet, compression uncompressed);

select count(*) from known;
