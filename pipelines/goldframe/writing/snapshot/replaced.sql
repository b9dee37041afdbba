-- The known files whose rows go: they changed, they turned up under another name, or they are gone and pruned.
create table moved as select path from gone semi join fresh using (hash) anti join copied using (path);

create table replaced as
select path, origin, format, 'changed' as cause from known semi join fresh using (path)
union all
select path, origin, format, case when path in (from moved) then 'moved' else 'pruned' end as cause
from gone
where $prune or origin is null or path in (from moved);

-- The earlier version of a log counts as a file that is gone, under a name of its own.
create table earlier as
select path, path || '@' || hash[6:21] as new_path, hash, origin, format, options, place
from known semi join replaced using (path)
where not $prune
    and format in (select unnest($log_formats::varchar[]))
    and (hash not in (select hash from fresh) or (origin, format) in (select (origin, format) from fresh));

delete from known where path in (select path from replaced);
insert into known select new_path, hash, origin, format, options, place from earlier
where new_path not in (select path from known);
update known set place = listing.place
from listing
where known.path = listing.path and nullif(known.place, '') is distinct from listing.place
    and known.path not in (select path from opened where state = 'broken');
insert into known select path, hash, origin, format, $options, place from fresh join listing using (path);

select
    (select count(*) from listing) as files,
    (select count(*) from fresh) as read,
    (select count(*) from replaced) as replaced,
    (select count(*) from opened where state = 'broken') as broken,
    (select count(*) from replaced where cause = 'changed') as changed,
    (select count(*) from known semi join (from opened where state = 'broken') using (path)) as stale,
    (select count(*) from replaced where cause = 'pruned' and origin is not null) as pruned;
