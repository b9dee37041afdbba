-- Per dimension: the range of the expected scores, and their counts in equal bins of the scale, else of that range.
with tallies as (
    select dimension, score, count(*) as count from expected group by all
),

bounds as (
    select dimension, least($low::double, min(score)) as low, greatest($high::double, max(score)) as high
    from tallies
    group by all
),

bins as (
    select dimension, least($bins - 1, floor((score - low) / nullif(high - low, 0) * $bins + 1e-9))::int as bin,
        sum(count)::bigint as count
    from tallies join bounds using (dimension)
    group by all
)

select
    dimension,
    min(score) as min,
    fsum(score * count order by score) / sum(count) as avg,
    max(score) as max,
    sum(count)::bigint as count,
    (select map(list(bin), list(b.count)) from bins as b where b.dimension = t.dimension) as bins
from tallies as t
group by dimension
order by dimension;
