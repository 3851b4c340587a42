ALTER TABLE loads ADD COLUMN written DOUBLE DEFAULT 0;
ALTER TABLE loads ADD COLUMN origin VARCHAR DEFAULT '';
ALTER TABLE loads ADD COLUMN redated BIGINT DEFAULT 0;
ALTER TABLE loads ADD COLUMN bulk_first DATE;
ALTER TABLE loads ADD COLUMN bulk_last DATE;
ALTER TABLE loads ADD COLUMN first_end DATE DEFAULT DATE '0001-01-01';
CREATE OR REPLACE TABLE loads AS SELECT loads.* REPLACE (
    coalesce(epoch(started::TIMESTAMPTZ), 0) AS written, first AS bulk_first, last AS bulk_last
) FROM loads LEFT JOIN runs USING (run) LEFT JOIN (
    SELECT load, min(day) AS first, max(day) AS last FROM registrations GROUP BY load
    UNION ALL SELECT load, min(day), max(day) FROM spells GROUP BY load
    UNION ALL SELECT DISTINCT load, DATE '0001-01-01', DATE '9999-12-31' FROM outcomes
) AS spans USING (load);
UPDATE loads SET first_end = found.first_end FROM (
    SELECT load, coalesce(min("end"), DATE '9999-12-31') AS first_end FROM spells GROUP BY load
) AS found WHERE loads.load = found.load;

-- A load overrules those before it in its feed's order, which need not be that of their numbers.
INSERT INTO memos SELECT 'order:' || feed, to_json(list(load ORDER BY load)) FROM loads GROUP BY feed;

-- On these days, the rows whose latest holder is `load` are gone, since `later` lacks them.
-- Of spells, only those that had not ended before `first_end`.
CREATE TABLE replacements (
    load INTEGER, later INTEGER, first DATE, last DATE, warrant VARCHAR, first_end DATE
);

ALTER TABLE rejects ADD COLUMN person VARCHAR;

-- Ids such as 7.0 are now read as 7. A store that holds some goes on knowing them as they are.
INSERT INTO memos SELECT 'keeps_ids', 'true' FROM (
    SELECT id FROM registrations UNION ALL SELECT person FROM registrations
    UNION ALL SELECT id FROM outcomes UNION ALL SELECT person FROM spells
    UNION ALL SELECT id FROM spells WHERE id NOT LIKE '% %'
) WHERE regexp_matches(id, '^\d+\.0$|[\x{ff01}-\x{ffef}]') LIMIT 1;
