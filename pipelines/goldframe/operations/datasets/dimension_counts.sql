select dimension, count(*) from expected group by all order by count(*) desc, dimension;
