-- One model's scores, one row per case and dimension, with attempts averaged. `overall` is a dimension here.
create or replace macro measured(of_results, of_scores, of_model, prefers_human) as table
with own_scores as (
    select case_id, attempt, dimension, coalesce(is_metric, false) as is_metric,
        case when prefers_human then coalesce(human_score, score) else score end as score,
        prefers_human and human_score is not null as is_reviewed
    from query_table(of_scores)
    where model = of_model
),

reviewed as (
    select case_id, attempt, avg(score) as overall
    from own_scores
    where prefers_human and not is_metric
    group by all
    having bool_or(is_reviewed) and count(score) = count(*)
),

overalls as not materialized (
    select case_id, attempt, 'overall' as dimension, false as is_metric, coalesce(h.overall, r.overall) as score
    from query_table(of_results) as r
    left join reviewed as h using (case_id, attempt)
    -- A scorer that is itself called `overall` comes first.
    anti join (from own_scores where dimension = 'overall') using (case_id, attempt)
    where model = of_model
),

marks as not materialized (
    from (select * exclude (is_reviewed) from own_scores union all by name from overalls) where score is not null
),

-- Most cases run once, and grouping their scores would be most of the work.
repeated as (
    select case_id from query_table(of_results) where model = of_model group by all having count(*) > 1
)

select case_id, dimension, score, 1::bigint as attempts, is_metric
from marks anti join repeated using (case_id)
union all
select case_id, dimension, mean_of(score), count(*), bool_or(is_metric)
from marks semi join repeated using (case_id)
group by case_id, dimension;

-- How one model's attempts at each case ended: a success if any was.
create or replace macro endings(of_results, of_model) as table
select
    case_id,
    case when bool_or(status = 'success') then 'success' else min(status) end as status,
    min(error) as error,
    count(*) filter (status <> 'success') as lost_attempts
from query_table(of_results)
where model = of_model
group by case_id;
