-- The rows of `sides` at the stored precision. `gain` is the change for the better.
with placed as (
    select *, case when is_metric then 4 else places($scale_max) end as places from sides
),

written as (
    select * replace (rounded(before, places) as before, rounded(after, places) as after) from placed
)

select
    position, c.case_id, c.input_hash, c.text, s.dimension, s.before, s.after, s.attempts, s.direction, s.places,
    -- Without the rounding, 4.1 - 4.4 would be a drop of more than 0.3.
    round(s.after - s.before, 9) * s.direction as gain
from written as s
join partners as c using (position)
order by position, s.dimension = 'overall', s.dimension;
