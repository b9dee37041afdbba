-- What each source is made of. A sum does not depend on the order of the files, and needs no memory.
select
    origin,
    format,
    count(*) as files,
    min(hash) as hash,
    sum(('0x' || hash[6:21])::ubigint)::varchar as hash_sum,
    min(source) as source
from known
left join listing using (path)
where origin is not null
group by all;
