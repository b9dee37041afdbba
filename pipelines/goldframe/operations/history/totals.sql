select
    count(r.status) as results,
    count(*) filter (r.status = 'failed') as failed,
    count(*) filter (r.status = 'unscored') as unscored,
    round(sum(r.cost_usd), 10) as cost_usd,
    median(r.latency_ms) filter (r.status <> 'failed') as latency_ms
from runs
left join results as r using (source, model)
group by run
order by run;
