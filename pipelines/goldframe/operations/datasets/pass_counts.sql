-- For each model and pass/fail dimension: how many cases had each number of attempts and of passes.
-- An attempt that crashed did not pass. One that the judge left unscored is not counted.
with measured as (
    select source, case_id, model, attempt, dimension, score, verdict from scores
    union all
    select source, case_id, model, attempt, 'overall', overall, null
    from results anti join (from scores where dimension = 'overall') using (source, case_id, model, attempt)
),

judged as (
    select m.*, coalesce(json_contains(s.extra -> 'lower_is_better', to_json(dimension)), false) as is_lower_better
    from measured as m join sources as s using (source)
    where score is not null or verdict <> 'not_applicable'
),

pass_fail_dimensions as (
    select source, dimension from judged group by all having bool_and(verdict is not null or score in (0, 1))
),

attempts as (
    select source, model, dimension, case_id, attempt,
        coalesce(verdict = 'pass', score = if(is_lower_better, 0, 1)) as passed
    from judged semi join pass_fail_dimensions using (source, dimension)
    union all
    select source, model, dimension, case_id, attempt, false
    from results join pass_fail_dimensions using (source)
    where status = 'failed'
),

per_case as (
    select source, model, dimension, count(*) as attempts, count(*) filter (passed) as passes
    from (select * exclude (passed), bool_and(passed) as passed from attempts group by all)
    group by source, model, dimension, case_id
)

select source, model, dimension, attempts, passes, count(*) as cases
from per_case
group by all
order by all;
