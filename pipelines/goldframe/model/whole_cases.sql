-- One row per case with its expected scores and first output, in the order of the sources.
with picked as (
    select c.*, s.turn
    from cases as c
    join (select source, row_number() over () as turn from sources) as s using (source)
    order by s.turn, c.position
    limit $limit
),

expectations as (
    select source, case_id, in_order(dimension, score, turn) as expected
    from (select *, row_number() over () as turn from expected)
    semi join picked using (source, case_id)
    group by all
),

outputs as (
    select source, case_id, arg_min(output, turn) as output
    from (select *, row_number() over () as turn from results)
    semi join picked using (source, case_id)
    where status <> 'failed' and output is not null
    group by all
)

select case_json(c, e.expected, o.output, c.position)
from picked as c
left join expectations as e using (source, case_id)
left join outputs as o using (source, case_id)
order by c.turn, c.position;
