"""The ways in which a cell says that there is no value."""

import re

from fairwatch.domain.labels import fold

NO_VALUE = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "#na", "#nv", "<na>", "nan", "nat", "null", "(null)", "none"}
    | {"\\n", "-", "--", "–", "—", ".", "?", "k.a.", "k. a.", "missing"}
)
"""How tools write that a number or date is missing, in lower case."""
NOT_YET = frozenset({"pending", "open", "not yet", "unknown", "offen", "ausstehend", "unbekannt"})
"""How people write that an outcome or a decision is not known."""
_UNKNOWN = (
    r"unknown|unk|unbekannt|undisclosed|unspecified|(keine|ohne) angabe|nicht (bekannt|angegeben)|"
    r"prefers? not .+|(don'?t|do not) (know|wish).*|no (answer|response|data|information)|"
    r".*not (known|stated|given|specified|disclosed|provided|available|applicable|"
    r"reported|recorded)"
)
_DECLINED = r"(declined?|refused?)( to .+)?"


def says_none(text: str) -> bool:
    return fold(text) in NO_VALUE | NOT_YET or bool(re.fullmatch(_UNKNOWN, fold(text)))


def is_no_answer(text: str) -> bool:
    """Of a question about the person. "Refused" is then no decision, and "none" is an answer."""
    return (says_none(text) or bool(re.fullmatch(_DECLINED, fold(text)))) and fold(text) != "none"
