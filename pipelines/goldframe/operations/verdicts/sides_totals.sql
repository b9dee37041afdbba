select
    (select count(*) from partners) as cases,
    (select count(distinct position) from sides where after is not null) as cases_scored,
    (select count(*) from pairs) as cases_paired,
    (select coalesce(sum(lost_attempts), 0) from partners where status = 'success') as lost_attempts,
    array(select dimension from sides group by dimension having count(after) = 0 order by dimension) as absent_dimensions,
    array(select distinct dimension from candidate order by dimension) as new_dimensions;
