-- The model asked for, else the first report's winner, else its first model; and the reports that lack it.
with chosen as (
    select coalesce($model::varchar, nullif(winner, ''), models[1]) as model from sources where source = $first
)

select model, (select list(source order by source) from sources where not list_contains(models, model)) as lacking
from chosen;
