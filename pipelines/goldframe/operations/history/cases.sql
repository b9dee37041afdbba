-- Numbers the cases of `runs (source, model, run)` from 0. An id that names two inputs is two cases, and a case
-- that had no name in some runs is the same as the only named case with its input.
create temp table versions as
with seen as (
    select case_id, input_hash, max(run) as last_run, min(position) as position
    from cases join runs using (source)
    group by all
),

lone_names as (
    select input_hash, min(case_id) as name from seen where case_id <> input_hash group by all having count(*) = 1
),

renamed as (
    select s.*, coalesce(n.name, s.case_id) as name
    from seen as s
    left join lone_names as n on n.input_hash = s.case_id
)

select
    case_id, input_hash, name, last_run,
    (dense_rank() over (order by first_position, name, input_hash) - 1)::int as number,
    row_number() over (partition by case_id order by last_run desc) = 1 as is_latest
from (select *, min(position) over (partition by name, input_hash) as first_position from renamed);

-- Nearly every id has one input, so scores find their case by id alone, and only these need the source too.
create temp table superseded as
select source, case_id, number from cases join (from versions where not is_latest) using (case_id, input_hash);

create temp macro numbered_rows(of_table) as table
select t.*, coalesce(o.number, v.number) as number
from query_table(of_table) as t
join (from versions where is_latest) as v using (case_id)
left join superseded as o using (source, case_id);

-- A case's text and slices are those of the last run that has it.
with latest as (
    select number, arg_max(case_id, last_run) as case_id, any_value(name) as name, max(last_run) as run
    from versions
    group by number
)

select l.name as case_id, c.text, c.tags, c.metadata::varchar as metadata
from latest as l
join runs as r using (run)
join cases as c on c.source = r.source and c.case_id = l.case_id
order by l.number;
