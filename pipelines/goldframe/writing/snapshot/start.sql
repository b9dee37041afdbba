-- The working tables of a snapshot run. They spill to disk, so that memory does not grow with the number of files.
set memory_limit = '160MB';
set threads = 1;

-- The files of the sources now. A stamp is a file's size and time.
create table listing (source integer, path varchar, size bigint, changed bigint);
create macro stamp(size, changed) as size || ':' || changed;

-- The files whose rows the snapshot holds, and the marks of those that were unchanged at a known stamp.
create table known (path varchar, hash varchar, origin varchar, format varchar, options varchar);
create table marks (mark ubigint);
create macro mark(path, stamp, content) as hash(path || '/' || stamp || content);

-- The cases of the source being settled that a later reading of the same trace replaces.
create table superseded (part integer, row bigint);

-- The files that this run's batches opened. `state` is read, same or broken.
create table opened (
    batch integer, path varchar, stamp varchar, hash varchar, state varchar, origin varchar, format varchar
);
