-- Most frequent first; ties in order of first appearance.
with shapes as (
    select json_keys(metadata) as keys, count(*) as count, min(position) as first
    from cases
    where metadata is not null
    group by all
)

select key, sum(count)::bigint
from (select unnest(keys) as key, generate_subscripts(keys, 1) as place, count, first from shapes)
group by key
order by sum(count) desc, min((first, place));
