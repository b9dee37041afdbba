-- The working tables of a snapshot run. They spill to disk, so that memory does not grow with the number of files.
set memory_limit = '160MB';
set threads = 1;

-- The files of the sources now. A stamp is a file's size and time.
create table listing (source integer, place varchar, path varchar, size bigint, changed bigint);
create macro stamp(size, changed) as size || ':' || changed;

-- The files whose rows the snapshot holds, and the marks of those that were unchanged at a known stamp.
create table known (path varchar, hash varchar, origin varchar, format varchar, options varchar, place varchar);
create table marks (mark ubigint);
create macro mark(path, stamp, content) as hash(path || '/' || stamp || content);

-- The keys of the source being settled, and its cases that a later reading of the same trace replaces.
create table part_cases (part integer, case_id varchar, name varchar, input_hash varchar, file varchar, position bigint);
create table part_results (part integer, case_id varchar, started_at timestamptz, latency_ms double, has_output boolean);
create table superseded (part integer, case_id varchar);

-- Its stored spans, those of them that stay, and the traces of old files that are built again.
create table span_keys (part integer, row bigint, file varchar, number bigint, trace_id varchar, span_id varchar);
create table live_spans (file varchar);
create table outdated (file varchar, trace_id varchar);

-- The files that this run's batches opened. `state` is read, same or broken.
create table opened (
    batch integer, path varchar, stamp varchar, hash varchar, state varchar, origin varchar, format varchar
);
