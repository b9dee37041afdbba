-- How often each model gave each label for each reference label. Letter case and surrounding space do not count.
-- The label is null for a failed call, and for an output that is no case's reference.
with referenced as (
    select source, case_id, trim(ground_truth ->> '$', E' \t\r\n') as label from cases where ground_truth ->> '$' <> ''
),

labels as (
    select lower(label) as key, min(label) as label from referenced group by all
)

select r.model, wanted.label as reference, given.label as output, count(*) as count
from results as r
join referenced as c using (source, case_id)
join labels as wanted on wanted.key = lower(c.label)
left join labels as given on given.key = lower(trim(r.output ->> '$', E' \t\r\n')) and r.status <> 'failed'
where r.output is not null or r.status = 'failed'
group by all
order by all;
