-- Links the next report's cases to their partners, and appends those without one. Gives any id now used twice.
insert into members
select o.turn, $report, n.source, n.case_id
from pairs as p
join old.cases as o on o.case_id = p.old_id
join new.cases as n on n.case_id = p.new_id;

create or replace temp table newcomers as
select last + position as turn, source, case_id, name, input_hash, last + position as place
from (from new.cases as n anti join pairs as p on p.new_id = n.case_id), (select coalesce(max(turn), 0) as last from old.cases);

insert into members select turn, $report, source, case_id from newcomers;
insert into old.cases from newcomers;

select case_id from old.cases group by all having count(*) > 1 order by all;
