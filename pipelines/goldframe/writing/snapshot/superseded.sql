-- The old traces that this run has read or built again: those of files that are gone, of a log's earlier version,
-- and those whose spans have changed.
create or replace table superseded as
with traces as (
    select
        part, case_id, name, file,
        part < getvariable('old_parts') as is_old,
        [-epoch_us(started_at), epoch_us(started_at) + round(latency_ms * 1000), has_output::int]::double[] as extent
    from part_cases
    left join part_results using (part, case_id)
)

select part, case_id from traces semi join outdated on outdated.file = traces.file and trace_id = name where is_old
union
-- Release 0.1 kept no spans. Where it saw more of a trace than the files still show, its row stays beside the new one.
select old.part, old.case_id
from (from traces where is_old and file in (select path from earlier union select path from gone)) as old
semi join (from traces where not is_old) as again
    on again.name = old.name and not (
        $has_spans and list_bool_or([
            old.extent[n] > coalesce(again.extent[n], '-infinity'::double) for n in range(1, len(old.extent) + 1)
        ])
    );

-- A file that is gone and has no trace or span left is forgotten.
delete from known
where origin = $origin and format = $format and path in (
    select path from gone
    union
    select new_path from earlier
    except
    select coalesce(new_path, file)
    from (from part_cases anti join superseded using (part, case_id))
    left join earlier on file = earlier.path and part < getvariable('old_parts')
    except
    select file from live_spans
);
