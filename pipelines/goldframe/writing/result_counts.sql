-- What the results hold beyond one output a case. The column names are shown to the user.
select
    (select count(*) - count(distinct (source, case_id)) from results) as "results of other models or attempts",
    (select count(*) from scores) as "scores of results",
    count(*) filter (coalesce(overall, latency_ms, cost_usd, input_tokens, output_tokens) is not null or error is not null)
        as "details of results (overall score, time, cost or error)"
from results;
