-- The traces of files that are gone, or of a log's earlier version, that this run has read again.
-- A trace whose spans lay in several files may have been read again only in part. It must then stay.
create or replace table superseded as
with score_counts as (select part, case_id, count(*) as scores from part_scores group by all),

traces as (
    select
        part, c.row, name, file,
        part < getvariable('old_parts') as is_old,
        [
            -epoch_us(started_at), epoch_us(started_at) + round(latency_ms * 1000), input_tokens, output_tokens,
            cost_usd, scores
        ]::double[] as extent
    from part_cases as c
    left join part_results using (part, case_id)
    left join score_counts using (part, case_id)
)

select old.part, old.row
from (
    from traces
    where is_old and (file in (select path from earlier) or file in (select path from gone))
) as old
semi join (from traces where not is_old) as again
    on again.name = old.name and not (
        $format = 'otlp' and list_bool_or([
            old.extent[n] > coalesce(again.extent[n], '-infinity'::double) for n in range(1, len(old.extent) + 1)
        ])
    );

-- A file with no trace left is forgotten.
delete from known
where path in (
    select coalesce(new_path, file)
    from part_cases
    left join superseded using (part, row)
    left join earlier on file = earlier.path
    where part < getvariable('old_parts')
    group by all
    having count(superseded.row) = count(*)
    union all
    select new_path
    from earlier anti join (from part_cases where part < getvariable('old_parts')) on file = path
    where origin = $origin and format = $format
);
