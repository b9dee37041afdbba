-- One row per output to evaluate. Each parameter holds a JSON value on each line.
create table outputs as
select
    unnest(string_split($input, chr(10)))::json as input,
    unnest(string_split($output, chr(10)))::json as output,
    unnest(string_split($metadata, chr(10)))::json as metadata;
