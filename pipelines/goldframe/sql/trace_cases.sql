-- The selected traces in the order of choice, each with its run's result.
select
    c.case_id,
    coalesce(c.name, c.case_id) as name,
    coalesce(c.file, c.source) as file,
    s.format,
    r.model,
    c.input,
    r.output,
    r.latency_ms,
    epoch_ms(r.started_at) + coalesce(r.latency_ms, 0) as ended_ms,
    case when r.status = 'failed' then coalesce(r.error, 'the run failed') end as failure,
    coalesce((c.extra -> 'redacted')::varchar[], []) as redacted
from selected
join cases as c using (source, case_id)
join sources as s using (source)
left join results as r using (source, case_id)
qualify row_number() over (partition by c.source, c.case_id order by r.attempt, r.model) = 1
order by selected.rank;
