-- The slices that each case of `labelled` is in by one key. A case without the key is in the slice null.
select position, unnest(slices($key, tags, metadata::json)) as slice from labelled;
