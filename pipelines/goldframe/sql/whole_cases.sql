-- One row per case with its expected scores and first output, in the order of the sources.
with expectations as (
    select source, case_id, to_json(map(list(dimension order by turn), list(score order by turn))) as expected
    from (select *, row_number() over () as turn from expected)
    group by all
),

outputs as (
    select source, case_id, arg_min(output, turn) as output
    from (select *, row_number() over () as turn from results)
    where status <> 'failed' and output is not null
    group by all
)

select c.case_id, c.name, c.text, c.input, c.ground_truth, c.metadata, c.tags, c.extra, e.expected, o.output
from cases as c
join (select source, row_number() over () as turn from sources) as s using (source)
left join expectations as e using (source, case_id)
left join outputs as o using (source, case_id)
order by s.turn, c.position;
