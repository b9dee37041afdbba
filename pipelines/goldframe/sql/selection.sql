-- The rows that a user's condition sees: one per case and result.
set variable model = $model;

create or replace temp macro score_of(of_source, of_case, of_model, of_attempt, name) as coalesce(
    (
        select any_value(s.score) from scores as s
        where s.dimension = name and s.source = of_source and s.case_id = of_case
            and s.model = of_model and s.attempt = of_attempt
    ),
    (select any_value(e.score) from expected as e where e.dimension = name and e.source = of_source and e.case_id = of_case)
);

create or replace temp view candidates as
select
    c.*,
    c.text as prompt,
    r.* exclude (source, case_id, overall),
    coalesce(rounded(r.overall, places(s.scale_max)), e.score) as overall
from cases as c
join sources as s using (source)
left join (from results where coalesce(model = getvariable('model')::varchar, true)) as r using (source, case_id)
left join (from expected where dimension = 'overall') as e using (source, case_id);
