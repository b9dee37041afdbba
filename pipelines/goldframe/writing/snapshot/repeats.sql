-- The cases whose id the user also gave to an earlier one.
with named as (from clashes where name is not null and not is_dropped)

select again.name, again.position, again.file, first.position, first.file
from named as again
join (from named qualify turn = min(turn) over (partition by name)) as first using (name)
where again.turn > first.turn
order by again.turn;
