"""Stored facts as plain text, for pages, messages, exports and the terminal alike."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from msgspec import structs

from fairwatch.alerts.kinds import KINDS
from fairwatch.config import Workspace
from fairwatch.config.schema import Wording
from fairwatch.domain.alert import Alert
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.facts import Fact, FormerWords, HeadCount, NamedFacts, Number, OnDay
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.reports.numbers import Numbers
from fairwatch.reports.templating import templates
from fairwatch.support.language import _


class Words:
    def __init__(self, workspace: Workspace, disclosure: Disclosure) -> None:
        self.show = Numbers(disclosure)
        self.selection, self._workspace = workspace.selection, workspace
        context = {"show": self.show, "words": self, "config": workspace.config}
        self._module = cache(
            lambda name: templates().get_template(f"{name}.txt").make_module(context)
        )

    def say(self, macro: str, *arguments: Any) -> str:
        """What a macro of templates/sentences.txt says, on one line.

        "advice.price" names one of advice.txt.
        """
        file, _dot, name = macro.rpartition(".")
        return _on_one_line(getattr(self._module(file or "sentences"), name)(*arguments))

    def who(self, attribute: str, group: str) -> str:
        if attribute == EVERYONE:
            return _("everyone")
        return _("%(attribute)s “%(group)s”", attribute=attribute, group=group)

    def headline(self, alert: Alert) -> str:
        if (words := self.about(alert.by)) is not self:
            return words.headline(alert)
        if isinstance(alert.facts, FormerWords):
            return alert.facts.headline
        if isinstance(alert.facts, NamedFacts):
            return next(self._filled(KINDS[alert.metric].headlines, alert.facts))
        return self.say("gap_headline", alert, alert.facts, METRICS[alert.metric])

    def answers(self, alert: Alert) -> dict[str, str]:
        """Who, how much, since when, how sure, and what it means: by question."""
        if (words := self.about(alert.by)) is not self:
            return words.answers(alert)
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

    def about(self, by: str) -> "Words":
        """Figures of a segment are always coarse: see `SegmentHistory`."""
        return self._coarse if by and not self.show.disclosure.coarse else self

    @cached_property
    def _coarse(self) -> "Words":
        return Words(self._workspace, self._workspace.disclosure)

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
            case HeadCount(people, rough):
                return self.show.people(people, rough=rough)
            case Fraction(part, whole):
                return self.show.share(part, whole).text
            case OnDay(day):
                return day_name(day)
            case Number(value, digits):
                return format(value, digits)
        return fact


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
