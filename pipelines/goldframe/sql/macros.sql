-- As Python's round(), by the exact value; DuckDB's round() differs on one mean in twenty. Places are 2 or 4.
create macro rounded(x, places) as
    (case when places = 2 then printf('%.2f', x) else printf('%.4f', x) end)::double;

-- The decimals that scores are written and compared with: 2 on the judges' scale of 0 to 5, else 4.
create macro places(scale_max) as case when scale_max = 5 then 2 else 4 end;

-- The slices that a case is in, by its tags or by a key of its metadata.
create macro slices(key, tags, metadata) as
    case
        when key = 'tags' and len(tags) > 0 then list_sort(list_distinct(tags))
        else [metadata ->> ('/' || replace(replace(key, '~', '~0'), '/', '~1'))]
    end;

-- An aggregate: the text of a JSON object. Sorting each short list is quicker than an ordered aggregate.
create macro in_order(key, value, turn) as
    '{' || array_to_string(list_select(list(to_json(key) || ':' || to_json(value)), list_grade_up(list(turn))), ',') || '}';

-- A single score stays as it is. A mean of several is cleared of the float error that the order of adding leaves.
create macro mean_of(x) as case when count(x) = 1 then sum(x) else round(sum(x) / count(x), 10) end;

-- A row of `cases` as the JSON of a `Case`, which Python decodes far quicker than it fetches columns.
create macro case_json(c, expected, output, position) as encode(concat(
    '{"position":', position, ',"case_id":', to_json(c.case_id), ',"name":' || to_json(c.name),
    ',"text":' || to_json(c.text), ',"tags":' || to_json(c.tags), ',"input":' || c.input,
    ',"ground_truth":' || c.ground_truth, ',"metadata":' || c.metadata, ',"extra":' || c.extra,
    ',"expected":' || expected, ',"output":' || output, '}'
));

-- Whether redaction removed a secret from a value, so that it cannot be told from another that looks the same.
create macro is_redacted(value) as coalesce(contains(value::varchar, '[REDACTED]'), false);
