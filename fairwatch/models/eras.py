"""The calendar, divided into stretches in which no model's settings or version change."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.config.workspace import Workspace
from fairwatch.domain.cells import UNCOVERED, UNSCORED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Categories, Scored
from fairwatch.domain.periods import DAY, DateRange, holds, ranges_from
from fairwatch.domain.rule import Rule
from fairwatch.models.scorer import ScoreCache
from fairwatch.models.versions import Version, usable_versions
from fairwatch.support.digest import digest


class Era:
    def __init__(self, workspace: Workspace, stored: Sequence[Fitted], days: DateRange) -> None:
        self.days, (day, _) = days, days
        usable = usable_versions(workspace.as_on(day), stored)
        begun = {
            name: next(
                (v for v in reversed(versions) if v.first_day <= day and v.suits_its_base), None
            )
            for name, versions in usable.items()
        }
        self.phases = {
            name: timeline.on(day)
            for name, timeline in workspace.timelines.items()
            if holds([timeline.days], day)
        }
        self.versions: dict[str, Version | None] = {
            name: begun.get(phase.source)
            for name, phase in self.phases.items()
            if begun.get(phase.source) or phase.source != name
        }
        """For each model that covers these days. None if the one that it uses cannot score them."""

    def score(self, cache: ScoreCache, name: str) -> Scored:
        if version := self.versions.get(name):
            return cache.scored(version.scorer)
        size = len(cache.people)
        if name not in self.versions:
            return Scored(np.full(size, np.nan), np.full(size, UNCOVERED, np.int8))
        reason = Categories.of([self.why_unscored(name)], np.zeros(size, np.int8))
        return Scored(np.full(size, np.nan), np.full(size, UNSCORED, np.int8), reason)

    def why_unscored(self, name: str) -> str:
        return f"{self.phases[name].source} has no trained version for that day"

    def rule(self, name: str) -> Rule:
        phase, version = self.phases[name], self.versions[name]
        reason = phase.reason if phase.days[0] == self.days[0] else ""
        rule = Rule(first=self.days[0], last=self.days[1], source=phase.source, reason=reason)
        if not version:
            return rule
        settings = version.settings
        return structs.replace(
            rule,
            kind=settings.kind,
            threshold=version.threshold,
            selects_below=settings.selects_below,
            version=version.number,
            origin=getattr(settings, "column", getattr(settings, "file", "")),
            decisions=digest(version.shaped_by),
            scores=version.scores,
        )


def eras_of(workspace: Workspace, stored: Sequence[Fitted]) -> list[Era]:
    firsts = {date.min}
    for timeline in workspace.timelines.values():
        firsts |= {phase.days[0] for phase in timeline.phases}
        if timeline.days[1] < date.max:
            firsts.add(timeline.days[1] + DAY)
    for versions in usable_versions(workspace, stored).values():
        firsts |= {version.first_day for version in versions}
    return [Era(workspace, stored, days) for days in ranges_from(sorted(firsts))]


def rules_of(eras: Sequence[Era], name: str) -> list[Rule]:
    """Oldest first. Eras in which only other models changed are joined."""
    rules: list[Rule] = []
    for rule in (era.rule(name) for era in eras if name in era.versions):
        if rules and (rules[-1].source, rules[-1].decisions) == (rule.source, rule.decisions):
            rules[-1] = structs.replace(rules[-1], last=rule.last)
        else:
            rules.append(rule)
    return rules
