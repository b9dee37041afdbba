-- Decides which of one source's spans stay, and which traces are built again from them.
-- The spans of a changed file go. Those of its earlier version, or of a file that is gone, are kept until a file
-- that is still there has them too.
create or replace table judged_spans as
with spans as (
    select
        s.*,
        part < $old_files as is_old,
        case when is_old then earlier.new_path end as new_file,
        is_old and replaced.path is not null and new_file is null as is_replaced,
        is_old and (replaced.path is not null or gone.path is not null) as is_kept
    from span_keys as s
    left join replaced on s.file = replaced.path
    left join earlier on s.file = earlier.path
    left join gone on s.file = gone.path
)

select spans.*, is_replaced or (is_kept and present.span_id is not null) as is_dropped
from spans
left join (select distinct trace_id, span_id from spans where not is_kept) as present using (trace_id, span_id);

create or replace table span_edits as
select part, row, new_file, is_dropped from judged_spans where is_dropped or new_file is not null;

create or replace table live_spans as
select * replace (coalesce(new_file, file) as file) from judged_spans where not is_dropped;

create or replace temp view touched as
select distinct trace_id from judged_spans where not is_old or is_dropped or new_file is not null;

-- A trace belongs to the first file that has a span of it, as when all are read at once.
create or replace table owners as
select trace_id, first.file as owner, first.number, spans
from (
    select trace_id, min({is_kept: is_kept, file: file, number: number}) as first, count(*) as spans
    from live_spans
    group by all
);

-- All the traces of an owner are built together, which keeps them in the file's order.
create or replace table rebuilt as
select *, (sum(spans) over (order by owner, number) - 1) // $chunk_spans as chunk
from owners
where owner in (select owner from owners semi join touched using (trace_id));

create or replace table outdated as
select distinct file, trace_id
from judged_spans
where is_old and trace_id in (select trace_id from touched union select trace_id from rebuilt);

create or replace table picks as
select chunk::bigint as chunk, part, row, owner, row_number() over (order by owner, r.number, file, s.number) as turn
from live_spans as s
join rebuilt as r using (trace_id)
order by turn;

select chunk::bigint, count(*) from rebuilt group by all order by all;
