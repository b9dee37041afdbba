select position, c.case_id, c.text, s.dimension, s.before, s.after, round(s.after - s.before, 12) * s.direction as gain
from sides as s
join partners as c using (position)
order by position, s.dimension = 'overall', s.dimension;
