"""How pages name columns, values and models: by `[labels]`, or else in the page's language."""

import re
from functools import cache

from fairwatch.config import Workspace
from fairwatch.domain.labels import fold
from fairwatch.support.language import N_, _, number

# fmt: off
_OF_AMAS = {
    "amas": N_("AMAS"), "age": N_("age"), "office": N_("office"), "support": N_("support"),
    "gender": N_("gender"), "female": N_("women"), "male": N_("men"),
    "citizenship": N_("citizenship"), "austria": N_("Austrians"), "eu": N_("EU citizens"),
    "third_country": N_("non-EU citizens"), "gender_citizenship": N_("gender and citizenship"),
    "education": N_("education"), "compulsory": N_("compulsory schooling"),
    "apprenticeship": N_("apprenticeship"), "matura_plus": N_("Matura or higher"),
    "care_duties": N_("care duties"), "health_impairment": N_("health impairment"),
    "occupation": N_("occupation"), "service": N_("services"), "production": N_("production"),
    "region_type": N_("type of region"), "prior_cases": N_("earlier cases"),
    "measures": N_("earlier measures"), "supportive": N_("supportive"), "training": N_("training"),
    "subsidised": N_("subsidised"), "counselling": N_("counselling"),
}
_OF_ONE_PERSON = {
    "female": N_("female"), "male": N_("male"), "austria": N_("Austria"),
    "eu": N_("another EU country"), "third_country": N_("a country outside the EU"),
}
_OWN = {
    N_("(missing)"), N_("(other)"), N_("(intercept)"), N_("any value"), N_("a small group"),
    N_("selected"), N_("not selected"), N_("observed"), N_("yes"), N_("no"), N_("none"),
    N_("registrations"), N_("outcomes"), N_("spells"), N_("the model gave no score"),
    N_("all"), N_("caseworkers"),
}
# fmt: on
_BUILT = [
    N_("under %(high)s"),
    N_("over %(low)s"),
    N_("exactly %(low)s"),
    N_("over %(low)s to under %(high)s"),
    N_("%(low)s and over"),
    N_("%(low)s or more"),
    N_("%(low)s to %(high)s"),
    N_("%(low)s to under %(high)s"),
    N_("%(column)s is missing"),
    N_("%(column)s is outside the model's population"),
    N_("%(column)s has a value with no known coefficient"),
    N_("%(column)s has a value that the model does not know"),
    N_("%(column)s is neither a positive nor a negative value"),
    N_("%(model)s has no trained version for that day"),
]
"""The store and the exports hold these in English."""
_JOINS = re.compile("( & |: | = )")


class Labels:
    """Call it while speaking the workspace's language."""

    def __init__(self, workspace: Workspace) -> None:
        self._given = {fold(name): text for name, text in workspace.config.labels.items()}
        self._usual = _OF_AMAS if workspace.uses_amas else {}
        self.of = cache(self._of)

    def has(self, name: str) -> bool:
        return fold(name) in self._given or fold(name) in self._usual

    def of_one_person(self, name: str) -> str:
        """For a letter, where a group's name would not fit."""
        is_usual = self._usual and fold(name) in _OF_ONE_PERSON and fold(name) not in self._given
        return _(_OF_ONE_PERSON[fold(name)]) if is_usual else self.of(name)

    def _of(self, name: str) -> str:
        key = fold(name)
        if key in self._given:
            return self._given[key]
        if key in self._usual or name in _OWN:
            return _(self._usual.get(key, name))
        if len(parts := _JOINS.split(name)) > 1:
            return "".join(part if at % 2 else self.of(part) for at, part in enumerate(parts))
        for message in _BUILT:
            if found := _pattern(message).fullmatch(name):
                values = found.groupdict().items()
                return _(
                    message, **{k: _local(v) if k in ("low", "high") else v for k, v in values}
                )
        return name


@cache
def _pattern(message: str) -> re.Pattern[str]:
    numbers = re.sub(r"%\((low|high)\)s", r"(?P<\1>-?\\d+(?:\\.\\d+)?)", message)
    return re.compile(re.sub(r"%\((\w+)\)s", r"(?P<\1>.+)", numbers))


def _local(text: str) -> str:
    return number(float(text), f".{len(text.partition('.')[2])}f")
