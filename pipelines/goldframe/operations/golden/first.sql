-- `old.cases` holds each distinct case, from the first source that has it, and `turn` is its place in the golden set.
-- `members` links the cases of every report to those. A golden set that is being updated comes first, and is no report.
create schema old;
create schema new;

create table old.cases as
select position as turn, source, case_id, name, input_hash, position from main.cases where source = $source;

create temp table members as select turn, 0::bigint as report, source, case_id from old.cases where $is_report;
