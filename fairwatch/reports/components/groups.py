"""The rows of the tables that go group by group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairwatch.counts.history import WHOLE
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count, notes_on
from fairwatch.counts.splits import REASON
from fairwatch.domain import cells
from fairwatch.domain.disclosure import SMALL
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.limits.bounds import is_beyond_chance, is_outside
from fairwatch.limits.in_force import in_force
from fairwatch.limits.scope import Comparison
from fairwatch.reports.numbers import Cell, heading, reference_cell
from fairwatch.reports.report import Report
from fairwatch.support.language import _

Row = Sequence[Cell | str]


class Performance(NamedTuple):
    groups: list[str]
    """After everyone."""
    rows: list[Row]


class GroupTables:
    def __init__(self, report: Report, *, marks_all: bool = False) -> None:
        """Only a record marks each value outside a limit. Other pages leave out those of chance."""
        self._marks_all = marks_all
        self._report, self._history, self._show = report, report.history, report.show
        self.omitted = report.omitted
        config = report.workspace.config
        usual = ["selection_rate", "spd", *(["eod_fpr", "eod_tpr"] if config.outcomes else ["di"])]
        self.metrics = list(dict.fromkeys(usual + [limit.metric for limit in config.limits]))
        if report.history.by:
            self.metrics = [name for name in self.metrics if METRICS[name].is_daily]

    def rows(self, model: str, attribute: str, span: slice | None) -> Iterator[Row]:
        """The group, its people and each of `metrics`. Without a span, each is of its present."""
        spans = [span or self._report.present(METRICS[name]) for name in self.metrics]
        people = count(self._history.counts(model, attribute, spans[0]), cells.SCORED)
        for group, name in self._report.shown_groups(attribute):
            pairs = zip(self.metrics, spans, strict=True)
            values = [self._cell(model, attribute, group, *pair) for pair in pairs]
            yield [name, self._show.people(people[group]), *values]

    def headings(self, span: slice | None) -> Iterator[Cell]:
        for metric in map(METRICS.__getitem__, self.metrics):
            cell, days = heading(metric), self._report.days_name(self._report.present(metric))
            yield cell if span else replace(cell, sub=f"{cell.sub}; {days}")

    def limited(self, model: str, attribute: str, span: slice | None) -> list[str]:
        """The metrics on which a limit was in force."""
        workspace, today = self._report.workspace, self._history.as_of
        days = (span and self._history.days_of(span)) or (today, today)
        limits = (each.limit for each in in_force(workspace, days) if each.model == model)
        names = (limit.metric for limit in limits if attribute in workspace.attributes_under(limit))
        return [name for name in dict.fromkeys(names) if name in self.metrics]

    def performance(self, model: str, span: slice) -> Performance:
        """A row for each metric; a column for everyone and for some of the first attribute."""
        columns = [
            (attribute, group)
            for attribute in list(self._report.workspace.attributes)[:1]
            for group, _name in self._report.shown_groups(attribute)[:4]
        ]
        own = {self._history.accuracy_name(model), self._history.auc_name(model)}
        wrong_way = {"accuracy", "accuracy_reversed", "auc", "auc_reversed"} - own
        rows: list[Row] = [
            [heading(metric)]
            + [self._cell(model, *column, name, span) for column in [(EVERYONE, 0), *columns]]
            for name, metric in METRICS.items()
            if metric.needs_outcomes and not metric.is_comparison and name not in wrong_way
        ]
        return Performance([self._history.group_name(*column) for column in columns], rows)

    def observed(self) -> Iterator[Row]:
        """The gaps in what really happened, whatever any model decided."""
        for attribute in self._report.workspace.plain_attributes:
            rates = self._history.measure(OBSERVED, attribute, "selection_rate", WHOLE)
            for group, name in self._report.shown_groups(attribute) if rates.n.any() else ():
                gap = self._history.measure(OBSERVED, attribute, "spd", WHOLE).at(group)
                yield [
                    f"{attribute}: {name}",
                    self._show.cell(METRICS["base_rate"], rates.at(group)),
                    self._show.cell(METRICS["spd"], gap) if group else reference_cell(),
                ]

    def missing(self) -> Iterator[Row]:
        """The group, its people, and the shares that are unscored and that lack an outcome."""
        history, show = self._history, self._show
        for attribute in history.workspace.plain_attributes:
            for group, name in self._report.shown_groups(attribute):
                everyone = history.counts(OBSERVED, attribute, WHOLE)[group]
                row: list[Cell | str] = [f"{attribute}: {name}", show.people(everyone.sum())]
                for model in self._report.main_models[:1]:
                    counts = history.counts(model, attribute, WHOLE)[group]
                    row.append(show.share(count(counts, cells.NOT_SCORED), counts.sum()))
                if due := count(everyone, cells.DUE):
                    row.append(show.share(due - count(everyone, cells.KNOWN), due))
                elif history.workspace.config.outcomes:
                    row.append(Cell("–", _("none due yet"), "muted"))
                yield row

    def unscored_reasons(self, model: str) -> list[Row]:
        reasons, counts = self._history.split(REASON, model)
        ranked = sorted(zip(counts.sum(axis=(0, 1, 3)), reasons, strict=True), reverse=True)
        return [[reason, self._show.people(n)] for n, reason in ranked if reason]

    @staticmethod
    def _would_tell_of_all(metric: Metric, sides: Counts) -> bool:
        """A reason such as "nobody was selected" is a share of 0%, of a side that may be small."""
        people = count(sides, cells.KNOWN if metric.needs_outcomes else cells.SCORED)
        people = people if metric.is_comparison else people[:1]
        return bool(people.all() and people.min() < SMALL)

    def _cell(self, model: str, attribute: str, group: int, name: str, span: slice) -> Cell:
        """A value outside a limit says so in words as well as in colour."""
        history, metric = self._history, METRICS[name]
        if metric.has_reference and group == 0:
            return reference_cell()
        counts, every = (
            history.counts(model, attribute, span),
            history.measure(model, attribute, name, span),
        )
        found, why = every.at(group), ""
        if np.isnan(found.value) and not self._would_tell_of_all(metric, counts[[group, 0]]):
            why = notes_on(metric, every, counts)[group]
        cell = self._show.cell(metric, found, why)
        if history.cuts_a_period and not metric.is_daily:
            return replace(cell, sub=_("%(interval)s, of whole periods only", interval=cell.sub))
        limit = self._report.limit_on(
            name, Comparison(model, attribute, group), history.days_of(span)
        )
        if not limit or cell.tone or not is_outside(limit, found):
            return cell
        chance = limit.false_alarms / max(len(counts) - 1, 1)
        if self._marks_all or is_beyond_chance(metric, limit, found, counts[[group, 0]], chance):
            sub = _("%(interval)s, outside the limit", interval=cell.sub)
            return replace(cell, sub=sub, tone="watch")
        return cell
