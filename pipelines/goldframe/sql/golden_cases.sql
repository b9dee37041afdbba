-- The kept cases, with the columns of `Case`.
with expectations as (
    select turn, in_order(list({turn: place, key: dimension, value: score})) as expected
    from marks semi join (from standings where is_kept) using (turn)
    where place is not null
    group by turn
),

outputs as (
    select source, case_id, arg_min(output, attempt) as output
    from results
    where $with_outputs and model = $model and status = 'success'
    group by all
)

select case_id, c.name, c.text, c.input, c.ground_truth, c.metadata, c.tags, c.extra, e.expected, o.output, turn
from expectations as e
join (select turn, source, case_id from old.cases) as k using (turn)
join main.cases as c using (source, case_id)
left join outputs as o using (source, case_id)
order by turn;
