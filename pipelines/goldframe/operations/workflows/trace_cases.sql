-- The selected traces in the order of choice, each with its run's result.
with runs as (
    select c.*, r.* exclude (source, case_id), coalesce(c.name, c.case_id) as id
    from cases as c
    left join results as r using (source, case_id)
    qualify row_number() over (partition by c.source, c.case_id order by r.attempt, r.model) = 1
),

-- A run that continued as new hands over to the next run of its workflow id. Together they are one chain.
chained as (
    select
        *,
        coalesce((extra ->> 'ending') = 'continued_as_new', false) as continues,
        count(*) filter (not continues) over (
            partition by id order by started_at, source, position rows between unbounded preceding and 1 preceding
        ) as chain
    from runs
),

linked as (
    select
        *,
        first_value(input) over links as first_input,
        first_value(extra) over links as first_extra,
        first_value(started_at) over links as first_started_at,
        lead(true, 1, false) over links as has_successor
    from chained
    window links as (partition by id, chain order by started_at, source, position)
)

select
    source,
    case_id,
    coalesce(n.file, n.source) as file,
    s.format,
    n.model,
    n.first_input as input,
    n.output,
    n.latency_ms + coalesce(epoch_ms(n.started_at) - epoch_ms(n.first_started_at), 0) as latency_ms,
    epoch_ms(n.started_at) + coalesce(n.latency_ms, 0) as ended_ms,
    case when n.status = 'failed' then coalesce(n.error, 'the run failed') end as failure,
    coalesce((n.first_extra -> 'redacted')::varchar[], []) as redacted,
    n.has_successor
from selected
join linked as n using (source, case_id)
join sources as s using (source)
order by selected.rank;
