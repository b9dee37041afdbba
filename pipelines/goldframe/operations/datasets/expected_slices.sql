-- A case with several tags is in the slice of each. The slice null holds the cases without the key.
with members as (
    select source, case_id, unnest(slices($by, tags, metadata)) as value from cases
),

spreads as (
    select value, dimension, {min: min(score), avg: favg(score), max: max(score), count: count(*)} as spread
    from members join expected using (source, case_id)
    group by all
)

select
    value,
    count(*) as items,
    (select map(list(dimension), list(spread)) from spreads as s where s.value is not distinct from m.value) as dimensions
from members as m
group by value
order by items desc, value;
