-- The cases that may differ, old beside new. An id that kept no partner by input is one case whose input changed.
with same_id as (
    select case_id as old_id, case_id as new_id from conflicts
    where case_id not in (select old_id from pairs) and case_id not in (select new_id from pairs)
),

-- Unnamed cases with one input, in unequal numbers, pair in order.
same_input as (
    select o.case_id as old_id, n.case_id as new_id
    from (
        select *, row_number() over (partition by input_hash order by position) as turn
        from old.cases where name is null and case_id not in (select old_id from pairs)
    ) as o
    join (
        select *, row_number() over (partition by input_hash order by position) as turn
        from new.cases where name is null and case_id not in (select new_id from pairs)
    ) as n using (input_hash, turn)
),

partners as (
    from pairs union all from same_id union all from same_input
)

select
    case when o.case_id is not null then o end as old,
    case when n.case_id is not null then n end as new
from old.cases as o
left join partners as p on p.old_id = o.case_id
full join new.cases as n on p.new_id = n.case_id
order by coalesce(n.label, o.label), coalesce(n.position, o.position);
