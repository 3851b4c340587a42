-- For each block: people by day, segment, group and cell, as one packed array. With 100 offices,
-- a row for each would outnumber the registrations. See `analysis/counts/packing.py`.
CREATE TABLE segments (
    day DATE, "by" VARCHAR, model VARCHAR, attribute VARCHAR, segments VARCHAR[], groups VARCHAR[],
    days INTEGER, width INTEGER, packed BLOB USING COMPRESSION uncompressed
);

ALTER TABLE written_records ADD COLUMN "by" VARCHAR DEFAULT '';
ALTER TABLE written_records ADD COLUMN segment VARCHAR DEFAULT '';
