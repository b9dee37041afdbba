-- The kept cases. One that an evaly report holds is its own record plus the scores; any other comes as a `Case`.
with expectations as (
    select turn, in_order(dimension, score, place) as expected
    from marks semi join (from standings where is_kept) using (turn)
    join dimensions using (place)
    group by turn
),

outputs as (
    select source, case_id, arg_min(output, attempt) as output
    from results
    where $with_outputs and model = $model and status = 'success'
    group by all
)

select
    turn,
    encode(left(nullif(c.record::varchar, '{}'), -1) || ',"' || $scores_key || '":' || e.expected || '}') as item,
    case when item is null then case_json(c, e.expected, o.output, turn) end
from expectations as e
join (select turn, source, case_id from old.cases) as k using (turn)
join main.cases as c using (source, case_id)
left join outputs as o using (source, case_id)
order by turn;
