-- Sets each score of the view `reference` (of the `old` cases) beside the `new` model's, which may be null.
create temp table partners as
select c.case_id, c.position, c.text, c.input_hash, p.new_id, coalesce(r.status, 'missing') as status, r.error, r.lost_attempts
from old.cases as c
left join pairs as p on p.old_id = c.case_id
left join endings('new.results', $model) as r on r.case_id = p.new_id;

create temp table candidate as from measured('new.results', 'new.scores', $model, $human_scores);

create temp table sides as
select
    c.position, r.dimension, r.score as before, m.score as after, m.attempts, m.is_metric,
    case when list_contains($lower_is_better::varchar[], r.dimension) then -1 else 1 end as direction
from reference as r
join partners as c using (case_id)
left join candidate as m on m.case_id = c.new_id and m.dimension = r.dimension;
