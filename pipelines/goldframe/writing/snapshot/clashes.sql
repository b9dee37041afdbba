-- The cases of one source whose rows must be looked at again: those that go, those that stay from a log's earlier
-- version, and those that share an id or have a number such as #2, since each part was numbered by itself.
-- They come in the order in which reading all the files at once would meet them.
with keyed as (
    select
        c.*,
        coalesce(name, input_hash) as base,
        part < getvariable('old_parts') and replaced.path is not null as is_former,
        case when is_former then earlier.new_path end as new_file,
        (is_former and new_file is null) or superseded.part is not null as is_dropped
    from part_cases as c
    left join replaced on c.file = replaced.path
    left join earlier on c.file = earlier.path
    left join superseded using (part, case_id)
),

shared as (
    select hash(base) as key from keyed where not is_dropped
    group by all
    having count(*) > 1 or bool_or(contains(case_id, '#') or is_former)
)

select part, case_id, base, name, position, coalesce(new_file, file) as file, new_file, is_dropped
from keyed
where is_dropped or hash(base) in (select key from shared)
order by least(part, $merged_from), coalesce(new_file, keyed.file), part, position;
