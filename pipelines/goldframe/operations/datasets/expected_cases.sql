select count(*) from (select distinct source, case_id from expected);
