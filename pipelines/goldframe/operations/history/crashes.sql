-- Every attempt that failed, with its run and case as numbers.
select run, number from numbered_rows('results') join runs using (source, model) where status = 'failed';
