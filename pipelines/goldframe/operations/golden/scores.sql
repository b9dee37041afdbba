-- Fills `marks`, a row per case and dimension, and `standings`, a row per scored case. Counts the cases left out.
-- DuckDB does not know a frame's size, and would build on the large side. From here on, each join has it on the left.
set disabled_optimizers = 'join_order,build_side_probe_side';

create table if not exists selected (source varchar, case_id varchar);

-- The reports as one, in which a case is known by its turn and each report adds attempts.
create temp view merged_results as
select m.turn as case_id, m.report << 32 | r.attempt as attempt, r.model, r.status, r.overall
from results as r join members as m using (source, case_id);

create temp view merged_scores as
select m.turn as case_id, m.report << 32 | s.attempt as attempt, s.model, s.dimension, s.score, s.human_score, s.is_metric
from scores as s join members as m using (source, case_id);

-- Image metrics stand in for the judge's scores only where there are none, and then there is no overall.
create temp table dimensions as
with found as (
    select dimension, min(place) as place, bool_or(is_metric is true) as is_metric
    from (select *, row_number() over () as place from scores)
    where model = $model and dimension <> 'overall'
    group by dimension
)

select dimension, place from found where not is_metric or (select bool_and(is_metric) from found)
union all
select 'overall', 1::bigint << 62 where not coalesce((select bool_and(is_metric) from found), false);

create temp table marks as
select case_id as turn, dimension = 'overall' as is_overall, place, attempts,
    case when attempts > 1 or is_overall then rounded(score, $places) else score end as score
from measured('merged_results', 'merged_scores', $model, $human)
left join dimensions using (dimension)
where place is not null or dimension = 'overall';

create temp table standings as
with per_case as (
    select turn,
        max(attempts) as runs,
        coalesce(
            any_value(score) filter (is_overall),
            any_value(score) filter ((select count(*) from dimensions where dimension <> 'overall') = 1)
        ) as standing,
        not $filtered or turn in (select turn from members semi join selected using (source, case_id)) as is_wanted
    from marks
    group by turn
)

-- A case that is in the golden set already stays there, whatever it scores now.
select *, is_wanted and (turn <= $settled or coalesce(standing >= $min_score::double, $min_score::double is null)) as is_kept
from per_case;

with failures as (
    select count(distinct case_id) as failed
    from merged_results anti join standings on case_id = turn
    where model = $model and status = 'failed'
),

totals as (
    select
        count(*) filter (is_kept) as kept,
        count(*) filter (not is_wanted) as filtered,
        count(standing) filter (is_wanted and not is_kept) as below,
        count(standing) > 0 or count(*) = 0 as has_overall,
        coalesce(max(runs), 0) as runs
    from standings
)

select *, (select count(distinct turn) from members) - kept - filtered - below - failed as unscored
from failures, totals;
