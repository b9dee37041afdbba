-- Pairs the cases of the schemas `old` and `new`, each holding one source, into `pairs (old_id, new_id)`.
-- Partners always have the same input. An id that names two different inputs goes into `conflicts`.
create or replace temp table old_cases as select case_id, name, input_hash, position from old.cases;
create or replace temp table new_cases as select case_id, name, input_hash, position from new.cases;

create or replace temp table conflicts as
select case_id from old_cases as o join new_cases as n using (case_id) where o.input_hash <> n.input_hash;

create or replace temp table pairs as
with by_id as (
    select case_id from old_cases join new_cases using (case_id, input_hash)
),

old_rest as (
    select *, row_number() over (partition by input_hash order by position) as turn,
        count(*) over (partition by input_hash) as rivals
    from old_cases anti join by_id using (case_id)
),

new_rest as (
    select *, row_number() over (partition by input_hash order by position) as turn,
        count(*) over (partition by input_hash) as rivals
    from new_cases anti join by_id using (case_id)
),

-- Two ids that users gave are two cases, unless one of the ids has moved to another input and one partner fits.
-- Where a run has lost the ids of several cases with one input, their order is all there is to go by.
by_input as (
    select o.case_id as old_id, n.case_id as new_id
    from old_rest as o
    join new_rest as n using (input_hash, turn)
    where case
        when o.case_id in (from conflicts) or n.case_id in (from conflicts) then o.rivals = 1 and n.rivals = 1
        else (o.name is null or n.name is null) and o.rivals = n.rivals
    end
)

select case_id as old_id, case_id as new_id from by_id
union all
select old_id, new_id from by_input;
