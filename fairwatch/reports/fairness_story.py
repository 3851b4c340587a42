"""A fairness alert in plain words."""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.fairness import outside
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import Measured, count, measure
from fairwatch.analysis.counts.outlook import outlook
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import FPR, METRICS, RECALL
from fairwatch.domain.periods import DAY, day_name, first_day, period_name
from fairwatch.models import empty_victories
from fairwatch.reports.figures import Figures, limit_text, pick
from fairwatch.reports.wording import listed, sentence, wording

Fact = tuple[str, str]


class FairnessStory:
    def __init__(self, history: History, figures: Figures, alert: Alert) -> None:
        self._history, self._figures, self._alert = history, figures, alert
        self._metric = METRICS[alert.metric]
        groups = history.groups[alert.attribute]
        self._index = groups.index(alert.group)
        self._group, self._reference = (
            f"“{history.names.group(alert.attribute, label)}”" for label in (alert.group, groups[0])
        )
        self._who = (
            "everyone" if alert.attribute == EVERYONE else f"{alert.attribute} {self._group}"
        )
        ends = np.array([alert.first, alert.last + DAY], history.days.dtype)
        self._days = np.arange(*np.searchsorted(history.days, ends))
        self._found = self._measure(alert.model)
        self._is_large_enough = self._found.smallest >= figures.min_size

    def headline(self) -> str:
        alert, metric, value = self._alert, self._metric, self._found.value
        start = "Estimate: " * alert.estimated
        against = f" against {self._reference}" * metric.is_comparison
        if metric.form == "ratio" and np.isnan(value) and self._is_large_enough:
            return f"{alert.model} selected some of {self._who}, and nobody of {self._reference}"
        if not self._figures.is_shown(self._found):
            return f"{start}{metric.title} of {alert.model} for {self._who}{against} left its limit"
        if metric.form == "difference" and metric.compares_selection:
            among = f", among {metric.rates[0].who}" * metric.needs_outcomes
            size = self._figures.points(abs(value), self._found.smallest).lstrip("+")
            gap = f"{size} points {'more' if value > 0 else 'less'} often"
            return f"{start}{alert.model} selected {self._who} {gap} than {self._reference}{among}"
        shown = self._figures.figure(metric, self._found)
        return f"{start}{metric.title} of {alert.model} for {self._who}{against} was {shown}"

    def facts(self) -> Iterator[Fact]:
        alert, metric = self._alert, self._metric
        compared = f", compared with {self._reference}" * metric.is_comparison
        yield "Who", f"{sentence(self._who)}{compared}, under the model {alert.model}."
        yield "How much", " ".join(self._how_much())
        if people := self._people():
            yield "How many people", people
        yield "Since when", self._since_when()
        yield "How sure", self._how_sure()
        yield "What it means", self._meaning()
        if (alert.breached or not alert.resolved) and (others := self._other_models()):
            yield "Other models", others

    def _sides(self, model: str) -> Counts:
        daily = self._history.daily(model, self._alert.attribute)
        return daily[self._days[:, None], [self._index, 0]].sum(axis=0)

    def _measure(self, model: str) -> Measured:
        alert, history, metric = self._alert, self._history, self._metric
        span = history.span(alert.first, alert.last)
        if alert.estimated:
            found = outlook(history, model, alert.attribute).as_first_seen(metric.name, self._index)
            return pick(found, span.stop - 1)
        if metric.form in ("auc", "stratified"):
            return pick(history.measure(model, alert.attribute, metric.name, span), self._index)
        return measure(metric, *self._sides(model)[: 1 + metric.is_comparison])

    def _how_much(self) -> Iterator[str]:
        metric, figures, shown = self._metric, self._figures, self._figures.is_shown(self._found)
        if self._is_large_enough and metric.has_evidence and not self._alert.estimated:
            sides = self._sides(self._alert.model)
            for rate in metric.rates:
                among = count(sides, rate.among)
                own, other = map(figures.percent, count(sides, rate.hits) / among, among)
                yield f"Of {rate.who}, {own} in {self._group} {rate.what},"
                yield f"and {other} in {self._reference}."
        value = figures.figure(metric, self._found) if shown else "no value to show"
        yield f"{metric.title} ({metric.name}: {metric.meaning}): {value}."
        yield f"The limit is {limit_text(metric, self._alert)}."

    def _people(self) -> str:
        if not self._metric.has_evidence or self._alert.estimated or not self._is_large_enough:
            return ""
        sides, parts = self._sides(self._alert.model), []
        for rate in self._metric.rates:
            hits, among = count(sides, rate.hits), count(sides, rate.among)
            excess = hits[0] - among[0] * hits[1] / among[1]
            few = abs(excess) < self._figures.min_size
            parts.append(
                f"Of {self._figures.people(among[0])} {rate.who} in {self._group}, "
                f"{'a handful' if few else self._figures.people(abs(excess), roughly=True)} "
                f"{'more' if excess > 0 else 'fewer'} {rate.what} "
                f"than at the rate of {self._reference}."
            )
        return " ".join(parts)

    def _since_when(self) -> str:
        alert, history = self._alert, self._history
        since = f"Since {day_name(alert.first)}."
        if alert.estimated:
            latest = period_name(first_day(alert.last, history.period), history.period)
            return f"{since} This estimate is for {latest}."
        last = history.days[self._days[-1]].item() if len(self._days) else alert.last
        text = f"{since} These figures are for registrations from then to {day_name(last)}."
        if self._metric.needs_outcomes and alert.opened > last:
            text += " Their outcomes became due later, which is why the alert is dated later."
        return text

    def _how_sure(self) -> str:
        alert, found = self._alert, self._found
        if alert.estimated:
            return (
                "This is an estimate for people whose outcomes were not yet due. It assumes that a "
                "score means what it meant for earlier cohorts, and it never becomes a breach."
            )
        interval = ""
        if self._figures.is_shown(found):
            ends = self._figures.interval(self._metric, found.low, found.high, found.smallest)
            interval = f" The 95% interval is {ends}."
        if alert.breached:
            chance = max(
                limit.false_alarms
                for limit in self._history.workspace.config.limits
                if (limit.metric, limit.low, limit.high) == (alert.metric, alert.low, alert.high)
            )
            return (
                "The evidence, gathered day by day, shows that the true gap was outside the limit. "
                f"If it had kept within, this limit would raise such an alarm in at most "
                f"{chance * 100:g}% of years.{interval}"
            )
        if not self._metric.has_evidence:
            return f"A period's value was outside the limit. This metric is watch-only.{interval}"
        return (
            "Not yet sure. A period's value was outside the limit, which chance alone can do. It "
            f"becomes a breach if the evidence mounts.{interval}"
        )

    def _meaning(self) -> str:
        words, rates = wording(self._history.workspace), self._metric.rates
        text = f"Being selected means {words.selected}."
        if self._metric.needs_outcomes:
            text += f" A positive outcome means {words.outcome}."
            if rates != (RECALL,):
                text += f" A false positive is {words.false_positive}."
            if rates != (FPR,):
                text += f" A false negative is {words.false_negative}."
        return text

    def _other_models(self) -> str:
        alert, inside, compared = self._alert, [], False
        for model in () if alert.estimated else self._history.models:
            if model == alert.model or not self._figures.is_shown(found := self._measure(model)):
                continue
            compared = True
            if not outside(alert, found.value, found.value):
                span = self._history.span(alert.first, alert.last)
                rate, auc = (
                    float(self._history.measure(model, EVERYONE, name, span).value[0])
                    for name in ("selection_rate", "auc")
                )
                empty = ", though it hardly tells people apart" * bool(empty_victories(rate, auc))
                inside.append(f"{model} ({self._figures.figure(self._metric, found)}{empty})")
        if inside:
            return (
                f"For this group and these days, {listed(inside)} would have stayed within the "
                "limit. The report's Models page shows what they do to other groups."
            )
        return "No other configured model would have stayed within the limit." * compared
