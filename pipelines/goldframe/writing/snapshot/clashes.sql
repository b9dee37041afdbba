-- Gives the cases of one source the ids that reading it all at once would. Each part was numbered by itself, so
-- only the cases that share an id, or have a suffix such as #2, are looked at. `clashes` also has those that go,
-- and those that stay from a log's earlier version.
create or replace temp view keyed as
select
    c.*,
    coalesce(name, input_hash) as base,
    part < getvariable('old_parts') and replaced.path is not null as is_former,
    case when is_former then earlier.new_path end as new_file,
    (is_former and new_file is null) or superseded.row is not null as is_replaced
from part_cases as c
left join replaced on c.file = replaced.path
left join earlier on c.file = earlier.path
left join superseded using (part, row);

create or replace table clashes as
with shared as (
    select hash(base) as key from keyed where not is_replaced
    group by all
    having count(*) > 1 or bool_or(case_id <> base or is_former)
),

ordered as (
    select *, row_number() over (order by least(part, $merged_from), coalesce(new_file, file), part, row) as turn
    from keyed
    where not is_replaced and hash(base) in (select key from shared)
),

-- Where repeats are attempts, only another input makes another case.
firsts as (
    select *, case when $are_attempts then min(turn) over (partition by base, input_hash) else turn end as first_turn
    from ordered
),

numbered as (
    select *, dense_rank() over (partition by base order by first_turn) as number from firsts
)

select
    part, row, case_id, name, coalesce(new_file, file) as file, new_file, position, turn, number,
    case when number > 1 then base || '#' || number else base end as new_case_id,
    turn > first_turn as is_dropped
from numbered
union all by name
select part, row, case_id, true as is_dropped from keyed where is_replaced;

select distinct part from clashes order by part;
