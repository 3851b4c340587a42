"""Keep the drift references in line with the rows and the settings."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, partial

from fairwatch.analysis.drift.reference import choose_edges, choose_span
from fairwatch.domain.load import StoredDay
from fairwatch.domain.periods import ALWAYS, holds
from fairwatch.domain.reference import POPULATION, Reference, score_key
from fairwatch.domain.rule import Rule, score_eras
from fairwatch.models.model_set import ModelSet
from fairwatch.pipeline.context import Context
from fairwatch.storage import bases, state


def update_references(
    context: Context, stored_days: Sequence[StoredDay], settings: str
) -> dict[str, Reference]:
    workspace, store, models = context.workspace, context.store, context.models()
    before, kept_from = state.REFERENCES.read(store), state.KEPT_FROM.read(store)
    read = cache(partial(context.reader().read, id_hash=models.needs_id_hash, outcomes=False))
    references = {}
    with bases.doing(store, "references") as staleness:
        for key, model, since, rules in _wanted(models):
            covered = [rule.days for rule in rules] if model else [ALWAYS]
            days = [day for day in stored_days if holds(covered, day.day)]
            span, old = choose_span(workspace, days), before.get(key)
            if old and (span is None or old.first < kept_from) and kept_from > date.min:
                references[key] = old  # Its rows are gone, and the counts rest on its bands.
                continue
            if span is None:
                continue
            sample = [(day.day, day.revision) for day in days if holds([span], day.day)]
            if not staleness.is_stale(key, settings, span, sample, [r.scores for r in rules[:1]]):
                references[key] = before[key]
                continue
            people = read(sample[0][0], sample[-1][0])
            if model:
                numbers = {model: models.score(people, [model])[model].score}
            else:
                numeric = [name for name, kind in workspace.features.items() if kind == "number"]
                numbers = {name: people.number(name) for name in numeric}
            edges = {name: choose_edges(values) for name, values in numbers.items()}
            references[key] = Reference(*span, edges, since)
    state.REFERENCES.write(store, references)
    return references


def _wanted(models: ModelSet) -> Iterator[tuple[str, str | None, date, list[Rule]]]:
    """The key, model, `since` and rules of each: one for the people, and one for every score."""
    yield POPULATION, None, date.min, []
    for model in models.names:
        rules = models.rules[model]
        for since, last in score_eras(rules):
            yield (
                score_key(model, since),
                model,
                since,
                [r for r in rules if since <= r.first <= last],
            )
