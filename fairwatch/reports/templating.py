"""Jinja, with gettext and the filters that all templates share."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context, select_autoescape
from markupsafe import Markup, escape

from fairwatch.counts.direction import is_gain, is_worse_off
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import ALWAYS, day_name, period_name
from fairwatch.limits.bounds import is_outside
from fairwatch.reports.numbers import Cell, from_to, heading, limit_text, signed
from fairwatch.support.language import _, catalogue, label, labelled, ngettext, number


@cache
def templates() -> Environment:
    """Values are escaped in `.html` templates."""
    environment = Environment(
        loader=PackageLoader("fairwatch.reports"),
        autoescape=select_autoescape(["html"]),
        extensions=["jinja2.ext.i18n"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        lambda message: catalogue.get().gettext(message),
        lambda one, many, number: catalogue.get().ngettext(one, many, number),
        newstyle=True,
    )
    environment.filters |= {
        "label": _label,
        "number": number,
        "css": lambda text: "".join(c if c.isalnum() else f"\\{ord(c):06x}" for c in text),
        "day": day_name,
        "days": _days,
        "period": period_name,
        "span": lambda span: _periods(span.count, span.unit),
        "sentence": lambda text: text[:1].upper() + text[1:],
        "quoted": lambda text: _("“%(words)s”", words=_label(text)),
        "listed": _listed,
        "parameter": lambda cell: label(cell) if isinstance(cell, str) else number(cell, ".3g"),
        "code": _with_code,
        "titles": lambda names: _listed(dict.fromkeys(_(METRICS[name].title) for name in names)),
        "points": lambda difference: signed(100 * difference, 1),
        "heading": lambda name: heading(METRICS[name]),
    }
    environment.globals |= {
        "_": _with_labels(environment.globals["gettext"]),
        "ngettext": _with_labels(environment.globals["ngettext"]),
        "ALWAYS": ALWAYS,
        "Cell": Cell,
        "EVERYONE": EVERYONE,
        "METRICS": METRICS,
        "limit_text": limit_text,
        "is_outside": is_outside,
        "is_gain": is_gain,
        "is_worse_off": is_worse_off,
        "periods": _periods,
    }
    return environment


def _with_labels(translate: Any) -> Any:
    @pass_context
    def translated(context: Any, /, *arguments: Any, **values: Any) -> str:
        return translate(context, *arguments, **labelled(values))

    return translated


def _label(text: str) -> str:
    return text if isinstance(text, Markup) else label(text)


def _days(days: Iterable[date]) -> str:
    first, last = map(day_name, days)
    return first if first == last else from_to(first, last)


def _periods(number: int, unit: str) -> str:
    return {
        "day": ngettext("%(num)s day", "%(num)s days", number),
        "week": ngettext("%(num)s week", "%(num)s weeks", number),
        "month": ngettext("%(num)s month", "%(num)s months", number),
        "quarter": ngettext("%(num)s quarter", "%(num)s quarters", number),
        "year": ngettext("%(num)s year", "%(num)s years", number),
    }[unit]


def _listed(items: Iterable[str]) -> str:
    *others, last = map(_label, items)
    return _("%(others)s and %(last)s", others=", ".join(others), last=last) if others else last


def _with_code(text: str) -> Markup:
    """Commands in backticks are set as code."""
    return Markup(re.sub(r"`(fairwatch [^`]*)`", r"<code>\1</code>", str(escape(text))))
