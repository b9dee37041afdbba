-- The cluster and slices of each paired case. The baseline's metadata comes first, then the candidate's.
create temp macro either(first, second) as case when first[1] is null then second else first end;

create temp table groupings as
with labels as (
    select
        o.position,
        list_sort(either(slices($cluster, o.tags, o.metadata), slices($cluster, n.tags, n.metadata))) as label,
        case when $by is not null then either(slices($by, o.tags, o.metadata), slices($by, n.tags, n.metadata)) end as slices
    from pairs
    join old.cases as o on o.case_id = old_id
    join new.cases as n on n.case_id = new_id
    where coalesce($cluster, $by) is not null
)

-- A cluster goes by the position of its first case. A case without the key is a cluster of its own.
select position, slices, case when label[1] is not null then min(position) over (partition by label) end as cluster
from labels;

select count(cluster) as clustered, count(slices[1]) as sliced from groupings;
