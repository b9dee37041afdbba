-- Each case's value of a metadata key. For tags, it is the first in alphabetical order.
select source, case_id, slices($key, tags, metadata)[1] as value from cases;
