select dimension from expected
union
select dimension from scores
order by dimension;
