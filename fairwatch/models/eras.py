"""The calendar, divided into stretches in which no model's settings or version change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.config.schema import Decisions
from fairwatch.config.timeline import Phase
from fairwatch.config.workspace import Workspace
from fairwatch.domain.cells import SELECTED, UNCOVERED, UNSCORED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import fold
from fairwatch.domain.ledger import FormerSpellings
from fairwatch.domain.people import Bools, Scored, among_days
from fairwatch.domain.periods import DAY, DateRange, holds, ranges_from
from fairwatch.domain.rule import Rule
from fairwatch.models.observed import DecisionReader
from fairwatch.models.reading import AsSpelledThen
from fairwatch.models.scorer import ScoreCache, Scorer, assembled, undecided
from fairwatch.models.versions import Version, usable_versions
from fairwatch.support.digest import digest


@dataclass(frozen=True)
class Reading:
    """What the store knows of how each day's rows are to be read."""

    spellings: Sequence[FormerSpellings] = ()
    undelivered: Mapping[Decisions, Sequence[DateRange]] = field(default_factory=dict)
    """For each column of issued decisions, the days that lack it."""


class Era:
    def __init__(
        self, workspace: Workspace, stored: Sequence[Fitted], reading: Reading, days: DateRange
    ) -> None:
        self._workspace, self._reading, self.days = workspace, reading, days
        self.phases = {
            name: timeline.on(days[0])
            for name, timeline in workspace.timelines.items()
            if holds([timeline.days], days[0])
        }
        self.versions = self._versions(stored)
        """For each model that covers these days. None if the one that it uses cannot score them."""
        self.issued_in = {name: workspace.issued_in(name, days[0]) for name in self.versions}
        self._scorers: dict[str, Scorer] = {}
        self._applied = {
            each
            for name, version in self.versions.items()
            if version and _rests_on_column(version, self.issued_in[name])
            for each in (name, version.name)
        }
        """Those whose rule starts from a column that now holds the rule's own results."""
        self.issued_in |= dict.fromkeys(self._applied)
        sources = *self.issued_in.values(), workspace.config.caseworkers.decided_in
        self._columns = {each: DecisionReader(workspace, each) for each in sources if each}

    def score(self, cache: ScoreCache, name: str) -> Scored:
        """The decisions that limits judge: the issued ones, where they were delivered."""
        by_rule, issued = self.by_rule(cache, name), self.issued(cache, name)
        if not issued:
            return by_rule
        observed = replace(by_rule, decision=issued.decision, reason=issued.reason)
        # Where there is no decision of either kind, the rule knows why.
        is_undecided = (issued.decision == UNSCORED) & (by_rule.decision == UNSCORED)
        if not len(rows := np.flatnonzero(is_undecided | ~self.is_observed(cache, name))):
            return observed
        return assembled(len(cache.people), [(slice(None), observed), (rows, by_rule[rows])])

    def is_observed(self, cache: ScoreCache, name: str) -> Bools:
        """Whose decision is read from a column, or is missing there."""
        if issued := self.issued(cache, name):
            is_delivered = ~among_days(cache.people.day, self.undelivered(name))
            return is_delivered | (issued.decision < UNSCORED)
        is_read = self._workspace.is_caseworkers(name) or (
            name in self.versions and self.rule(name).is_observed
        )
        return np.full(len(cache.people), is_read)

    def by_rule(self, cache: ScoreCache, name: str) -> Scored:
        size, final = len(cache.people), self._workspace.config.caseworkers.decided_in
        if final and self._workspace.is_caseworkers(name):
            scored = cache.scored(self._columns[final])
        elif scorer := self.scorer(name):
            scored = cache.scored(scorer)
        elif name in self.versions:
            scored = undecided(size, UNSCORED, self.why_unscored(name))
        else:
            return undecided(size, UNCOVERED)
        return _only(self.reached(cache, name), scored)

    def issued(self, cache: ScoreCache, name: str) -> Scored | None:
        if not (source := self.issued_in.get(name)):
            return None
        return _only(self.reached(cache, name), cache.scored(self._columns[source]))

    def reached(self, cache: ScoreCache, name: str) -> Bools | None:
        """Who came as far as this model's stage. None is everybody."""
        workspace = self._workspace
        if workspace.is_caseworkers(name):
            overseen = workspace.overseen_models
            return self.reached(cache, overseen[0]) if overseen else None
        earlier = workspace.stage_of(name, self.days[0])
        return self.score(cache, earlier).decision == SELECTED if earlier else None

    def undelivered(self, name: str) -> list[DateRange]:
        """The days on which the rule's decisions stand in for issued ones.

        Where the column has stopped since the model's last change, the decisions are missing.
        """
        source, since = self.issued_in.get(name), self.phases[name].days[0]
        gaps = self._reading.undelivered.get(source, ()) if source else ()
        return [(first, last) for first, last in gaps if last < date.max or first <= since]

    def scorer(self, name: str) -> Scorer | None:
        if name not in self._scorers and (version := self.versions.get(name)):
            self._scorers[name] = self._scorer(name, version)
        return self._scorers.get(name)

    def why_unscored(self, name: str) -> str:
        return f"{self.phases[name].source} has no trained version for that day"

    def rule(self, name: str) -> Rule:
        phase, version, changes = self.phases[name], self.versions[name], self.changes(name)
        rule = Rule(
            first=self.days[0],
            last=self.days[1],
            source=phase.source,
            reason=next((each.reason for each in changes if each.reason), ""),
            confirmed_by=next((each.confirmed_by for each in changes if each.confirmed_by), ""),
        )
        if not version:
            return rule
        settings, earlier = version.settings, self._workspace.stage_of(name, self.days[0])
        stage = [earlier, self.rule(earlier).decisions] if earlier in self.versions else [earlier]
        reads_decisions = bool(settings.decided_in) and phase.source == name
        return structs.replace(
            rule,
            kind=settings.kind,
            threshold=version.threshold,
            selects_below=settings.selects_below,
            version=version.number,
            origin=getattr(settings, "column", getattr(settings, "file", "")),
            decisions=digest(version.shaped_by, stage),
            scores=version.scores,
            is_observed=reads_decisions or name in self._applied,
        )

    def changes(self, name: str) -> list[Phase]:
        """Those that begin these days: the model's own, and that of the model which it uses."""
        phases = (self.phases.get(each) for each in (name, self.phases[name].source))
        return [phase for phase in phases if phase and phase.days[0] == self.days[0]]

    def _versions(self, stored: Sequence[Fitted]) -> dict[str, Version | None]:
        day = self.days[0]
        begun = {
            name: next(
                (v for v in reversed(versions) if v.first_day <= day and v.suits_its_base), None
            )
            for name, versions in usable_versions(self._workspace.as_on(day), stored).items()
        }
        return {
            name: begun.get(phase.source)
            for name, phase in self.phases.items()
            if begun.get(phase.source) or phase.source != name
        }

    def _scorer(self, name: str, version: Version) -> Scorer:
        """A column of decisions is data, so it is always read with today's spellings."""
        if version.base and name in self._applied:
            return version.base.scorer
        former = next((each for each in self._reading.spellings if self.days[0] <= each.last), None)
        if not former or version.settings.decided_in:
            return version.scorer
        workspace = replace(version.workspace, former_spellings=former.spellings)
        return AsSpelledThen(workspace, version.within(workspace).scorer, version.scorer)


def _rests_on_column(version: Version, issued: Decisions | None) -> bool:
    base = version.base and version.base.settings.decided_in
    return bool(base and issued and fold(base.column) == fold(issued.column))


def _only(rows: Bools | None, scored: Scored) -> Scored:
    """With the other people uncovered."""
    if rows is None:
        return scored
    others = np.flatnonzero(~rows)
    return assembled(
        len(rows), [(slice(None), scored), (others, undecided(len(others), UNCOVERED))]
    )


def eras_of(workspace: Workspace, stored: Sequence[Fitted], reading: Reading) -> list[Era]:
    firsts = {date.min, *(former.last + DAY for former in reading.spellings)}
    for timeline in workspace.timelines.values():
        firsts |= {phase.days[0] for phase in timeline.phases}
        if timeline.days[1] < date.max:
            firsts.add(timeline.days[1] + DAY)
    for versions in usable_versions(workspace, stored).values():
        firsts |= {version.first_day for version in versions}
    return [Era(workspace, stored, reading, days) for days in ranges_from(sorted(firsts))]


def rules_of(eras: Sequence[Era], name: str) -> list[Rule]:
    """Oldest first. Eras in which only other models changed are joined."""
    rules: list[Rule] = []
    for era in (era for era in eras if name in era.versions):
        rule = era.rule(name)
        is_same = rules and (rules[-1].source, rules[-1].decisions) == (rule.source, rule.decisions)
        if is_same and not any(each.is_noted or each.confirmed_by for each in era.changes(name)):
            rules[-1] = structs.replace(rules[-1], last=rule.last)
        else:
            rules.append(rule)
    return rules
