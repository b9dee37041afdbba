-- Every trace's workflow id. Several runs can have one id, and those that gave a result come first.
select source, case_id, coalesce(any_value(c.name), case_id) as id
from cases as c
left join results as r using (source, case_id)
group by source, case_id
order by bool_and(r.status = 'failed'), source, any_value(c.position);
