"""One message with all that changed."""

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from fairwatch.config import Workspace
from fairwatch.domain.alert import Alert, Change, most_pressing_first
from fairwatch.domain.message import Message
from fairwatch.reports.rendering import templates
from fairwatch.reports.wording import plural

IN_FULL, LISTED = 5, 100
_LABELS = {"breach": "Breach", "reminder": "Reminder", "watch": "Watch", "resolved": "Resolved"}


def compose(workspace: Workspace, as_of: date, news: Sequence[tuple[Alert, Change]]) -> Message:
    """Without news, a test message."""
    config = workspace.config
    changes = {alert.id: "resolved" if alert.resolved else change for alert, change in news}
    alerts = most_pressing_first(alert for alert, _ in news)
    base = config.report_url.removesuffix("index.html").rstrip("/") if config.report_url else ""
    items = [_plain(alert, changes[alert.id], base) for alert in alerts]
    tally = Counter[str](changes.values())
    if len(items) == 1:
        news_line = f"{_LABELS[items[0]['change']]}: {items[0]['headline']}"
    else:
        nouns = {
            "breach": ("breach", "breaches"),
            "reminder": ("reminder",),
            "watch": ("watch", "watches"),
            "resolved": ("resolved", "resolved"),
        }
        news_line = ", ".join(
            plural(tally[key], *words) for key, words in nouns.items() if tally[key]
        )
    name = config.name + " (simulated data)" * config.simulated
    subject = " ".join(f"[fairwatch] {name}: {news_line or 'test message'}".split())[:200]
    values = {
        "name": name,
        "as_of": as_of,
        "items": items[:LISTED],
        "in_full": IN_FULL,
        "more": len(items[LISTED:]),
        "labels": _LABELS,
        "report": f"{base}/index.html" if base else "",
        "folder": shlex.quote(str(workspace.root)),
    }
    html, text = (
        templates().get_template(f"message.{kind}").render(values) for kind in ("html", "txt")
    )
    tone: Any = (
        "failure"
        if tally["breach"] or tally["reminder"]
        else "warning"
        if tally["watch"]
        else "success"
        if tally
        else "info"
    )
    return Message(subject, html, text, items, tone)


def _plain(alert: Alert, change: str, base: str) -> dict[str, Any]:
    dates = {name: getattr(alert, name) for name in ("opened", "breached", "resolved")}
    return {
        "id": alert.id,
        "change": change,
        "kind": alert.kind,
        "level": alert.level,
        "state": alert.state,
        "model": alert.model,
        "attribute": alert.attribute,
        "group": alert.group_name,
        "metric": alert.metric,
        **{name: day and day.isoformat() for name, day in dates.items()},
        "headline": alert.headline,
        "facts": dict(alert.facts) | ({"Closed": alert.closed} if alert.closed else {}),
        "page": f"{base or 'reports'}/{alert.page}",
    }
