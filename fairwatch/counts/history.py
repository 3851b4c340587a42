"""All stored counts as arrays over periods, and every metric from them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from datetime import date
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config import Workspace
from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Segmentation
from fairwatch.counts import direction
from fairwatch.counts.calendar import Calendar
from fairwatch.counts.conditional import measure_stratified
from fairwatch.counts.dense import dense
from fairwatch.counts.grid import Grid, added_up, by_periods
from fairwatch.counts.impact import best_treated, measure_impact
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import Measured, count, measure_auc, measure_groups
from fairwatch.counts.names import Names
from fairwatch.counts.packing import Packed
from fairwatch.counts.ranking import POINT, Points, weighted_auc
from fairwatch.counts.settling import settled_through
from fairwatch.counts.splits import BAND, ODD, ODD_KINDS, STRATUM, column_split
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, MISSING, OBSERVED, in_order
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import DAY, DateRange, holds
from fairwatch.domain.reference import Reference, score_references
from fairwatch.domain.rule import Rule
from fairwatch.support.language import _

T = TypeVar("T")

WHOLE = slice(None)


class Split(NamedTuple):
    labels: tuple[str, ...]
    counts: Counts
    """[period, group, label, cell]"""


class History(Calendar):
    """The counts of the whole or, from `inside`, of one segment.

    Arrays run over `starts`, then over `groups[attribute]`, whose first is the reference. Where a
    method takes `span`, None keeps the periods apart and a slice of them pools those.
    """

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
        segmentations: Mapping[str, Segmentation] | None = None,
    ) -> None:
        """`read(table, **where)` gives stored counts. `rules` has the models that can score.

        `by_period` holds the table `counts`, which may be added up by period already. A history of
        some days is `part_of` the longer one. Its strata and rankings leave out the periods that
        those days cut.
        """
        self.workspace, self.disclosure, self.names = workspace, workspace.disclosure, names
        self.rules, self.models, self.references = rules, list(rules), references
        self._query, self.part_of = cache(read), part_of
        days = self._read("counts", model=OBSERVED, attribute=EVERYONE)["day"].to_numpy()
        super().__init__(np.sort(days), workspace.config.period, as_of)
        self.last_due = min(workspace.due_through(as_of), as_of - DAY)
        self.whole, self.by, self.segment, self.segment_name = self, "", "", ""
        self.attributes = [EVERYONE, *workspace.attributes]
        self.groups: dict[str, tuple[str, ...]] = {}
        self._segmentations = segmentations or workspace.segmentations
        self._is_kept: Bools | None = None
        self._counts: dict[str, Counts] = {}
        self._derived: dict[tuple[object, ...], Any] = {}
        ends = np.array(self.ends, "datetime64[D]")
        periods = np.searchsorted(ends, by_period["day"].to_numpy())
        by_period = by_period.append_column("period", [periods])
        first_groups = {name: spec.reference for name, spec in workspace.attributes.items()}
        for attribute, reference in {EVERYONE: EVERYONE, **first_groups}.items():
            rows = by_period.filter(pc.equal(by_period["attribute"], attribute))
            others = set(pc.unique(rows["group"]).to_pylist()) - {reference}
            groups = self.groups[attribute] = (reference, *in_order(others))
            self._counts[attribute] = dense(
                rows, model=[OBSERVED, *rules], period=range(len(ends)), group=groups
            )

    def derived(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(history, *arguments)`, worked out once however many alerts and pages ask."""
        key = (make, *arguments)
        if key not in self._derived:
            self._derived[key] = make(self, *arguments)
        return self._derived[key]

    def grid(self, by: str = "") -> Grid:
        return self.whole.derived(History._grid, by)

    def inside(self, by: str, segment: str) -> "History":
        """One segment's counts, over the same days, periods and groups. It has no splits."""
        if not by:
            return self.whole
        grid, one = self.grid(by), copy(self.whole)
        one.by, one.segment, one.segment_name = by, segment, grid.names[grid.labels.index(segment)]
        one.models, one.attributes, one._derived = grid.models, grid.attributes, {}
        one.rules = {model: self.whole.rules[model] for model in grid.models}
        return one

    def without(self, days: Bools) -> "History":
        """With nobody in the daily counts of these days."""
        rest = copy(self)
        rest._is_kept, rest._derived = ~days[:, None, None], {}
        return rest

    @property
    def settled(self) -> date:
        """The last day of registrations whose outcomes are due, and have stopped arriving."""
        return (self.part_of or self.whole).derived(History._settled)

    @property
    def due(self) -> Bools:
        """The periods whose outcomes are due and have settled."""
        return np.array(self.ends, "datetime64[D]") <= np.datetime64(self.settled)

    @property
    def arriving(self) -> slice:
        """The periods with outcomes that are due, and have not settled."""
        is_waiting = self.settled < self.last_due
        return self.span(self.settled + DAY, self.last_due) if is_waiting else slice(0)

    @property
    def cuts_a_period(self) -> bool:
        if not (self.part_of and self.starts):
            return False
        periods = self.part_of.span(self.starts[0], self.ends[-1])
        return bool(self.part_of.people(span=periods)[0] != self.whole.people(span=WHOLE)[0])

    @property
    def main_models(self) -> list[str]:
        """The models that pages are about. Those that are no longer in use come last."""
        workspace = self.workspace
        ready = [name for name in workspace.main_models if name in self.models]
        ready = ready or self.current_models[:1]
        return sorted(ready, key=lambda name: not holds(workspace.days_in_use(name), self.as_of))

    @property
    def current_models(self) -> list[str]:
        """Those that are not past their `until`. The caseworkers are not among them."""
        timelines = self.workspace.timelines
        configured = [name for name in self.models if name in timelines]
        return [name for name in configured if self.as_of <= timelines[name].days[1]] or configured

    @property
    def compared_models(self) -> list[str]:
        """Those whose splits against the baseline are all of the same people."""
        tables = self.workspace.config.models
        alike = self.workspace.at_first_stage(self.current_models)
        return [name for name in alike if not tables[name].joins_late]

    @property
    def baseline(self) -> str:
        """The model in use, which the others are set against."""
        current = self.workspace.at_first_stage(self.current_models)
        return next(
            (name for name in self.workspace.live_on(self.as_of) if name in current), current[0]
        )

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
        return labels, dense(table, ["people"], day=self.starts, label=labels)[..., 0]

    def score_references(self, model: str) -> list[Reference]:
        return score_references(self.references, model)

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

    def last_judged(self, metric: Metric) -> date:
        """The latest day that is over and, if the metric needs them, has its outcomes in."""
        return self.settled if metric.needs_outcomes else self.as_of - DAY

    def daily(self, model: str, attribute: str) -> Counts:
        """[day, group, cell], over `days`."""
        return self.derived(History._daily, model, attribute)

    def counts(self, model: str, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        return pooled_over(self.derived(History._by_period, model, attribute), span)

    def counts_on(self, model: str, attribute: str, days: DateRange) -> Counts:
        return added_up(self.daily(model, attribute)[self.day_span(*days)])

    def people(self, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        return pooled_over(self.derived(History._people, attribute), span)

    def odd_scores(self, model: str) -> Counts:
        """[day, kind, cell]"""
        table = self._read("counts", model=model, attribute=ODD)
        return dense(table, day=self.days, group=ODD_KINDS)

    def split(self, name: str, model: str, attribute: str = EVERYONE) -> Split:
        return self.derived(History._split, name, model, attribute)

    def measure(
        self, model: str, attribute: str, metric: str, span: slice | None = None
    ) -> Measured:
        """For a comparison, the reference's own entry means nothing."""
        ends = span and (span.start, span.stop)
        return self.derived(History._measure, model, attribute, metric, ends)

    def measure_counts(
        self, metric: Metric, attribute: str, counts: Counts, on: Any, limits: Sequence[Limit] = ()
    ) -> Measured:
        """Of counts that end in [group, cell]. The last two are as for `may_be_benchmark`."""
        if metric.form != "impact":
            return measure_groups(metric, counts)
        assert self.workspace.selection
        eligible = self.may_be_benchmark(attribute, on, limits)
        return measure_impact(counts, eligible, self.workspace.selection)

    def measure_days(self, model: str, attribute: str, metric: Metric, days: DateRange) -> Measured:
        """For each group. A metric that is not daily takes the periods that overlap these days."""
        if not metric.is_daily:
            return self.measure(model, attribute, metric.name, self.span(*days))
        counts = self.counts_on(model, attribute, days)
        return self.measure_counts(metric, attribute, counts, days)

    def may_be_benchmark(self, attribute: str, on: Any, limits: Sequence[Limit] = ()) -> Bools:
        """[..., group]. Missing values and excepted groups may not. See `Workspace.left_out`.

        By default it goes by all limits on an impact ratio.
        """
        workspace, labels = self.workspace, self.groups[attribute]
        limits = limits or [
            limit
            for limit in workspace.config.limits
            if METRICS[limit.metric].form == "impact"
            and attribute in workspace.attributes_under(limit)
        ]
        return ~workspace.left_out(limits, attribute, labels, on) & [
            MISSING not in label for label in labels
        ]

    def counterpart(
        self, model: str, attribute: str, metric: Metric, group: int, days: DateRange
    ) -> int:
        """Whom a group is set against on these days: the reference, or the best-treated other."""
        if metric.form != "impact" or not self.workspace.selection:
            return 0
        counts = self.counts_on(model, attribute, days)
        eligible = self.may_be_benchmark(attribute, days)
        return int(best_treated(counts, eligible, self.workspace.selection, but=group))

    def accuracy_name(self, model: str) -> str:
        """The metric that gives the share of correct decisions, at this model's job."""
        return direction.accuracy_name((self.part_of or self.whole).counts(model)[:, 0])

    def auc_name(self, model: str, in_place_of: str = "") -> str:
        history = self.part_of or self.whole
        job, own = (history.counts(name)[:, 0] for name in (in_place_of or model, model))
        auc = history.auc_within_periods(model, EVERYONE, [EVERYONE], WHOLE)[0]
        return direction.auc_name(job, own, auc)

    def auc_within_periods(
        self, model: str, attribute: str, groups: Sequence[str], span: slice | None
    ) -> Floats:
        """Exact for one period. For several, only people of the same period are compared."""
        table = self._read("rankings", model=model, attribute=attribute)
        pairs = pooled_over(
            dense(table, ("concordant", "pairs"), day=self.starts, group=groups), span
        )
        return share(pairs[..., 0], pairs[..., 1])

    def _read(self, table: str, *, model: str, **where: str) -> pa.Table:
        """A query costs about the same for all models as for one."""
        rows = self._query(table, **where)
        return rows.filter(pc.equal(rows["model"], model)) if len(rows) else rows

    def _settled(self) -> date:
        models = [model for model in self.workspace.main_models if model in self.models]
        if not (self.workspace.config.outcomes and models):
            return self.last_due
        attributes = EVERYONE, *self.workspace.plain_attributes
        daily = [self.daily(model, name) for model in models for name in attributes]
        return settled_through(self.workspace.config, self.days, daily, self.last_due)

    def _grid(self, by: str) -> Grid:
        if by:
            models, attributes = self._segmentations[by]
            stored = Packed(
                self.workspace, by, self._query("segments", by=by), self.days, self.groups
            )
            return stored.grid(self.names, [m for m in models if m in self.models], attributes)

        def load(model: str, attribute: str) -> Counts:
            table = self._read("counts", model=model, attribute=attribute)
            return dense(table, day=self.days, group=self.groups[attribute])[:, None]

        return Grid("", {"": ""}, self.models, self.attributes, self.days, load)

    def _daily(self, model: str, attribute: str) -> Counts:
        grid = self.grid(self.by)
        own = grid.daily(model, attribute)[:, grid.labels.index(self.segment)]
        own = own if self._is_kept is None else own * self._is_kept
        return own.astype(np.result_type(own.dtype, np.int64), copy=False)

    def _by_period(self, model: str, attribute: str) -> Counts:
        """The store has added up the whole's, which spares reading most of its days."""
        if not self.by:
            return self._counts[attribute][[OBSERVED, *self.models].index(model)]
        edges = np.searchsorted(self.days, np.array([*self.starts, date.max], self.days.dtype))
        return by_periods(self.daily(model, attribute), edges)

    def _people(self, attribute: str) -> Counts:
        """A segment's are those of whichever model covers most."""
        models = self.models if self.by else [OBSERVED]
        return np.max([count(self.counts(model, attribute), cells.ALL) for model in models], axis=0)

    def _split(self, name: str, model: str, attribute: str) -> Split:
        table = self._read("splits", split=name, model=model, attribute=attribute)
        labels = in_order(set(pc.unique(table["label"]).to_pylist()))
        if attribute not in self.groups:
            self.groups[attribute] = in_order(set(pc.unique(table["group"]).to_pylist()))
        return Split(
            labels, dense(table, day=self.starts, group=self.groups[attribute], label=labels)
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
            on = self.ends if span is None else self.days_of(span) or self.as_of
            return self.measure_counts(metric, attribute, counts, on)
        if span == WHOLE and not self.part_of and len(self.score_references(model)) < 2:
            return measure_auc(self._whole_auc(model, attribute), counts, name)
        auc = self.auc_within_periods(model, attribute, self.groups[attribute], span)
        return measure_auc(auc, counts, name)

    def _whole_auc(self, model: str, attribute: str) -> Floats:
        groups = self.groups[attribute]
        table = self._read("sketches", model=model, attribute=attribute)

        def side(group: str, positive: bool) -> Points:
            rows = pc.and_(pc.equal(table["group"], group), pc.equal(table["positive"], positive))
            return np.frombuffer(b"".join(table["points"].filter(rows).to_pylist()), POINT)

        return np.array(
            [weighted_auc(positives=side(g, True), negatives=side(g, False)) for g in groups]
        )


def pooled_over(counts: Counts, span: slice | None) -> Counts:
    return counts if span is None else counts[span].sum(axis=0)


def _prefix(band: str) -> str:
    return band[: band.rfind("/") + 1]
