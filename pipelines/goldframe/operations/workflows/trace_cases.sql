-- The selected traces in the order of choice, each with its run's result and the name of its case.
with runs as (
    select c.*, r.* exclude (source, case_id), coalesce(c.name, c.case_id) as id
    from cases as c
    left join results as r using (source, case_id)
    qualify row_number() over (partition by c.source, c.case_id order by r.attempt, r.model) = 1
),

-- Several runs can have one workflow id. The first that gave a result takes it, whichever are selected.
numbered as (
    select *, row_number() over (partition by id order by status = 'failed', source, position) as number
    from runs
)

select
    case when n.number = 1 then n.id else n.id || '#' || n.number end as name,
    coalesce(n.file, n.source) as file,
    s.format,
    n.model,
    n.input,
    n.output,
    n.latency_ms,
    epoch_ms(n.started_at) + coalesce(n.latency_ms, 0) as ended_ms,
    case when n.status = 'failed' then coalesce(n.error, 'the run failed') end as failure,
    coalesce((n.extra -> 'redacted')::varchar[], []) as redacted
from selected
join numbered as n using (source, case_id)
join sources as s using (source)
order by selected.rank;
