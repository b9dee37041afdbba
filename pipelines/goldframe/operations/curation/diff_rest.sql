-- Gathers the fields of the cases that may differ in `old.cases` and `new.cases`, to be paired.
-- `labels` names each source by what it has in common with its counterpart on the other side.
create temp table labels as select unnest($sides) as side, unnest($sources) as source, unnest($labels) as label;

-- Every field of each case of a schema, as text. Dimensions are sorted, so that their order is no difference.
create macro contents(of_cases, of_expected, of_results) as table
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

-- What a report's models scored, by model and dimension.
create macro scored(of_scores) as table
with means as (
    select source, case_id, model || '.' || dimension as key, mean_of(score) as value
    from query_table(of_scores)
    group by all
)

select source, case_id, in_order(key, value, key) as scores
from means
where value is not null
group by all;

create temp table rest as
with both_sides as (
    select 'old' as side, *
    from contents('before.cases', 'before.expected', 'before.results')
    left join scored('before.scores') using (source, case_id)
    union all
    select 'new' as side, *
    from contents('after.cases', 'after.expected', 'after.results')
    left join scored('after.scores') using (source, case_id)
)

select * exclude (case_id, input_hash), case_id as id, label || chr(31) || case_id as case_id,
    label || chr(31) || input_hash as input_hash
from both_sides
join labels using (side, source);

create schema old;
create schema new;
create view old.cases as from rest where side = 'old';
create view new.cases as from rest where side = 'new';
