-- Each case's value of a metadata key, in the order of the cases. For tags, it is the first in alphabetical order.
select slices($key, tags, metadata)[1] as value from cases;
