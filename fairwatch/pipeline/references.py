"""Keep the drift references in line with the rows and the settings."""

from collections.abc import Sequence
from datetime import date
from functools import cache, partial

from fairwatch.analysis.drift.reference import choose_edges, choose_span
from fairwatch.domain.load import StoredDay
from fairwatch.domain.periods import DAY
from fairwatch.domain.reference import POPULATION, Reference, score_column
from fairwatch.pipeline.context import Context
from fairwatch.storage import bases, state


def update_references(
    context: Context, stored_days: Sequence[StoredDay], settings: str
) -> dict[str, Reference]:
    """A trained model's scores begin after its training span, and so does its reference."""
    workspace, store, models = context.workspace, context.store, context.models()
    before, kept_from = state.REFERENCES.read(store), state.KEPT_FROM.read(store)
    read = cache(partial(context.reader().read, id_hash=models.needs_id_hash, outcomes=False))
    all_versions, references = context.versions(), {}
    with bases.doing(store, "references") as staleness:
        for model in [None, *models.names]:
            key = POPULATION if model is None else score_column(model)
            versions = [fitted for fitted in all_versions if fitted.name == model]
            begins = min((fitted.until + DAY for fitted in versions), default=date.min)
            span = choose_span(workspace, [day for day in stored_days if day.day >= begins])
            old = before.get(key)
            if old and (span is None or old.first < kept_from) and kept_from > date.min:
                references[key] = old  # Its rows are gone, and the counts rest on its bands.
                continue
            if span is None:
                continue
            first, last = span
            revisions = [(day.day, day.revision) for day in stored_days if first <= day.day <= last]
            applying = [fitted.version for fitted in versions if fitted.until < last]
            if not staleness.is_stale(key, settings, span, revisions, applying):
                references[key] = before[key]
                continue
            if model is None:
                numeric = [name for name, kind in workspace.features.items() if kind == "number"]
                numbers = {name: read(*span).number(name) for name in numeric}
            else:
                numbers = {model: models.score(read(*span), [model])[model].score}
            edges = {name: choose_edges(values) for name, values in numbers.items()}
            references[key] = Reference(first, last, edges)
    state.REFERENCES.write(store, references)
    return references
