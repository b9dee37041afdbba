create or replace table new.cases as
select source, case_id, name, input_hash, position from main.cases where source = $source;
