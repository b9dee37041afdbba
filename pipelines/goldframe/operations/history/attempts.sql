-- Every attempt's score in one dimension, with its run and case as numbers.
select run, number, score from numbered_rows('all_scores') where dimension = $dimension;
