-- The known files that the sources no longer have. Gives those whose content was read under another path,
-- with each such path that ends in the same name, and so may be another spelling of it.
create table gone as from known anti join listing using (path);
create table copied (path varchar);

create view fresh as from opened where state = 'read';

select g.path, f.path as namesake
from (from gone semi join fresh using (hash)) as g
left join fresh as f on f.hash = g.hash and parse_filename(f.path) = parse_filename(g.path)
order by g.path;
