-- What each piece of work was last made from: blocks of counts, findings, pages and the rest.
CREATE TABLE bases (work VARCHAR, key VARCHAR, basis VARCHAR);
INSERT INTO bases SELECT 'blocks', day || '/' || last, basis FROM blocks;
INSERT INTO bases SELECT 'counts', '', json ->> '$' FROM memos WHERE name = 'counted_with';
INSERT INTO bases SELECT 'pages', unnest(json_keys(json)), '' FROM memos WHERE name = 'pages';
DROP TABLE blocks;
DELETE FROM memos WHERE name IN ('counted_with', 'pages', 'done', 'told_with', 'cautions');

-- Alerts hold facts in place of words. One that is never found again keeps the words that it had.
CREATE TEMP MACRO closure(sentence) AS CASE
    WHEN sentence = '' THEN ''
    WHEN sentence LIKE 'A run with --as-of%' THEN 'looked_back'
    ELSE 'grounds_gone' END;
UPDATE alerts SET json = json_merge_patch(json, json_object(
    'detail', NULL,
    'headline', NULL,
    'closed', closure(json ->> 'closed'),
    'facts', json_object(
        'type', 'FormerWords', 'headline', json ->> 'headline', 'answers', json -> 'facts'
    )
));

-- An event's note holds only what a person wrote.
CREATE TEMP MACRO was(note, what) AS
    nullif(regexp_extract(note, what || ' (\d{4}-\d\d-\d\d)', 1), '')::DATE;
CREATE OR REPLACE TABLE alert_events AS SELECT
    * REPLACE (if(event IN ('closed', 'reopened', 'revised'), '', note) AS note),
    if(event = 'closed', closure(note), '') AS closure,
    if(event = 'revised', was(note, 'opened'), NULL) AS was_opened,
    if(event = 'revised', was(note, 'breached'), NULL) AS was_breached,
    if(event = 'revised', was(note, 'resolved'), NULL) AS was_resolved
FROM alert_events;

-- A model version's warnings become cautions.
CREATE TEMP MACRO figure(sentence) AS regexp_extract(sentence, '\d+\.\d+')::DOUBLE;
UPDATE models SET json = json_merge_patch(json, json_object(
    'warnings', NULL,
    'cautions', [
        CASE
            WHEN w LIKE '%converge%' THEN {kind: 'not_converged', value: 0.0}
            WHEN w LIKE '%no solution%' THEN {kind: 'no_solution', value: 0.0}
            WHEN w LIKE '%AUC%' THEN {kind: 'chance', value: figure(w)}
            ELSE {kind: 'extreme_share', value: figure(w) / 100}
        END
        FOR w IN (json -> 'warnings')::VARCHAR[]
    ]
));
