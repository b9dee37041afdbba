-- Every field of each case of a schema, as text. Dimensions are sorted, so that their order is no difference.
create or replace macro contents(of_cases, of_expected, of_results) as table
with expectations as (
    select source, case_id, in_order(dimension, score, dimension) as expected
    from query_table(of_expected)
    group by all
),

outputs as (
    select source, case_id, arg_min(output, (model, attempt)) as output
    from query_table(of_results)
    where output is not null
    group by all
)

select
    source, case_id, position, name, text, input_hash, input::varchar as input, ground_truth::varchar as ground_truth,
    metadata::varchar as metadata, to_json(tags)::varchar as tags, extra::varchar as extra,
    output::varchar as output, expected
from query_table(of_cases)
left join expectations using (source, case_id)
left join outputs using (source, case_id);
