-- Everything that has no place in `sides`, or only half of one. A case that failed whole is one row, with no dimension.
-- Where `$all_required` is false, a case with no reference score is owed nothing.
with coverage as (
    select position, count(after) as count_scored from sides group by position
),

whole as (
    select position, case_id, text, null as dimension, status, error
    from partners
    left join coverage using (position)
    where status <> 'success' and coalesce(count_scored = 0, $all_required)
),

partial as (
    select position, c.case_id, c.text, s.dimension, 'unscored' as status, c.error
    from sides as s
    join partners as c using (position)
    anti join whole using (position)
    where s.after is null
),

without_reference as (
    select position, case_id, text, 'unchecked' as status
    from partners anti join coverage using (position) anti join whole using (position)
),

without_partner as (
    select case_id, text, 'new' as status, position as new_position
    from new.cases anti join pairs on new_id = case_id
)

select position, case_id, text, dimension, status, error::varchar as error
from (
    from whole
    union all by name from partial
    union all by name from without_reference
    union all by name from without_partner
)
order by position, dimension, new_position;
