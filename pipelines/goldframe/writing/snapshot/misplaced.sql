-- The first file that would replace another of the same relative path, which was read from another folder.
select path
from known
join listing using (path)
join opened using (path)
where nullif(known.place, '') <> listing.place
    and state = 'read' and known.hash <> opened.hash and known.origin is not null
order by path
limit 1;
