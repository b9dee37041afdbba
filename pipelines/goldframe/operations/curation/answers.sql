-- What twins must agree on to be mere repeats, for the cases in `suspects`; and the input besides its text.
create temp view suspect_cases as from cases semi join suspects using (source, case_id);
create temp view suspect_expected as from expected semi join suspects using (source, case_id);

-- Fields that some formats keep beside the input, though they make it another test.
create macro terms(fields) as to_json(json_extract(lower(coalesce(fields, '{}')), [
    '/context', '/contexts', '/retrieval_context', '/passage', '/criteria', '/rubric', '/evaluators',
    '/tool_calls', '/expected_tools', '/expected_tool_calls', '/choices', '/options', '/a', '/b', '/c', '/d'
]));

select
    s.row,
    '[' || concat_ws(
        ',', ifnull(ground_truth, 'null'), ifnull(output, 'null'), ifnull(expected, 'null'), terms(metadata), terms(extra)
    ) || ']' as answers,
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
