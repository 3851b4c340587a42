"""The study, repeated on this data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairwatch.analysis.audit.study import GAPS, PERFORMANCE, Study, Trial
from fairwatch.config import Workspace
from fairwatch.counts.direction import accuracy_name, auc_name
from fairwatch.counts.measure import Measured
from fairwatch.counts.names import Names
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.metrics import METRICS, OBSERVED_METRICS
from fairwatch.domain.people import Floats
from fairwatch.models.cautions import cautions_for
from fairwatch.models.kinds.reweighing import Reweighing
from fairwatch.reports.components.groups import Row
from fairwatch.reports.numbers import Cell, Numbers, axis_text
from fairwatch.reports.svg import Chart, Plot, Series, bar, line_chart, nice_ticks
from fairwatch.support.language import _, number

Pair = tuple[str, str]
"""An attribute and a group."""


def values(workspace: Workspace, names: Names, study: Study) -> dict[str, Any]:
    in_use = study.splits[0].get(workspace.main_models[0], study.splits[0][OBSERVED])
    accuracy = accuracy_name(in_use.everyone)
    return {
        "study": study,
        "accuracy": accuracy,
        "names": names,
        "audit": AuditFigures(workspace, study),
        "weights": [Reweighing.tables(f)[-1] for f in study.fitted if "weights" in f.parameters],
        "OBSERVED": OBSERVED,
        "PERFORMANCE": [accuracy if name == "accuracy" else name for name in PERFORMANCE],
        "GAPS": list(GAPS),
    }


def _measure(trial: Trial, name: str, pair: Pair | None) -> Measured:
    return trial.measure(
        auc_name(trial.everyone, trial.everyone, trial.auc) if name == "auc" else name, pair
    )


class AuditFigures:
    def __init__(self, workspace: Workspace, study: Study) -> None:
        self._models, self._study = workspace.config.models, study
        self._show = Numbers(study.disclosure, workspace.config.limits)

    def cells(
        self,
        trial: Trial,
        names: Sequence[str],
        pair: Pair | None = None,
        *,
        observed: bool = False,
    ) -> Iterator[Cell]:
        for name in names:
            if observed and name not in OBSERVED_METRICS:
                yield Cell("–", tone="muted")
            else:
                why = _("no scores") if name == "auc" else ""
                yield self._show.cell(METRICS[name], _measure(trial, name, pair), why)

    def over_splits(self, names: Sequence[str], pair: Pair | None) -> list[Row]:
        """Each model's median of each metric, with its lowest and highest."""
        models = [model for model in self._study.splits[0] if model != OBSERVED]
        columns = [self._spread(name, pair) for name in names]
        return [[model, *(column[model] for column in columns)] for model in models]

    def _spread(self, name: str, pair: Pair | None) -> dict[str, Cell]:
        metric, splits, show = METRICS[name], self._study.splits, self._show
        found = {
            model: self._values([split.get(model) for split in splits], name, pair)
            for model in splits[0]
            if model != OBSERVED
        }
        every = [0, *np.concat([[], *found.values()])]
        extent, cells = (np.nanmin(every), np.nanmax(every)), {}
        for model, results in found.items():
            if np.isnan(results).all():
                cells[model] = Cell(_("no value"), tone="muted")
                continue
            low, median, high = np.nanquantile(results, [0, 0.5, 1])
            cells[model] = Cell(
                show.value(metric, median, unit=False),
                show.interval(metric, low, high),
                picture=bar(median, extent, (low, high)) if metric.is_comparison else None,
            )
        return cells

    def cautions(self, fitted: Fitted) -> Sequence[Caution]:
        trials = [self._study.splits[0][fitted.name]]
        rate, auc = (self._values(trials, name, None)[0] for name in ("selection_rate", "auc"))
        return fitted.cautions or cautions_for(rate, auc)

    def by_threshold(
        self, model: str, lines: Mapping[str, tuple[str, Sequence[Trial | None]]], pair: Pair | None
    ) -> Chart | None:
        """`lines` holds a metric's name and the trials, by the line's name."""
        series = [
            Series(self._values(trials, name, pair), style=f"s{i}")
            for i, (name, trials) in enumerate(lines.values())
        ]
        if all(np.isnan(line.y).all() for line in series):
            return None
        x, (name, _trials) = self._study.sweeps[model].thresholds, next(iter(lines.values()))
        ticks = [(t, number(t)) for t in nice_ticks(x[0], x[-1]) if x[0] <= t <= x[-1]]
        threshold = getattr(self._models[model], "threshold", 0.0)
        marks = [(threshold, number(threshold))]
        plot = Plot(x, ticks, series, axis_text(METRICS[name]), baseline=0, marks=marks)
        return Chart(line_chart(plot), [(f"s{i}", label) for i, label in enumerate(lines)])

    def _values(self, trials: Sequence[Trial | None], name: str, pair: Pair | None) -> Floats:
        disclosure = self._study.disclosure
        found = [
            t and _measure(t, name, pair if METRICS[name].is_comparison else None) for t in trials
        ]
        return np.array(
            [
                self._show.rounded(METRICS[name], m)[0] if m and disclosure.shows(m) else np.nan
                for m in found
            ]
        )
