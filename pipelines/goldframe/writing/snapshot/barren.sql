-- The sources none of whose files holds data: all are unreadable, or only accompany other files.
select source from listing
except
select source from listing semi join (from known where origin is not null) using (path)
order by source;
