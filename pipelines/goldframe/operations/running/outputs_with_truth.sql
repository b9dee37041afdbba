-- What one evaluator sees: the outputs in their order, each beside that evaluator's own ground truth.
create or replace table truths as
select unnest(string_split($ground_truth, chr(10)))::json as ground_truth;

create view if not exists outputs_with_truth as
from outputs positional join truths;
