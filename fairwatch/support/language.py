"""gettext for the words that stand in Python. Templates use the same catalogue."""

from contextvars import ContextVar
from gettext import NullTranslations

ENGLISH = NullTranslations()
catalogue: ContextVar[NullTranslations] = ContextVar("catalogue", default=ENGLISH)


def _(message: str, **values: object) -> str:
    """The translated message, with its `%(name)s` placeholders filled. A percent sign is `%%`."""
    return catalogue.get().gettext(message) % values if message else ""


def ngettext(one: str, many: str, number: int, **values: object) -> str:
    return catalogue.get().ngettext(one, many, number) % {"num": number, **values}


def N_(message: str) -> str:
    """Mark a message in a table for translation. `_` translates it when it is shown."""
    return message
