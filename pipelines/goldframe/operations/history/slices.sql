select slice, list(number order by number) as members
from (select number, unnest(slices($key, tags, metadata::json)) as slice from followed)
where slice is not null
group by slice
order by slice;
