-- Advice now holds the judge's verdicts. It is made from the rows, so the next run makes it anew.
UPDATE alerts SET json = json_merge_patch(json, '{"facts": {"advice": null}}')
    WHERE json_type(json, '$.facts.advice') = 'OBJECT';
UPDATE memos SET json = json_merge_patch(json, '{"advice": null}') WHERE name = 'findings';
