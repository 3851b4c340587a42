"""Choose the drift reference spans, and fix each number's bands on them."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from fairwatch.analysis.drift.columns import POPULATION, Reference, choose_edges, score_column
from fairwatch.config.schema import Config
from fairwatch.domain.people import People
from fairwatch.domain.periods import DAY, first_day, last_day
from fairwatch.pipeline.context import Context
from fairwatch.storage import erasure
from fairwatch.storage.days import Day
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest

DEFAULT_PERIODS = {"day": 7, "week": 4, "month": 3, "quarter": 1, "year": 1}


def stored_references(store: Store) -> dict[str, Reference]:
    return store.recall("references", dict[str, Reference], {})


def update_references(
    context: Context, stored_days: Sequence[Day], settings: str
) -> dict[str, Reference]:
    """A trained model's scores begin after its training span, and so does its reference."""
    workspace, panel, versions = context.workspace, context.panel(), context.versions()
    before, kept_from = stored_references(context.store), erasure.kept_from(context.store)
    references, read = {}, dict[tuple[date, date], People]()
    for model in [None, *panel.names]:
        key = POPULATION if model is None else score_column(model)
        own = [fitted for fitted in versions if fitted.name == model]
        begins = min((fitted.until + DAY for fitted in own), default=date.min)
        span = _span(workspace.config, [day for day in stored_days if day.day >= begins])
        old = before.get(key)
        if old and (span is None or old.first < kept_from) and kept_from > date.min:
            references[key] = old  # Its rows are gone, and the counts rest on its bands.
            continue
        if span is None:
            continue
        first, last = span
        revisions = [(day.day, day.revision) for day in stored_days if first <= day.day <= last]
        basis = digest(settings, span, revisions, [v.version for v in own if v.until < last])
        if old and old.basis == basis:
            references[key] = old
            continue
        if span not in read:
            read[span] = context.reader().read(*span, id_hash=panel.needs_id_hash, outcomes=False)
        if model is None:
            numeric = [name for name, kind in workspace.features.items() if kind == "number"]
            edges = {name: choose_edges(read[span].number(name)) for name in numeric}
        else:
            edges = {model: choose_edges(panel.score(read[span], [model])[model].score)}
        references[key] = Reference(first, last, edges, basis)
    if references != before:
        context.store.remember("references", references)
    return references


def _span(config: Config, stored_days: Sequence[Day]) -> tuple[date, date] | None:
    """The configured span if it holds anyone, or else the first periods of a showable size."""
    drift, sizes = config.drift, Counter[date]()
    since = first_day(drift.reference_from, config.period) if drift.reference_from else date.min
    for day in stored_days:
        sizes[first_day(day.day, config.period)] += day.people
    starts = [start for start in sizes if start >= since] or list(sizes)
    chosen = [start for start in starts if since <= start <= (drift.reference_until or date.min)]
    if not chosen:
        starts = [start for start in starts if sizes[start] >= config.min_group_size] or starts
        chosen = starts[: drift.reference_periods or DEFAULT_PERIODS[config.period]]
    return (chosen[0], last_day(chosen[-1], config.period)) if chosen else None
