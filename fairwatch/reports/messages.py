"""One message with all that changed."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from fairwatch.config import Workspace
from fairwatch.domain.alert import Alert, Change, most_pressing_first
from fairwatch.domain.message import Message, Tone
from fairwatch.domain.verdict import Standing
from fairwatch.reports.templating import templates
from fairwatch.reports.words import Words
from fairwatch.support.language import _

IN_FULL, LISTED = 5, 100
_LONGEST_SUBJECT = 200
_TONES: dict[str, Tone] = {
    "breach": "failure",
    "past_breach": "failure",
    "reminder": "failure",
    "watch": "warning",
    "closed": "info",
    "resolved": "success",
}


def compose(
    workspace: Workspace,
    words: Words,
    as_of: date,
    news: Sequence[tuple[Alert, Change]],
    standings: Mapping[Standing, int],
) -> Message:
    """Without news, a test message."""
    with words.speaking():
        changes = {alert.id: _as_it_stands(alert, change) for alert, change in news}
        base = workspace.config.report_url.removesuffix("index.html").rstrip("/")
        items = [
            _item(words, alert, changes[alert.id], base)
            for alert in most_pressing_first(alert for alert, _change in news)
        ]
        tally = Counter[str](changes.values())
        values = {
            "words": words,
            "language": workspace.config.language,
            "as_of": as_of,
            "items": items[:LISTED],
            "changes": changes,
            "standings": standings,
            "in_full": IN_FULL,
            "more": len(items[LISTED:]),
            "report": f"{base}/index.html" if base else "",
            "folder": shlex.quote(str(workspace.root)),
        }
        pages = ["index.html", *(alert.page for alert, _change in news)]
        rest = f"{base}/index.html" if base else _("`fairwatch alerts` and the report say more.")
        return Message(
            subject=words.say("subject", items, tally)[:_LONGEST_SUBJECT],
            html=templates().get_template("message.html").render(values),
            text=templates().get_template("message.txt").render(values),
            alerts=items,
            tone=next((tone for change, tone in _TONES.items() if tally[change]), "info"),
            headlines=[
                f"{words.say('change', changes[item['id']]).upper()}: {item['headline']}"
                for item in items[:LISTED]
            ]
            + ([_("And %(more)s more.", more=len(items[LISTED:]))] if items[LISTED:] else []),
            footer=f"{_('Simulated data.')} {rest}" if workspace.config.simulated else rest,
            links=tuple(f"{base}/{page}" for page in pages) if base else (),
        )


def _as_it_stands(alert: Alert, change: Change) -> Change:
    """A notice may have waited for some nights."""
    if change in ("breach", "past_breach") and not alert.is_void:
        return "past_breach" if alert.resolved else "breach"
    if alert.closed:
        return "closed"
    return "resolved" if alert.resolved else change


def _item(words: Words, alert: Alert, change: str, base: str) -> dict[str, Any]:
    """As a webhook gets it."""
    dates = {"opened": alert.opened, "breached": alert.breached, "resolved": alert.resolved}
    answers = words.answers(alert)
    if alert.closed:
        answers = {_("Closed"): words.say("closure", alert.closed)} | answers
    return {
        "id": alert.id,
        "change": "breach" if change == "past_breach" else change,
        "kind": alert.kind,
        "level": alert.level,
        "state": alert.state,
        "model": alert.model,
        "attribute": alert.attribute,
        "group": alert.group_name,
        "metric": alert.metric,
        "by": alert.by,
        "segment": alert.segment_name,
        **{name: day and day.isoformat() for name, day in dates.items()},
        "closed": words.say("closure", alert.closed) or None,
        "basis": alert.basis,
        "headline": words.headline(alert),
        "facts": answers,
        "page": f"{base or 'reports'}/{alert.page}",
    }
