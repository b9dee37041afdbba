-- `overall` is left out where it could only repeat a lone dimension.
create temp view own_scores as
select run, source, case_id, dimension, score from scores join runs using (source, model) where score is not null;

create temp table dimensions as select distinct dimension from own_scores;

create temp view all_scores as
from own_scores
union all
select run, source, case_id, 'overall', overall
from results join runs using (source, model)
where overall is not null and 'overall' not in (from dimensions);

select dimension from dimensions
union
select 'overall' where (select count(*) from dimensions) <> 1 and exists (from results where overall is not null)
order by all;
