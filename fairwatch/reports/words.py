"""Stored facts as plain text, for pages, messages, exports and the terminal alike."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property
from typing import Any

from msgspec import structs

from fairwatch.alerts.kinds import KINDS
from fairwatch.config import Workspace
from fairwatch.config.schema import Wording
from fairwatch.counts.direction import is_worse_off
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import (
    Fact,
    FormerWords,
    GapFacts,
    HeadCount,
    NamedFacts,
    Number,
    OnDay,
    Shares,
)
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.reports.labels import Labels
from fairwatch.reports.numbers import Numbers
from fairwatch.reports.templating import templates
from fairwatch.support.language import _, label, number, speaking


class Words:
    def __init__(self, workspace: Workspace) -> None:
        config = workspace.config
        self.show, self.labels = Numbers(workspace.disclosure, config.limits), Labels(workspace)
        self.selection, self._workspace = workspace.selection, workspace
        self.names_models = len(workspace.main_models) > 1
        self.has_steps = bool(
            workspace.issued_columns or config.caseworkers.decision or config.caseworkers.support
        )
        """Whether "the decisions" could mean more than one thing."""
        context = {"show": self.show, "words": self, "config": config}
        self._module = cache(
            lambda name: templates().get_template(f"{name}.txt").make_module(context)
        )

    def stage_of(self, alert: Alert) -> str | None:
        workspace = self._workspace
        return (
            workspace.stage_of(alert.model, alert.last)
            if alert.model in workspace.timelines
            else None
        )

    def speaking(self) -> AbstractContextManager[None]:
        """Inside it, all words, dates, numbers and names are the workspace's."""
        return speaking(self._workspace.config.language, self.labels.of)

    def say(self, macro: str, *arguments: Any) -> str:
        """What a macro of templates/sentences.txt says, on one line.

        "advice.price" names one of advice.txt.
        """
        file, _dot, name = macro.rpartition(".")
        with self.speaking():
            return _on_one_line(getattr(self._module(file or "sentences"), name)(*arguments))

    def who(self, attribute: str, group: str) -> str:
        if attribute == EVERYONE:
            return _("everyone")
        if self.labels.has(group):
            return label(group)
        return _("%(attribute)s “%(group)s”", attribute=attribute, group=group)

    def named(self, group: str) -> str:
        """A group whose attribute is known from the context."""
        return label(group) if self.labels.has(group) else _("“%(words)s”", words=label(group))

    def people(self, attribute: str, group: str) -> str:
        """The same, to be the subject of a sentence."""
        who = self.who(attribute, group)
        return who if self.labels.has(group) else _("people with %(who)s", who=who)

    def harms_the_other(self, alert: Alert) -> bool:
        """Whether the worse off are those whom the alert's group is compared with."""
        is_above = alert.facts.is_above if isinstance(alert.facts, GapFacts) else None
        metric = METRICS.get(alert.metric)
        return bool(
            metric
            and metric.has_reference
            and is_worse_off(metric, self.selection, is_above) is False
        )

    def headline(self, alert: Alert) -> str:
        if isinstance(alert.facts, FormerWords):
            return alert.facts.headline
        if isinstance(alert.facts, NamedFacts):
            with self.speaking():
                return next(self._filled(KINDS[alert.metric].headlines, alert.facts))
        return self.say("headlines.of_gap", alert, alert.facts, METRICS[alert.metric])

    def answers(self, alert: Alert) -> dict[str, str]:
        """Who, how much, since when, how sure, and what it means: by question."""
        if isinstance(alert.facts, FormerWords):
            return dict(alert.facts.answers)
        answers = {}

        def answer(question: str, caller: Callable[[], str]) -> str:
            answers[question] = _on_one_line(caller())
            return ""

        if isinstance(alert.facts, NamedFacts):
            kind = KINDS[alert.metric]
            self.say("data_answers", alert, kind, self._filled(kind.details, alert.facts), answer)
        else:
            self.say("gap_answers", alert, alert.facts, METRICS[alert.metric], answer)
        return {question: text for question, text in answers.items() if text}

    @cached_property
    def meanings(self) -> Wording:
        """The owner's words, then AMAS's if it is in use, then neutral ones."""
        is_amas = self._workspace.uses_amas and self.selection == "burden"
        usual = getattr(
            self._module("sentences"), "AMAS_MEANINGS" if is_amas else "NEUTRAL_MEANINGS"
        )
        owners = structs.asdict(self._workspace.config.wording)
        return Wording(**{key: text.rstrip(". ") or usual[key] for key, text in owners.items()})

    def _filled(self, sentences: Iterable[str], facts: NamedFacts) -> Iterator[str]:
        """Those whose placeholders all have a fact."""
        values = {name: self.fact(fact) for name, fact in facts.values.items()}
        for sentence in sentences:
            with suppress(KeyError):
                yield _(sentence, **values)

    def fact(self, fact: Fact) -> str:
        match fact:
            case HeadCount(people):
                return self.show.people(people)
            case Fraction(part, whole):
                return self.show.share(part, whole).text
            case OnDay(day):
                return day_name(day)
            case Number(value, digits):
                return number(value, digits)
            case Shares():
                return self.say("shares", fact)
        return fact


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
