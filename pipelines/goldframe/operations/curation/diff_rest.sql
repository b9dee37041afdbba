-- Sets aside the cases that both sides hold alike, and leaves the rest in `old.cases` and `new.cases` to be paired.
-- `labels` names each source by what it has in common with its counterpart on the other side.
create temp table labels as select unnest($sides) as side, unnest($sources) as source, unnest($labels) as label;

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

create temp table sides as
with both_sides as (
    select 'old' as side, *
    from contents('before.cases', 'before.expected', 'before.results')
    left join scored('before.scores') using (source, case_id)
    union all
    select 'new' as side, *
    from contents('after.cases', 'after.expected', 'after.results')
    left join scored('after.scores') using (source, case_id)
)

select *, md5_number(concat_ws(
    chr(31), label, input_hash, ifnull(name, ''), ifnull(ground_truth, ''), ifnull(metadata, ''),
    ifnull(tags, ''), ifnull(extra, ''), ifnull(output, ''), ifnull(expected, ''), ifnull(scores, '')
)) as print
from both_sides
join labels using (side, source);

create temp table rest as
with uneven as (
    select print, least(count(*) filter (side = 'old'), count(*) filter (side = 'new')) as common
    from sides
    group by print
    having common * 2 < count(*)
)

select * exclude (case_id, input_hash), case_id as id, label || chr(31) || case_id as case_id,
    label || chr(31) || input_hash as input_hash
from sides join uneven using (print)
qualify row_number() over (partition by side, print order by position) > common;

create schema old;
create schema new;
create view old.cases as from rest where side = 'old';
create view new.cases as from rest where side = 'new';
