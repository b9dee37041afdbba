-- The rows of each part and table to drop, or to give another key, following `clashes`.
create or replace table edits as
with renamed as (select part, case_id, new_case_id, turn from clashes),

expectations as (
    select *, row_number() over (partition by new_case_id, dimension order by turn) as repeat
    from part_expected join renamed using (part, case_id)
),

attempts as (
    select
        *,
        case when $are_attempts then row_number() over (partition by new_case_id, model order by part, row) end
            as new_attempt
    from part_results join renamed using (part, case_id)
),

changes as (
    select 'cases' as table_name, part, row, case_id, new_case_id, new_file, is_dropped from clashes
    union all by name
    select 'expected' as table_name, part, row, case_id, new_case_id, new_case_id is null or repeat > 1 as is_dropped
    from expectations
    union all by name
    select 'results' as table_name, part, row, case_id, new_case_id, attempt, new_attempt, new_case_id is null as is_dropped
    from attempts
    union all by name
    select 'scores' as table_name, part, s.row, case_id, new_case_id, attempt, new_attempt, new_case_id is null as is_dropped
    from part_scores as s join attempts using (part, case_id, model, attempt)
)

select table_name, part, row, new_case_id, new_attempt, new_file, is_dropped
from changes
where is_dropped or new_case_id <> case_id or new_attempt <> attempt or new_file is not null;

select part, table_name, count(*) filter (is_dropped) from edits group by all order by all;
