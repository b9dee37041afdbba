-- The baseline's scores, in the dimensions to compare. Gives every dimension that it has.
create temp table baseline as select case_id, dimension, score from measured('old.results', 'old.scores', $model, false);

create temp table baseline_dimensions as
select dimension, list_contains($lower_is_better::varchar[], dimension) as is_cost from baseline group by dimension;

-- Unless asked for, `overall` is left out where it repeats a single dimension, which would count twice in the
-- adjustment, and where it takes in a cost, whose fall would look like a loss.
create temp table reference as
with unlike_cases as (
    select case_id from baseline group by case_id having count(*) = 1 or min(score) <> max(score)
),

doubts as (
    select
        count(*) = 2 and not exists (from unlike_cases) as is_repeat,
        bool_or(is_cost) and not bool_or(is_cost and dimension = 'overall') as has_cost
    from baseline_dimensions
)

select baseline.* from baseline, doubts
where coalesce(list_contains($dimensions::varchar[], dimension), dimension <> 'overall' or not (is_repeat or has_cost));

select dimension from baseline_dimensions order by dimension;
