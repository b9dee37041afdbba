-- The baseline's scores, in the dimensions to compare. Gives every dimension that it has.
create temp table baseline as select case_id, dimension, score from measured('old.results', 'old.scores', $model, false);

create temp table baseline_dimensions as select distinct dimension from baseline;

-- Beside a single dimension, an `overall` that only repeats it would count twice in the adjustment.
create temp table reference as
with repeats as (
    select count(*) = 0 and (select count(*) = 2 from baseline_dimensions) as is_repeat
    from (select case_id from baseline group by case_id having count(*) = 1 or min(score) <> max(score))
)

select baseline.* from baseline, repeats
where coalesce(list_contains($dimensions::varchar[], dimension), not (is_repeat and dimension = 'overall'));

select dimension from baseline_dimensions order by dimension;
