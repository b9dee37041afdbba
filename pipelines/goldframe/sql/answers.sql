-- What twins must agree on to be mere repeats, for the cases in `suspects`; and the input besides its text.
create temp view suspect_cases as from cases semi join suspects using (source, case_id);
create temp view suspect_expected as from expected semi join suspects using (source, case_id);

select
    s.row,
    concat('[', ifnull(ground_truth, 'null'), ',', ifnull(output, 'null'), ',', ifnull(expected, 'null'), ']') as answers,
    case
        when input = text or input is null then 'null'
        when contains(input, ':' || to_json(text) || ',') or contains(input, ':' || to_json(text) || '}')
            then replace(replace(input, ':' || to_json(text) || ',', ':"",'), ':' || to_json(text) || '}', ':""}')
        when input = to_json(text)::varchar then '""'
        else input
    end as setting
from contents('suspect_cases', 'suspect_expected', 'results')
join suspects as s using (source, case_id)
order by s.row;
