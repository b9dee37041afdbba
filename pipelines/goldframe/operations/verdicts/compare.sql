-- The paired differences of each dimension: over all cases (`is_whole`), then in each slice.
-- Without `$cluster` every case is a cluster, and the clustered standard error is then the ordinary one.
with differences as (
    select s.*, round(after - before, 12) as difference, coalesce(g.cluster, position) as cluster, g.slices
    from sides as s
    left join groupings as g using (position)
    where after is not null
),

sliced as (
    select * exclude (slices), true as is_whole, null::varchar as slice from differences
    union all by name
    select * exclude (slices), false as is_whole, unnest(slices) as slice from differences
),

clusters as (
    select
        is_whole, slice, dimension, direction, cluster,
        count(*) as size, fsum(before) as before, fsum(after) as after, fsum(difference) as total,
        count(*) filter (difference * direction < 0) as worse,
        count(*) filter (difference * direction > 0) as better,
        bool_and(before in (0, 1) and after in (0, 1)) as is_binary
    from sliced
    group by all
),

means as (
    select
        is_whole, slice, dimension, direction,
        sum(size) as n, count(*) as clusters, sum(worse) as worse, sum(better) as better, bool_and(is_binary) as is_binary,
        fsum(before) / n as baseline, fsum(after) / n as candidate, fsum(total) / n as delta
    from clusters
    group by is_whole, slice, dimension, direction
)

select m.*, sqrt(fsum(pow(c.total - c.size * m.delta, 2)) * m.clusters / nullif(m.clusters - 1, 0)) / m.n as stderr
from means as m
join clusters as c on c.is_whole = m.is_whole and c.slice is not distinct from m.slice and c.dimension = m.dimension
group by m.is_whole, m.slice, m.dimension, m.direction, m.n, m.clusters, m.worse, m.better, m.is_binary, m.baseline, m.candidate, m.delta
order by m.is_whole desc, m.slice, m.dimension = 'overall', m.dimension;
