-- The batches of an interrupted run that still hold: each of their files is pending and has the same stamp.
delete from opened
where batch in (select batch from opened anti join pending using (path, stamp));

-- Several interrupted runs may have read one file.
delete from opened
where batch in (select batch from opened qualify batch > min(batch) over (partition by path));

delete from pending where path in (select path from opened);

select distinct batch from opened order by batch;
