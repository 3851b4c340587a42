"""All stored counts as arrays over periods, and every metric from them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairwatch.config import Workspace
from fairwatch.counts.conditional import measure_stratified
from fairwatch.counts.counter import BAND, STRATUM, column_split
from fairwatch.counts.impact import benchmarks, best_treated
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import (
    Measured,
    count,
    measure_auc,
    measure_groups,
    measure_impact,
    outcome_sizes,
    why_undefined,
)
from fairwatch.counts.names import Names
from fairwatch.counts.ranking import POINT, Points, weighted_auc
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import EVERYONE, MISSING, OBSERVED
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Days, Floats
from fairwatch.domain.periods import DAY, DateRange, Period, holds, last_day
from fairwatch.domain.reference import Reference, score_references
from fairwatch.domain.rule import Rule
from fairwatch.support.language import _

T = TypeVar("T")

WHOLE = slice(None)
LONGEST_GAP = 60
"""Empty periods are kept, but no more of them in a row: one mistyped year must stay cheap."""
MOST_CELLS = 200_000_000


class Split(NamedTuple):
    labels: tuple[str, ...]
    counts: Counts
    """[period, group, label, cell]"""


class History:
    """Arrays run over `starts`, then over `groups[attribute]`, whose first is the reference.

    Where a method takes `span`, None keeps the periods apart and a slice of them pools those.
    """

    by = segment = segment_name = ""
    """The column and its value, if these are the counts of one segment."""

    def __init__(
        self,
        workspace: Workspace,
        as_of: date,
        *,
        rules: Mapping[str, Sequence[Rule]],
        names: Names,
        references: Mapping[str, Reference],
        by_period: pa.Table,
        read: Callable[..., pa.Table],
        part_of: "History | None" = None,
    ) -> None:
        """`read(table, **where)` gives stored counts. `rules` has the models that can score.

        A history of some days is `part_of` the whole one. Its strata and rankings leave out the
        periods that those days cut.
        """
        self.workspace, self.as_of, self.rules, self.names = workspace, as_of, rules, names
        self.models, self.references = list(rules), references
        self.period, self.disclosure = workspace.config.period, workspace.disclosure
        self.starts = _with_gaps(sorted(pc.unique(by_period["day"]).to_pylist()), self.period)
        self.ends = [last_day(start, self.period) for start in self.starts]
        self.complete: Bools = np.array([end < as_of for end in self.ends], bool)
        due = workspace.due_through(as_of)
        self.due: Bools = self.complete & np.array([end <= due for end in self.ends], bool)
        self.groups: dict[str, tuple[str, ...]] = {}
        self.attributes = [EVERYONE, *workspace.attributes]
        self._query, self.part_of = cache(read), part_of
        self._counts: dict[str, Counts] = {}
        first_groups = {name: spec.reference for name, spec in workspace.attributes.items()}
        for attribute, reference in {EVERYONE: EVERYONE, **first_groups}.items():
            rows = by_period.filter(pc.equal(by_period["attribute"], attribute))
            others = set(pc.unique(rows["group"]).to_pylist()) - {reference}
            groups = self.groups[attribute] = (reference, *in_order(others))
            self._counts[attribute] = _dense(
                rows, model=[OBSERVED, *rules], day=self.starts, group=groups
            )
        self._people = {name: counts[0].sum(axis=-1) for name, counts in self._counts.items()}
        self.split = cache(self._split)
        self.daily = cache(self._daily)
        self._measured = cache(self._measure)
        self._derived: dict[tuple[object, ...], Any] = {}

    def derived(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(history, *arguments)`, worked out once however many alerts and pages ask."""
        key = (make, *arguments)
        if key not in self._derived:
            self._derived[key] = make(self, *arguments)
        return self._derived[key]

    @cached_property
    def cuts_a_period(self) -> bool:
        if not (self.part_of and self.starts):
            return False
        periods = self.part_of.span(self.starts[0], self.ends[-1])
        return bool(self.part_of.people(span=periods)[0] != self.people(span=WHOLE)[0])

    def require_references(self) -> None:
        """A reference that nobody has, among several groups that people have, is a typing error."""
        for name, attribute in self.workspace.attributes.items():
            people = self.people(name, WHOLE)
            others = [group for group in self.groups[name][1:] if group != MISSING]
            if people[0] or len(others) < 2 or attribute.of or attribute.bands:
                continue
            found = [self.group_name(name, i) for i in sorted(self.disclosure.largest(people, 12))]
            listed = f"found: {', '.join(found)}" if found else "`fairwatch check` lists its values"
            reference = self.workspace.config.groups[name].reference
            raise ConfigError(
                f'fairwatch.toml: reference "{reference}" is not in column "{attribute.column}" '
                f"({listed})."
            )

    @cached_property
    def main_models(self) -> list[str]:
        """The models that pages are about. Those that are no longer in use come last."""
        workspace = self.workspace
        ready = [name for name in workspace.main_models if name in self.models] or self.models[:1]
        return sorted(ready, key=lambda name: not holds(workspace.days_in_use(name), self.as_of))

    @cached_property
    def current_models(self) -> list[str]:
        """Those that are not past their `until`."""
        timelines = self.workspace.timelines
        return [
            name for name in self.models if self.as_of <= timelines[name].days[1]
        ] or self.models

    @cached_property
    def compared_models(self) -> list[str]:
        """Those whose splits against a baseline are all of the same people."""
        tables = self.workspace.config.models
        return [name for name in self.current_models if not tables[name].joins_late]

    def baseline(self, model: str) -> str:
        return self.workspace.baseline(model, self.as_of, self.current_models)

    def bands(self, model: str, reference: Reference, attribute: str = EVERYONE) -> Split:
        """The split by score band, for one of the scores that the model has had."""
        labels, counts = self.split(BAND, model, attribute)
        chosen = [i for i, label in enumerate(labels) if _prefix(label) == reference.prefix]
        plain = tuple(labels[i].removeprefix(reference.prefix) for i in chosen)
        return Split(plain, counts if len(chosen) == len(labels) else counts[:, :, chosen])

    def people_by_label(self, feature: str) -> tuple[tuple[str, ...], Counts]:
        """A feature's labels, and its people as [period, label]. It may have thousands."""
        table = self._read(
            "splits", split=column_split(feature), model=OBSERVED, attribute=EVERYONE
        )
        labels = in_order(set(pc.unique(table["label"]).to_pylist()))
        table = table.append_column("people", [sum(table[name].to_numpy() for name in cells.NAMES)])
        return labels, _dense(table, ["people"], day=self.starts, label=labels)[..., 0]

    def score_references(self, model: str) -> list[Reference]:
        return score_references(self.references, model)

    def day_span(self, first: date, last: date) -> slice:
        """These days, as positions in `days`."""
        begin = np.searchsorted(self.days, np.datetime64(first))
        return slice(
            int(begin), int(max(begin, np.searchsorted(self.days, np.datetime64(last), "right")))
        )

    def periods_within(self, days: DateRange) -> slice:
        """Those that overlap these days, and have no registration on any other day."""
        span = self.span(*days)
        begin, end = span.start, span.stop
        if begin < end and (found := self.days_of(slice(begin, begin + 1))) and found[0] < days[0]:
            begin += 1
        if begin < end and (found := self.days_of(slice(end - 1, end))) and found[1] > days[1]:
            end -= 1
        return slice(begin, end)

    def days_of(self, span: slice) -> DateRange | None:
        """The first and the last day with registrations in these periods."""
        starts, ends = self.starts[span], self.ends[span]
        days = self.days[self.day_span(starts[0], ends[-1]) if starts else slice(0)]
        return (days[0].item(), days[-1].item()) if len(days) else None

    def last_with_people(self, model: str, days: DateRange) -> date:
        """Among these days. Their last, if none has anybody."""
        span = self.day_span(*days)
        found = self.days[span][self.daily(model, EVERYONE)[span].any(axis=(1, 2))]
        return found[-1].item() if len(found) else days[1]

    def group_name(self, attribute: str, group: int) -> str:
        return self.names.group(attribute, self.groups[attribute][group])

    def may_name(self, attribute: str, group: int) -> bool:
        return bool(self.disclosure.allows(self.people(attribute, WHOLE)[group]))

    def counterpart_name(self, attribute: str, group: int) -> str:
        """The best-treated group may be too small to name. The configuration names a reference."""
        is_shown = group == 0 or self.may_name(attribute, group)
        return self.group_name(attribute, group) if is_shown else _("a small group")

    def judged(self, metric: Metric) -> Bools:
        """The periods on which a metric has all its data."""
        return self.due if metric.needs_outcomes else self.complete

    def counts(self, model: str, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        return pooled_over(self._counts[attribute][[OBSERVED, *self.models].index(model)], span)

    def people(self, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        return pooled_over(self._people[attribute], span)

    def measure(
        self, model: str, attribute: str, metric: str, span: slice | None = None
    ) -> Measured:
        """For a comparison, the reference's own entry means nothing."""
        return self._measured(model, attribute, metric, span and (span.start, span.stop))

    def measure_counts(self, metric: Metric, attribute: str, counts: Counts) -> Measured:
        """Of counts that end in [group, cell]."""
        if metric.form != "impact":
            return measure_groups(metric, counts)
        assert self.workspace.selection
        return measure_impact(metric, counts, self.named(attribute), self.workspace.selection)

    def measure_days(self, model: str, attribute: str, metric: Metric, days: DateRange) -> Measured:
        """For each group. A metric that is not daily takes the periods that overlap these days."""
        if not metric.is_daily:
            return self.measure(model, attribute, metric.name, self.span(*days))
        return self.derived(_measure_days, model, attribute, metric.name, days)

    def counts_on(self, model: str, attribute: str, days: DateRange) -> Counts:
        return self.daily(model, attribute)[self.day_span(*days)].sum(axis=0)

    def named(self, attribute: str) -> Bools:
        return np.array([MISSING not in label for label in self.groups[attribute]])

    def counterpart(
        self, model: str, attribute: str, metric: Metric, group: int, days: DateRange
    ) -> int:
        """Whom a group is set against on these days: the reference, or the best-treated other."""
        if metric.form != "impact" or not self.workspace.selection:
            return 0
        counts = self.counts_on(model, attribute, days)
        hits, people = count(counts, cells.CHOSEN), count(counts, cells.SCORED)
        others = benchmarks(people, self.named(attribute)) & (np.arange(len(people)) != group)
        return int(best_treated(hits, people, others, self.workspace.selection))

    def notes(
        self, model: str, attribute: str, metric: str, span: slice | None = None
    ) -> NDArray[np.object_]:
        """Why each undefined value of `measure` is undefined, and which values are bounded."""
        spec, counts = METRICS[metric], self.counts(model, attribute, span)
        notes = why_undefined(spec, counts)
        found = self.measure(model, attribute, metric, span)
        undefined = np.isnan(found.value)
        if spec.form == "auc":
            both = np.all(outcome_sizes(counts), axis=0)
            otherwise: Any = np.where(
                both, _("the model gives no scores"), _("all outcomes are the same")
            )
        elif spec.form == "impact":
            otherwise = _(
                "no other group can be the benchmark, or only this one has nobody selected"
            )
        else:
            otherwise = _("no stratum holds what the comparison needs")
        bounded = _("outcomes are missing by decision; low and high allow for that")
        notes = np.where(undefined, notes, np.where(found.is_bounded, bounded, ""))
        return np.where(undefined & (notes == ""), otherwise, notes)

    def auc_within_periods(
        self, model: str, attribute: str, groups: Sequence[str], span: slice | None
    ) -> Floats:
        """Exact for one period. For several, only people of the same period are compared."""
        table = self._read("rankings", model=model, attribute=attribute)
        pairs = pooled_over(
            _dense(table, ("concordant", "pairs"), day=self.starts, group=groups), span
        )
        return share(pairs[..., 0], pairs[..., 1])

    def span(self, first: date, last: date) -> slice:
        """The periods that overlap these days."""
        begin = bisect_left(self.ends, first)
        return slice(begin, max(begin, bisect_right(self.starts, last)))

    @cached_property
    def days(self) -> Days:
        """The days that hold registrations."""
        table = self._read("counts", model=OBSERVED, attribute=EVERYONE)
        return np.sort(table["day"].to_numpy())

    def stored(self, table: str, **where: str) -> pa.Table:
        return self._query(table, **where)

    def _read(self, table: str, *, model: str, **where: str) -> pa.Table:
        """A query costs about the same for all models as for one."""
        rows = self._query(table, **where)
        return rows.filter(pc.equal(rows["model"], model))

    def _daily(self, model: str, attribute: str) -> Counts:
        """[day, group, cell], over `days`."""
        table = self._read("counts", model=model, attribute=attribute)
        return _dense(table, day=self.days, group=self.groups[attribute])

    def _split(self, name: str, model: str, attribute: str = EVERYONE) -> Split:
        table = self._read("splits", split=name, model=model, attribute=attribute)
        labels = in_order(set(pc.unique(table["label"]).to_pylist()))
        if attribute not in self.groups:
            self.groups[attribute] = in_order(set(pc.unique(table["group"]).to_pylist()))
        return Split(
            labels, _dense(table, day=self.starts, group=self.groups[attribute], label=labels)
        )

    def _measure(
        self, model: str, attribute: str, name: str, ends: tuple[int, int] | None
    ) -> Measured:
        metric, span = METRICS[name], slice(*ends) if ends else None
        counts = self.counts(model, attribute, span)
        if metric.form == "stratified":
            strata = pooled_over(self.split(STRATUM, model, attribute).counts, span)
            return measure_stratified(metric, strata, strata[..., :1, :, :])
        if metric.form != "auc":
            return self.measure_counts(metric, attribute, counts)
        if span == WHOLE and not self.part_of and len(self.score_references(model)) < 2:
            return measure_auc(self._whole_auc(model, attribute), counts)
        auc = self.auc_within_periods(model, attribute, self.groups[attribute], span)
        return measure_auc(auc, counts)

    def _whole_auc(self, model: str, attribute: str) -> Floats:
        groups = self.groups[attribute]
        table = self._read("sketches", model=model, attribute=attribute)

        def side(group: str, positive: bool) -> Points:
            rows = pc.and_(pc.equal(table["group"], group), pc.equal(table["positive"], positive))
            return np.frombuffer(b"".join(table["points"].filter(rows).to_pylist()), POINT)

        return np.array(
            [weighted_auc(positives=side(g, True), negatives=side(g, False)) for g in groups]
        )


def _measure_days(
    history: History, model: str, attribute: str, name: str, days: DateRange
) -> Measured:
    return history.measure_counts(
        METRICS[name], attribute, history.counts_on(model, attribute, days)
    )


def pooled_over(counts: Counts, span: slice | None) -> Counts:
    return counts if span is None else counts[span].sum(axis=0)


def _prefix(band: str) -> str:
    return band[: band.rfind("/") + 1]


def in_order(labels: set[str]) -> tuple[str, ...]:
    return tuple(sorted(labels, key=lambda label: (MISSING in label, label)))


def _with_gaps(starts: list[date], period: Period) -> list[date]:
    filled: list[date] = []
    for start in starts:
        for _gap in range(LONGEST_GAP if filled else 0):
            if (following := last_day(filled[-1], period) + DAY) == start:
                break
            filled.append(following)
        filled.append(start)
    return filled


def _dense(table: pa.Table, values: Sequence[str] = cells.NAMES, **axes: Any) -> Counts:
    """An array with one axis for each keyword, and `values` last. Rows off the axes are dropped."""
    shape = [len(labels) for labels in axes.values()]
    if np.prod(shape) * len(values) > MOST_CELLS:
        sizes = " by ".join(f"{size:,} {axis}s" for size, axis in zip(shape, axes, strict=True))
        raise ConfigError(
            f"fairwatch.toml: {sizes} is past the limit of {MOST_CELLS // 12:,} combinations. "
            "Choose a longer period, or fewer groups or strata."
        )
    positions = [
        pc.index_in(table[name], pa.array(labels, table[name].type)).fill_null(-1).to_numpy()
        for name, labels in axes.items()
    ]
    keep = np.min(positions, axis=0) >= 0
    numbers = np.stack([table[name].to_numpy() for name in values], axis=-1)
    dense = np.zeros((*shape, len(values)), np.result_type(numbers.dtype, np.int64))
    dense[tuple(position[keep] for position in positions)] = numbers[keep]
    return dense
