-- No table has a primary key: one makes loading 15 times slower and the file 5 times larger.

-- Small values as JSON, by name.
CREATE TABLE memos (name VARCHAR, json VARCHAR);

-- One row for each file or database pull. A higher number overrules a lower one.
CREATE TABLE loads (
    load INTEGER, feed VARCHAR, name VARCHAR, digest VARCHAR, reading VARCHAR,
    fields MAP(VARCHAR, VARCHAR), run INTEGER, as_of DATE, size BIGINT, rows BIGINT,
    rejected BIGINT, flawed BIGINT, last_day DATE, withdrawn BOOLEAN
);
CREATE TABLE rejects (load INTEGER, row BIGINT, "column" VARCHAR, reason VARCHAR, id VARCHAR);

-- Each distinct version of a record is stored once. `load` is the latest load that holds it, and
-- the version with the highest `load` is `current`. The configured columns are added as
-- "name:number" and "name:category"; a category is a code in `vocabulary`.
-- Ids all differ, so compressing them would slow every load and look-up for little gain.
CREATE TABLE registrations (
    row BIGINT, id VARCHAR USING COMPRESSION uncompressed, load INTEGER, current BOOLEAN,
    day DATE, person VARCHAR, outcome INTEGER
);
CREATE TABLE outcomes (
    row BIGINT, id VARCHAR USING COMPRESSION uncompressed, load INTEGER, current BOOLEAN,
    outcome INTEGER
);
CREATE TABLE spells (
    row BIGINT, id VARCHAR, load INTEGER, current BOOLEAN,
    day DATE, person VARCHAR, "end" DATE, kind INTEGER, reported DATE
);
CREATE TABLE vocabulary (field VARCHAR, code INTEGER, text VARCHAR, uses BIGINT);

-- The ranges of `row` that each load holds, so that any one load can be withdrawn.
CREATE TABLE holdings (load INTEGER, first BIGINT, last BIGINT);

-- Salted hashes of erased ids and persons.
CREATE TABLE forgotten (role VARCHAR, hash VARCHAR);
-- Salted hashes of the ids that retention has dropped, so that their outcomes do not return.
CREATE TABLE expired (hash UBIGINT);

-- Registrations a day. A revision rises whenever that day's registrations or outcomes change.
CREATE TABLE days (day DATE, people BIGINT, revision BIGINT, outcome_revision BIGINT);

-- People by day, model and group.
CREATE TABLE counts (
    day DATE, model VARCHAR, attribute VARCHAR, "group" VARCHAR,
    unselected_negative INTEGER, unselected_positive INTEGER,
    unselected_unknown INTEGER, unselected_waiting INTEGER,
    selected_negative INTEGER, selected_positive INTEGER,
    selected_unknown INTEGER, selected_waiting INTEGER,
    unscored_negative INTEGER, unscored_positive INTEGER,
    unscored_unknown INTEGER, unscored_waiting INTEGER
);
-- The same for each period (`day` is its first), split once more: by stratum, score band, ...
CREATE TABLE splits (
    day DATE, split VARCHAR, model VARCHAR, attribute VARCHAR, "group" VARCHAR, label VARCHAR,
    unselected_negative INTEGER, unselected_positive INTEGER,
    unselected_unknown INTEGER, unselected_waiting INTEGER,
    selected_negative INTEGER, selected_positive INTEGER,
    selected_unknown INTEGER, selected_waiting INTEGER,
    unscored_negative INTEGER, unscored_positive INTEGER,
    unscored_unknown INTEGER, unscored_waiting INTEGER
);
-- For each period: the pairs of a positive and a negative outcome, and how many the score ranks right.
CREATE TABLE rankings (
    day DATE, model VARCHAR, attribute VARCHAR, "group" VARCHAR, pairs DOUBLE, concordant DOUBLE
);
-- For each block of periods: the scores' distribution, from which the whole history's AUC comes.
-- A point is a float64 score and an int32 number of people, both little-endian.
CREATE TABLE sketches (
    day DATE, model VARCHAR, attribute VARCHAR, "group" VARCHAR, positive BOOLEAN,
    points BLOB USING COMPRESSION uncompressed
);
-- What each block of the four tables above was counted from.
CREATE TABLE blocks (day DATE, last DATE, basis VARCHAR);

CREATE TABLE models (name VARCHAR, version INTEGER, json VARCHAR);

CREATE TABLE alerts (id VARCHAR, json VARCHAR);
-- Append-only.
CREATE TABLE alert_events (
    number BIGINT, alert VARCHAR, recorded VARCHAR, day DATE, event VARCHAR, note VARCHAR,
    actor VARCHAR, until DATE
);
-- What a channel is to be told. `sent` stays empty until it has been.
CREATE TABLE notices (
    number BIGINT, channel VARCHAR, alert VARCHAR, change VARCHAR, queued DATE, sent VARCHAR,
    attempts INTEGER, error VARCHAR
);

-- Append-only. A run without a result was interrupted.
CREATE TABLE runs (run INTEGER, started VARCHAR, as_of DATE, config_digest VARCHAR, software VARCHAR);
CREATE TABLE run_results (
    run INTEGER, finished VARCHAR, result VARCHAR, input_digest VARCHAR, model_versions VARCHAR,
    loaded VARCHAR, problems VARCHAR
);
