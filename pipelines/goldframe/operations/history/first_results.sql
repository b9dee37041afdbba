select source, epoch(min(started_at)) as seconds from results where started_at is not null group by source;
