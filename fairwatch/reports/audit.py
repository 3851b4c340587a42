"""The audit's one page."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from fairwatch.analysis.audit.study import Study, Sweep, Trial
from fairwatch.analysis.counts.measure import count
from fairwatch.analysis.counts.names import Names
from fairwatch.config import Workspace
from fairwatch.domain import cells
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.metrics import METRICS, OBSERVED_METRICS
from fairwatch.models import describe, empty_victories
from fairwatch.reports.charts import Plot, Series, bar, line_chart, nice_ticks
from fairwatch.reports.documents import table_grid
from fairwatch.reports.figures import Figures, heading
from fairwatch.reports.parts import Cell, Figure, Grid
from fairwatch.reports.rendering import Pages
from fairwatch.reports.trends import axis_text

PERFORMANCE = ("selection_rate", "accuracy", "precision", "recall", "fpr", "f1", "auc")
GAPS = ("spd", "dis", "eod_tpr", "eod_fpr", "aod")

Pair = tuple[str, str]


def write_audit(workspace: Workspace, as_of: date, names: Names, study: Study) -> Path:
    page = _AuditPage(workspace, names, study)
    first = study.splits[0]
    among = " and ".join(f"{column} = {value}" for column, value in study.filters.items())
    return Pages(workspace, as_of, page.figures).write(
        "audit.html",
        "audit.html",
        {
            "study": study,
            "performance": page.performance("Performance", first),
            "filtered": page.performance(f"Performance among people with {among}", study.filtered),
            "gaps": [page.gaps(pair) for pair in study.pairs],
            "spread": page.spread(),
            "cautions": list(page.cautions()),
            "weights": list(page.weights()),
            "curves": [
                page.by_threshold(model, sweep, {"precision": sweep.before, "recall": sweep.before})
                for model, sweep in study.sweeps.items()
            ],
            "equalized": dict(page.equalized()),
        },
    )


class _AuditPage:
    def __init__(self, workspace: Workspace, names: Names, study: Study) -> None:
        self._workspace, self._names, self._study = workspace, names, study
        self._first_pair = next(iter(study.pairs), None)
        self.figures = Figures(workspace.config.min_group_size, rounded=study.has_small_groups)

    def performance(self, caption: str, trials: dict[str, Trial]) -> Grid:
        rows = [
            [model, self.figures.people(count(trial.everyone, cells.SCORED))]
            + [self._cell(trial, name) for name in PERFORMANCE]
            for model, trial in trials.items()
            if model != OBSERVED
        ]
        return Grid(caption, ["Model", "People", *(heading(METRICS[n]) for n in PERFORMANCE)], rows)

    def gaps(self, pair: Pair) -> Grid:
        rows = [
            [Cell(model, "the true outcomes" * (model == OBSERVED))]
            + [
                self._cell(trial, name, pair)
                if model != OBSERVED or name in OBSERVED_METRICS
                else Cell("–", tone="muted")
                for name in GAPS
            ]
            for model, trial in self._study.splits[0].items()
        ]
        return Grid(self._title(pair), ["Model", *(heading(METRICS[n]) for n in GAPS)], rows)

    def spread(self) -> Grid | None:
        splits = self._study.splits
        if len(splits) < 2:
            return None
        asked: list[tuple[str, Pair | None]] = [("accuracy", None), ("auc", None)]
        asked += [(name, self._first_pair) for name in ("spd", "eod_fpr") if self._first_pair]
        models = [model for model in splits[0] if model != OBSERVED]
        columns = []
        for name, pair in asked:
            values = {m: self._values([s.get(m) for s in splits], name, pair) for m in models}
            known = {model: own[~np.isnan(own)] for model, own in values.items()}
            every = np.concat([[0], *known.values()])
            columns.append(
                [
                    Cell(
                        self.figures.value(METRICS[name], np.median(own), unit=False),
                        self.figures.interval(METRICS[name], own.min(), own.max()),
                        picture=pair
                        and bar(np.median(own), (every.min(), every.max()), (own.min(), own.max())),
                    )
                    if len(own)
                    else Cell("no value", tone="muted")
                    for own in known.values()
                ]
            )
        return Grid(
            f"The median, and the lowest and highest, of {len(splits)} splits",
            ["Model", *(heading(METRICS[name]) for name, _ in asked)],
            list(zip(models, *columns, strict=True)),
            f"The gaps are for {self._title(self._first_pair)}." if self._first_pair else "",
        )

    def cautions(self) -> Iterator[tuple[str, str]]:
        for fitted in self._study.fitted:
            trial = self._study.splits[0][fitted.name]
            rate, auc = (self._values([trial], name)[0] for name in ("selection_rate", "auc"))
            yield fitted.name, " ".join(fitted.warnings or empty_victories(rate, auc))

    def weights(self) -> Iterator[Grid]:
        for fitted in self._study.fitted:
            if fitted.kind == "reweighing":
                yield table_grid(
                    describe(self._workspace, fitted.name, fitted).tables[-1], self.figures
                )

    def equalized(self) -> Iterator[tuple[str, list[Figure | None]]]:
        for base, sweep in self._study.sweeps.items():
            for model, after in sweep.after.items():
                protect = getattr(self._workspace.config.models[model], "protect", None)
                pair = next((pair for pair in self._study.pairs if pair[0] == protect), None)
                lines: dict[str, Sequence[Trial | None]] = {
                    "before": sweep.before,
                    "after equalized odds": after,
                }
                names = ["f1", *(GAPS[:4] if pair else ())]
                title = f"{base}, and {model} on top" + (f". {self._title(pair)}" if pair else "")
                yield title, [self.by_threshold(base, sweep, lines, name, pair) for name in names]

    def by_threshold(
        self,
        model: str,
        sweep: Sweep,
        lines: dict[str, Sequence[Trial | None]],
        name: str = "",
        pair: Pair | None = None,
    ) -> Figure | None:
        """Lines of one metric or, without `name`, one line for each metric that `lines` names."""
        metric = METRICS[name or next(iter(lines))]
        series = [
            Series(
                self._values(trials, name or label, pair if metric.is_comparison else None),
                style=f"s{i}",
            )
            for i, (label, trials) in enumerate(lines.items())
        ]
        if all(np.isnan(own.y).all() for own in series):
            return None
        x = sweep.thresholds
        ticks = [(t, f"{t:g}") for t in nice_ticks(x[0], x[-1]) if x[0] <= t <= x[-1]]
        own = getattr(self._workspace.config.models[model], "threshold", 0.0)
        title, sub = (
            (heading(metric).text, heading(metric).sub) if name else (model, "Precision and recall")
        )
        sub += ", by threshold"
        plot = Plot(
            f"{title}. {sub}",
            x,
            ticks,
            series,
            axis_text(metric),
            baseline=0,
            marks=[(own, f"{own:g}")],
        )
        return Figure(title, sub, line_chart(plot), [(f"s{i}", n) for i, n in enumerate(lines)])

    def _values(
        self, trials: Sequence[Trial | None], name: str, pair: Pair | None = None
    ) -> np.ndarray:
        found = [trial and trial.measure(name, pair) for trial in trials]
        return np.array(
            [own.value if own and self.figures.is_shown(own) else np.nan for own in found]
        )

    def _cell(self, trial: Trial, name: str, pair: Pair | None = None) -> Cell:
        return self.figures.cell(
            METRICS[name], trial.measure(name, pair), "no scores" * (name == "auc")
        )

    def _title(self, pair: Pair) -> str:
        group, reference = (
            self._names.group(pair[0], own) for own in (pair[1], self._study.pairs[pair])
        )
        return f"{pair[0]}: {group} against {reference}"
