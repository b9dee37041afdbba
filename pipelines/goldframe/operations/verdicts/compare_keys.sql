with both_runs as (
    select metadata, tags from old.cases union all select metadata, tags from new.cases
)

select unnest(json_keys(metadata)) as key from both_runs
union
select 'tags' from both_runs where len(tags) > 0
order by key;
