-- Everything that `check.sql` could not set side by side. A case that failed whole is one row, with no dimension.
with whole as (
    select position, case_id, text, null as dimension, status, error
    from golden_cases
    where status = 'missing' or (status <> 'success' and position not in (select position from checked where actual is not null))
),

partial as (
    select position, c.case_id, c.text, s.dimension, 'unscored' as status, c.error
    from checked as s
    join golden_cases as c using (position)
    anti join whole using (position)
    where s.actual is null
),

without_expectations as (
    select position, case_id, text, 'unchecked' as status
    from golden_cases anti join checked using (position) anti join whole using (position)
),

only_in_report as (
    select position, case_id, text, 'new' as status
    from new.cases
    where case_id not in (select new_id from pairs)
)

select case_id, text, dimension, status, error
from (
    from whole
    union all by name from partial
    union all by name from without_expectations
    union all by name from only_in_report
)
order by position, dimension, status;
