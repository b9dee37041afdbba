-- Sets each expected score of the golden set (`old`) beside the report's (`new`), both at the stored precision.
create temp table golden_cases as
select c.case_id, c.position, c.text, p.new_id, coalesce(r.status, 'missing') as status, r.error, r.lost_attempts
from old.cases as c
left join pairs as p on p.old_id = c.case_id
left join endings('new.results', $model) as r on r.case_id = p.new_id;

create temp table checked as
with side_by_side as (
    select c.position, e.dimension, e.score as expected, m.score as actual, m.attempts, m.is_metric,
        case when m.is_metric then 4 else places($scale_max) end as places
    from old.expected as e
    join golden_cases as c using (case_id)
    left join measured('new.results', 'new.scores', $model, $human_scores) as m
        on m.case_id = c.new_id and m.dimension = e.dimension
),

written as (
    select * replace (rounded(expected, places) as expected, rounded(actual, places) as actual) from side_by_side
)

-- Without the rounding, 4.1 - 4.4 would be a drop of more than 0.3.
select *, round(actual - expected, 9) as delta from written;

select c.position, c.case_id, c.new_id, c.text, s.* exclude (position)
from checked as s
join golden_cases as c using (position)
where s.actual is not null
order by c.position, s.dimension = 'overall', s.dimension;
