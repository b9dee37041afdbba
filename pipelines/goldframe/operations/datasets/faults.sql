-- What `validate` finds in the tables themselves, whatever format they were read from.
-- A test of a list's length lets the plan leave out a whole scan.
with datasets as (
    from sources where holds = 'cases'
),

shared_inputs as (
    select source, input_hash, min(position) as first
    from cases
    where input_hash in (select input_hash from cases where name is null)
    group by all
    -- Cases with ids of their own may share an input on purpose.
    having count(*) > 1 and count(name) < count(*)
),

faults as (
    select source, case_id, 'warning' as severity, 'duplicate-input' as rule,
        format('the input is the same as that of item {}. Remove one, or give each an id.', first) as message
    from cases join shared_inputs using (source, input_hash)
    where position > first

    union all

    select source, case_id, 'error', 'required', 'the input is missing or blank.'
    from cases
    where text is null or not regexp_matches(text, '[^\s\p{Z}]')

    union all

    select source, case_id, 'error', 'score-range',
        format('the expected score for ''{}'' is {:g}, outside {:g}-{:g}.', dimension, score, scale_min, scale_max)
    from expected join datasets using (source)
    where score not between scale_min and scale_max

    union all

    select source, case_id, 'error', 'dimension', 'an expected score has a blank name.'
    from expected
    where len($blank::varchar[]) > 0 and list_contains($blank::varchar[], dimension)

    union all

    select source, case_id, 'warning', 'misspelt-dimension',
        format('the dimension ''{}'' looks misspelt. Did you mean ''{}''?', dimension, meant)
    from expected
    join (select unnest($misspelt::varchar[]) as dimension, unnest($meant::varchar[]) as meant) using (dimension)
    where len($misspelt::varchar[]) > 0
)

select f.severity, f.rule, f.message, source, c.position, c.name, c.file
from faults as f
join cases as c using (source, case_id)
semi join datasets using (source)
order by source, c.position, f.rule, f.message;
