-- One row per source and model; with $by, per slice too. A case counts once in a mean, however many attempts it had.
-- Grouping by case is most of the work, so the plan leaves it out where no case has a second attempt.
set variable has_attempts = (select coalesce(max(attempt) > 1, false) from results);

with members as not materialized (
    select source, case_id, unnest(slices($by::varchar, tags, metadata)) as slice from cases where $by is not null
),

measured as not materialized (
    select source, case_id, model, dimension, score from scores where dimension <> 'overall'
    union all
    select source, case_id, model, 'overall', coalesce(s.score, r.overall)
    from results as r
    left join (from scores where dimension = 'overall') as s using (source, case_id, model, attempt)
),

case_means as (
    select source, case_id, model, dimension, avg(score) as score
    from measured
    where score is not null and getvariable('has_attempts')
    group by all
    union all
    from measured where score is not null and not getvariable('has_attempts')
),

spreads as (
    select
        source, model, slice, dimension,
        count(*) as n,
        round(favg(score), 10) as mean,
        -- DuckDB raises an error where a square overflows.
        case when max(abs(score)) < 1e150 then
            round(stddev_samp(score) filter (abs(score) < 1e150) / sqrt(count(*)), 10)
        end as stderr,
        min(score) as min,
        max(score) as max
    from case_means left join members using (source, case_id)
    group by all
),

runs as (
    select
        source, model, slice,
        case when getvariable('has_attempts') then count(distinct case_id) else count(*) end as cases,
        count(*) as results,
        count(*) filter (status = 'failed') as failed,
        count(*) filter (status = 'unscored') as unscored,
        round(fsum(cost_usd), 10) as cost_usd,
        count(cost_usd) as costed,
        quantile_cont(latency_ms, 0.5) filter (status <> 'failed') as latency_p50_ms,
        quantile_cont(latency_ms, 0.95) filter (status <> 'failed') as latency_p95_ms
    from results left join members using (source, case_id)
    group by all
),

standings as (
    select
        r.*,
        list({dimension: dimension, n: n, mean: mean, stderr: stderr, min: min, max: max}) filter (n > 0) as spreads,
        max(s.mean) filter (s.dimension = 'overall') as overall
    from runs as r
    left join spreads as s on s.source = r.source and s.model = r.model and s.slice is not distinct from r.slice
    group by all
)

-- $ascending names the sources in which a lower overall is better.
from standings
order by slice, if(list_contains($ascending::varchar[], source), -overall, overall) desc, source, model;
