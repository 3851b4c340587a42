"""The language of the moment: its catalogue, dates and numbers, and its names for things.

It is English, with names as the data spells them, except inside `speaking`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel.dates import format_date
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.numbers import get_decimal_symbol, get_group_symbol

CATALOGUES = Path(__file__).parents[1] / "locale"
"""One file a language, named like de.po. Its header names the locale."""
NAMING = frozenset(
    [
        "attribute",
        "base",
        "baseline",
        "column",
        "feature",
        "feed",
        "group",
        "input",
        "label",
        "model",
        "reference",
        "segment",
    ]
)
"""The placeholders whose values are names, which `label` may put in other words."""

ENGLISH = NullTranslations()
catalogue: ContextVar[NullTranslations] = ContextVar("catalogue", default=ENGLISH)
_labels: ContextVar[Callable[[str], str]] = ContextVar("labels", default=str)


def languages() -> list[str]:
    return ["en", *sorted(file.stem for file in CATALOGUES.glob("*.po"))]


@contextmanager
def speaking(language: str, labels: Callable[[str], str]) -> Iterator[None]:
    words = catalogue.set(catalogue.get() if language == "en" else _catalogue_of(language))
    names = _labels.set(labels)
    try:
        yield
    finally:
        catalogue.reset(words)
        _labels.reset(names)


def _(message: str, **values: object) -> str:
    """The translated message, with its `%(name)s` placeholders filled. A percent sign is `%%`."""
    return catalogue.get().gettext(message) % labelled(values) if message else ""


def ngettext(one: str, many: str, number: int, **values: object) -> str:
    return catalogue.get().ngettext(one, many, number) % {"num": number, **labelled(values)}


def N_(message: str) -> str:
    """Mark a message in a table for translation. `_` translates it when it is shown."""
    return message


def label(name: str) -> str:
    """A column, value or model as readers know it."""
    return _labels.get()(name)


def labelled(values: Mapping[str, object]) -> dict[str, object]:
    return {
        key: label(value) if key in NAMING and type(value) is str else value
        for key, value in values.items()
    }


def number(value: float, spec: str = "g") -> str:
    """`spec` is as for `format`."""
    return format(value, spec).translate(_symbols(_locale()))


def formatted_date(day: date, pattern: str) -> str:
    """`pattern` is Unicode's, and is translated."""
    return _formatted_date(day, _(pattern), _locale())


def _locale() -> str:
    return catalogue.get().info().get("language", "en")


_formatted_date = lru_cache(10_000)(format_date)


@cache
def _symbols(locale: str) -> dict[int, str]:
    symbols = {".": get_decimal_symbol(locale), ",": get_group_symbol(locale), "-": "−"}
    return str.maketrans(symbols | ({} if locale == "en" else {"%": "\N{NO-BREAK SPACE}%"}))


@cache
def _catalogue_of(language: str) -> GNUTranslations:
    compiled = BytesIO()
    with (CATALOGUES / f"{language}.po").open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    return GNUTranslations(compiled)
