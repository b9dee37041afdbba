-- The files to open: those that are new, or whose stamp or reading options differ from the last time.
delete from listing as l
where l.source > 0 and exists (from listing as earlier where earlier.path = l.path and earlier.source < l.source);

create table pending as
select l.source, l.path, l.size, stamp(l.size, l.changed) as stamp, k.hash
from listing as l
left join (from known where options = $options) as k using (path)
anti join marks on marks.mark = mark(l.path, stamp(l.size, l.changed), k.hash);

select count(*), coalesce(sum(size), 0) from pending;
