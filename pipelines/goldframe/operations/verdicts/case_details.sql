-- What a report shows of the cases in `shown (position)`: both outputs, and the judge's reasons by dimension.
-- Of several attempts, the first that has one speaks.
create temp macro outputs_of(of_results, of_model) as table
select case_id, arg_min(output, attempt) as output, avg(latency_ms) / 1000 as seconds
from query_table(of_results)
where coalesce(model = of_model, true)
group by case_id;

create temp macro reasons_of(of_scores, of_model) as table
with firsts as (
    select case_id, dimension, arg_min(reason, attempt) as reason, arg_min(verdict, attempt) as verdict
    from query_table(of_scores)
    where model = of_model
    group by all
)

select case_id, map(list(dimension), list({reason: reason, verdict: verdict})) as reasons from firsts group by case_id;

create temp view shown_cases as from partners semi join shown using (position);
create temp view old_results as from old.results semi join shown_cases using (case_id);
create temp view old_scores as from old.scores semi join shown_cases using (case_id);
create temp view new_results as select r.* from new.results as r semi join shown_cases as c on c.new_id = r.case_id;
create temp view new_scores as select s.* from new.scores as s semi join shown_cases as c on c.new_id = s.case_id;

select
    c.position, c.case_id, c.text, n.output, o.output as output_before, n.seconds,
    nr.reasons, os.reasons as reasons_before
from shown_cases as c
left join outputs_of('old_results', $old_model) as o on o.case_id = c.case_id
left join outputs_of('new_results', $new_model) as n on n.case_id = c.new_id
left join reasons_of('old_scores', $old_model) as os on os.case_id = c.case_id
left join reasons_of('new_scores', $new_model) as nr on nr.case_id = c.new_id;
