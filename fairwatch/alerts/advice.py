"""Trying the other models on the latest people of one in use, against all of its limits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairwatch.alerts.places import figure_of
from fairwatch.alerts.scope import covered, is_inside, is_outside, outside
from fairwatch.config.schema import Limit
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count, tally
from fairwatch.counts.missing import depends_on_decision
from fairwatch.domain import cells
from fairwatch.domain.advice import Advice, Crossing, Option, Shift
from fairwatch.domain.figures import Fraction
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import ACCURACY, METRICS, SELECTION, Rate
from fairwatch.domain.people import Ints, People
from fairwatch.domain.periods import DateRange
from fairwatch.models.cautions import cautions_for
from fairwatch.models.kinds.within_limits import newest_rules
from fairwatch.models.model_set import ModelSet
from fairwatch.models.rules.demands import failing_segments, limits_of
from fairwatch.models.rules.scoring import rule_of
from fairwatch.models.whatif import as_reference

FEWEST = 100
"""With fewer people nothing is said of a model."""
LEAST_SHIFT = 0.01


class _Trial(NamedTuple):
    """The people whom both models score."""

    people: People
    in_use: Ints
    other: Ints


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
        self._samples = [(people, models.score(people)) for people in (latest, judged)]

    def advice(self, model: str) -> Advice:
        source = self._workspace.timelines[model].on(self._history.as_of).source
        others = [name for name in self._history.current_models if name not in (model, source)]
        options = filter(None, (self._option(model, other) for other in others))
        return Advice(model, tuple(sorted(options, key=_rank)))

    def _option(self, model: str, other: str) -> Option | None:
        latest, judged = self._trials(model, other)
        fewest = max(FEWEST, self._history.disclosure.min_size)
        if len(latest.people) < fewest:
            return None
        crossings, failing_in, untested = list[Crossing](), list[str](), list[str]()
        for limit in limits_of(self._workspace, [model]):
            metric = METRICS[limit.metric]
            trial = judged if metric.needs_outcomes else latest
            found = list(self._judged(limit, trial)) if metric.is_daily else []
            if not found or len(trial.people) < fewest:
                untested.append(limit.metric)
                continue
            crossings += filter(None, found)
            failing = failing_segments(self._workspace, [limit], trial.people, trial.other)
            failing_in += [by for by, segments in failing.items() if segments]
        selected, right = _both(SELECTION, latest), _both(ACCURACY, judged)
        is_uneven = depends_on_decision(tally(judged.in_use, judged.people.outcome))
        unlike, reads_groups = self._unlike(other, latest)
        auc = self._history.measure(other, EVERYONE, "auc", WHOLE).value[0]
        return Option(
            model=other,
            days=_days(latest.people),
            selected=selected,
            right=right if right[0].whole >= fewest and not is_uneven else None,
            expected=self._expected(model, other),
            crossings=tuple(sorted(crossings, key=lambda crossing: crossing.may_be_chance)),
            failing_in=tuple(dict.fromkeys(failing_in)),
            untested=tuple(dict.fromkeys(untested)),
            shifts=tuple(sorted(self._shifts(latest), key=lambda shift: shift.change)),
            unlike=unlike,
            reads_groups=reads_groups,
            is_doubtful=bool(cautions_for(np.nan, auc)),
            gives_up=_gives_up(selected),
            unscored=self._unscored(model, other),
            judged_days=_days(judged.people) if len(judged.people) >= fewest else None,
        )

    def _expected(self, model: str, other: str) -> float | None:
        """Only against the rule's own base."""
        source = self._workspace.timelines[model].on(self._history.as_of).source
        if other not in self._rules or self._rules[other].settings["base"] != source:
            return None
        rule = rule_of(self._rules[other].parameters)
        return rule.merit - rule.base_merit if rule.has_outcomes else None

    def _trials(self, model: str, other: str) -> Iterator[_Trial]:
        for people, scored in self._samples:
            ours, theirs = scored[model].decision, scored[other].decision
            rows = np.maximum(ours, theirs) < cells.UNSCORED
            yield _Trial(people[rows], ours[rows], theirs[rows])

    def _judged(self, limit: Limit, trial: _Trial) -> Iterator[Crossing | None]:
        """One for each comparison that has a value to show: None if that is inside."""
        history, metric = self._history, METRICS[limit.metric]
        pairs = dict.fromkeys(about[1:] for about in covered(history, limit))
        measured = {
            name: history.measure_counts(
                metric, name, self._counts(trial.people, trial.other, name)
            )
            for name in {attribute for attribute, _group in pairs}
        }
        for attribute, group in pairs:
            found = measured[attribute].at(group)
            if not history.disclosure.shows(found):
                continue
            if is_outside(limit, found):
                halfway = ((end + found.value) / 2 for end in (found.low, found.high))
                name, is_clear = history.group_name(attribute, group), outside(limit, *halfway)
                yield Crossing(metric.name, attribute, name, figure_of(found), not is_clear)
            elif not found.is_bounded or is_inside(limit, found):
                yield None

    def _counts(self, people: People, decision: Ints, attribute: str) -> Counts:
        """[group, cell], with the history's groups."""
        if attribute == EVERYONE:
            return tally(decision, people.outcome)[None]
        own, groups = people.groups[attribute], self._history.groups[attribute]
        found = tally(decision, people.outcome, (own.codes, len(own.labels)))
        by_label = dict(zip(own.labels, found, strict=True))
        return np.array([by_label.get(label, np.zeros(len(cells.ALL), int)) for label in groups])

    def _shifts(self, trial: _Trial) -> Iterator[Shift]:
        for attribute in self._workspace.plain_attributes:
            before, after = (self._counts(trial.people, side, attribute) for side in trial[1:])
            people, moved = before.sum(axis=1), count(after - before, cells.CHOSEN)
            for group in self._history.disclosure.largest(people, 10):
                name, size = self._history.group_name(attribute, group), int(people[group])
                change = float(moved[group] / size)
                if abs(change) >= max(LEAST_SHIFT, self._history.disclosure.precision(size)):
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
            self._models.score(people, [model])[model].decision == 1 - trial.other
            for people in (twins, replace(twins, id_hash=~twins.id_hash))
        )
        return Fraction(int(other_lot.sum()), len(twins)), bool(same_lot.any())

    def _unscored(self, model: str, other: str) -> Fraction:
        scored = self._samples[0][1]
        theirs = scored[other].decision[scored[model].decision < cells.UNSCORED]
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
    sides = (tally(decision, trial.people.outcome) for decision in trial[1:])
    before, after = (Fraction(int(count(c, rate.hits)), int(count(c, rate.among))) for c in sides)
    return before, after


def _rank(option: Option) -> tuple[object, ...]:
    """Places are budgeted, so one that selects about as many comes before a more accurate one."""
    before, after = (share.part for share in option.selected)
    accuracy = option.right[1].part / option.right[1].whole if option.right else 0
    return (
        option.is_ruled_out,
        abs(after - before) > before / 4,
        option.is_doubtful,
        len(option.crossings) + len(option.failing_in),
        len(option.untested),
        -accuracy,
        sum(abs(shift.change) * shift.people for shift in option.shifts),
    )
