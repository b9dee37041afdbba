-- Every score of every case before filtering, from which noise is measured.
create temp view single_results as select * replace ({turn: case_id, run: attempt} as case_id) from merged_results;
create temp view single_scores as select * replace ({turn: case_id, run: attempt} as case_id) from merged_scores;

select o.case_id, o.input_hash, dense_rank() over (order by m.case_id.run) as run, m.dimension, m.score, s.is_kept as kept
from measured('single_results', 'single_scores', $model, $human) as m
join dimensions as d using (dimension)
join old.cases as o on o.turn = m.case_id.turn
join standings as s on s.turn = o.turn
order by o.turn, run, d.place;
