select
    count(*) as items,
    avg(coalesce(json_array_length(extra, 'contexts'), 0)) filter ($type = 'rag') as avg_contexts,
    avg(coalesce(json_array_length(extra, 'tool_calls'), 0)) filter ($type = 'agent') as avg_tool_calls
from cases;
