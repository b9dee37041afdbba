select source, count(*) from cases group by all;
