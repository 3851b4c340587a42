-- Append-only. Every change of the configuration, without secrets.
CREATE TABLE ledger (
    number BIGINT, setting VARCHAR, old VARCHAR, new VARCHAR, effective DATE, reason VARCHAR,
    restates BOOLEAN, run INTEGER, recorded VARCHAR, actor VARCHAR
);

-- Append-only. The audit records that were written, and how far the ledger had got by then.
CREATE TABLE written_records (
    number BIGINT, page VARCHAR, first DATE, last DATE, as_of DATE, entries BIGINT, counts VARCHAR
);

-- Counts that were made before there was a ledger. See `pipeline/upgrade.py`.
INSERT INTO memos SELECT 'awaits_record', 'true' FROM memos WHERE name = 'as_of';
DELETE FROM memos WHERE name = 'period';
