"""Trying the other models on the latest people of one in use, against all of its limits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.measure import count, tally
from fairwatch.counts.missing import depends_on_decision
from fairwatch.counts.outages import outages
from fairwatch.domain import cells
from fairwatch.domain.advice import Advice, Concern, Option, Shift
from fairwatch.domain.figures import Figure, Fraction
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, SELECTION, Rate
from fairwatch.domain.people import Ints, People, Scored
from fairwatch.domain.periods import DateRange
from fairwatch.domain.verdict import STANDINGS, Verdict, count_standings
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.in_force import held_to
from fairwatch.limits.judge import judge_people
from fairwatch.models.cautions import cautions_for
from fairwatch.models.handover import is_exportable
from fairwatch.models.kinds.within_limits import newest_rules
from fairwatch.models.model_set import ModelSet
from fairwatch.models.rules.scoring import rule_of
from fairwatch.models.whatif import as_reference

FEWEST = 100
"""With fewer people nothing is said of a model."""
LEAST_SHIFT = 0.01
MOST_CONCERNS = 50


class _Trial(NamedTuple):
    """The people whom both models score, on days without an outage of either."""

    people: People
    in_use: Ints
    result: Scored
    """The other model's."""

    @property
    def other(self) -> Ints:
        return self.result.decision


class Adviser:
    def __init__(
        self,
        history: History,
        models: ModelSet,
        versions: Sequence[Fitted],
        latest: People,
        judged: People,
    ) -> None:
        """`judged` holds the latest people whose outcomes are due."""
        self._history, self._workspace, self._models = history, history.workspace, models
        self._rules = newest_rules(versions)
        self._samples = [(people, models.on(people)) for people in (latest, judged)]

    def advice(self, model: str) -> Advice:
        source = self._workspace.timelines[model].on(self._history.as_of).source
        stage_of = self._workspace.stage_of
        alike = (name for name in self._history.current_models if stage_of(name) == stage_of(model))
        others = [name for name in alike if name not in (model, source)]
        options = filter(None, (self._option(model, other) for other in others))
        return Advice(model, tuple(sorted(options, key=_rank)))

    def _option(self, model: str, other: str) -> Option | None:
        latest, judged = self._trials(model, other)
        fewest = max(FEWEST, self._history.disclosure.min_size)
        if len(latest.people) < fewest:
            return None
        history, verdicts = self._history, self._verdicts(model, other, latest, judged)
        correct = METRICS[history.accuracy_name(model)].rates[0]
        selected, right = _both(SELECTION, latest), _both(correct, judged)
        is_uneven = depends_on_decision(tally(judged.in_use, judged.people.outcome))
        (unlike, reads_groups), lots = self._unlike(other, latest), latest.result.by_lot
        auc = history.measure(other, EVERYONE, history.auc_name(other, model), WHOLE).value[0]
        return Option(
            model=other,
            days=_days(latest.people),
            selected=selected,
            right=right if right[0].whole >= fewest and not is_uneven else None,
            expected=self._expected(model, other),
            standings=count_standings(verdicts),
            concerns=tuple(self._concerns(verdicts))[:MOST_CONCERNS],
            untested=tuple(
                sorted(
                    {v.metric for v in verdicts}
                    - {v.metric for v in verdicts if history.disclosure.shows(v)}
                )
            ),
            shifts=tuple(sorted(self._shifts(latest), key=lambda shift: shift.change)),
            unlike=unlike,
            reads_groups=reads_groups,
            is_doubtful=bool(cautions_for(np.nan, auc)),
            gives_up=_gives_up(selected) or bool(history.derived(outages, other)[-1]),
            unscored=self._unscored(model, other),
            judged_days=_days(judged.people) if len(judged.people) >= fewest else None,
            by_lot=Fraction(0 if lots is None else int(lots.sum()), len(latest.people)),
            is_exportable=is_exportable(self._workspace, other),
        )

    def _expected(self, model: str, other: str) -> float | None:
        """Only against the rule's own base."""
        source = self._workspace.timelines[model].on(self._history.as_of).source
        if other not in self._rules or self._rules[other].settings["base"] != source:
            return None
        rule = rule_of(self._rules[other].parameters)
        return rule.merit - rule.base_merit if rule.has_outcomes else None

    def _trials(self, model: str, other: str) -> Iterator[_Trial]:
        history = self._history
        is_out = history.derived(outages, model) | history.derived(outages, other)
        for people, scoring in self._samples:
            ours, theirs = scoring.score(model).decision, scoring.by_rule(other)
            rows = np.maximum(ours, theirs.decision) < cells.UNSCORED
            rows &= ~np.isin(people.day, history.days[is_out])
            yield _Trial(people[rows], ours[rows], theirs[rows])

    def _verdicts(self, model: str, other: str, latest: _Trial, judged: _Trial) -> list[Verdict]:
        """Limits that need outcomes are judged on the people who have them."""
        history, verdicts = self._history, []
        limits = held_to(self._workspace, model, (history.as_of, date.max))
        for needs_outcomes, trial in (
            (False, latest),
            (True, judged if len(judged.people) else latest),
        ):
            if own := [x for x in limits if METRICS[x.metric].needs_outcomes == needs_outcomes]:
                scored = Scored(trial.result.rank_by, trial.other)
                verdicts += judge_people(
                    self._workspace, history.names, trial.people, other, scored, own
                )
        return verdicts

    def _concerns(self, verdicts: Sequence[Verdict]) -> Iterator[Concern]:
        shows = self._history.disclosure.shows
        doubted = [v for v in verdicts if v.standing != "within" and v.may_be_named]
        for v in sorted(doubted, key=lambda v: (STANDINGS.index(v.standing), -v.errors_outside)):
            is_shown = shows(v) and np.isfinite(v.high)
            figure = Figure(v.value, v.low, v.high, v.smallest, v.is_bounded) if is_shown else None
            about = v.metric, v.attribute, v.group, v.by, v.segment
            is_past = bool(figure and is_outside(v.limit, figure))
            yield Concern(v.standing, v.grounds, *about, figure, is_past, v.instead)

    def _shifts(self, trial: _Trial) -> Iterator[Shift]:
        disclosure = self._history.disclosure
        for attribute in self._workspace.plain_attributes:
            groups = trial.people.groups[attribute]
            people = np.bincount(groups.codes, minlength=len(groups.labels))
            moved = np.bincount(groups.codes, trial.other - trial.in_use, len(groups.labels))
            for group in disclosure.largest(people, 10):
                size, change = int(people[group]), float(moved[group] / people[group])
                if abs(change) >= max(LEAST_SHIFT, disclosure.precision(size)):
                    name = self._history.names.group(attribute, groups.labels[group])
                    yield Shift(attribute, name, size, change)

    def _unlike(self, model: str, trial: _Trial) -> tuple[Fraction | None, bool | None]:
        workspace, twins = self._workspace, trial.people
        if (
            model not in self._models.rerunnable(twins)
            and not workspace.config.models[model].rests_on
        ):
            return None, None
        for name in workspace.plain_attributes:
            twins = as_reference(workspace, twins, workspace.attributes[name])
        assert twins.id_hash is not None
        same_lot, other_lot = (
            self._models.by_rule(people, model).decision == 1 - trial.other
            for people in (twins, replace(twins, id_hash=~twins.id_hash))
        )
        return Fraction(int(other_lot.sum()), len(twins)), bool(same_lot.any())

    def _unscored(self, model: str, other: str) -> Fraction:
        scoring = self._samples[0][1]
        theirs = scoring.by_rule(other).decision[scoring.score(model).decision < cells.UNSCORED]
        return Fraction(
            int((theirs == cells.UNSCORED).sum()), int((theirs <= cells.UNSCORED).sum())
        )


def _gives_up(selected: Sequence[Fraction]) -> bool:
    before, after = (share.part / share.whole for share in selected)
    is_like_now = abs(after - before) < min(before, 1 - before) / 2
    return bool(cautions_for(after, np.nan)) and not is_like_now


def _days(people: People) -> DateRange:
    return people.day.min().item(), people.day.max().item()


def _both(rate: Rate, trial: _Trial) -> tuple[Fraction, Fraction]:
    sides = (tally(decision, trial.people.outcome) for decision in (trial.in_use, trial.other))
    before, after = (Fraction(int(count(c, rate.hits)), int(count(c, rate.among))) for c in sides)
    return before, after


def _rank(option: Option) -> tuple[object, ...]:
    """Places are budgeted, so one that selects about as many comes before a more accurate one."""
    before, after = (share.part for share in option.selected)
    return (
        option.is_ruled_out,
        abs(after - before) > before / 4,
        option.is_doubtful,
        sum(concern.is_outside and not concern.by for concern in option.concerns),
        option.verdict != "within",
        not option.is_plain,
        -(option.accuracy or 0),
        sum(abs(shift.change) * shift.people for shift in option.shifts),
    )
