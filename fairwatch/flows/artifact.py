"""A summary as Prefect's UI shows it."""

import re

from fairwatch.pipeline.summary import Summary

MOST_ALERTS = 50


def headline(summary: Summary) -> str:
    """One line for the state of the flow run."""
    parts = [f"As of {summary.as_of}{' (simulated data)' if summary.simulated else ''}."]
    if (alerts := summary.open_alerts) is not None:
        breaches = len(summary.breaches)
        parts.append(f"Open alerts: {breaches} breach, {len(alerts) - breaches} watch.")
    if unknown := summary.verdicts.get("unknown"):
        parts.append(f"Comparisons that cannot be judged: {unknown}.")
    return " ".join([*parts, *summary.problems])


def markdown(summary: Summary) -> str:
    lines = [f"# {_text(summary.name)}, as of {summary.as_of}", ""]
    if summary.simulated:
        lines += ["**Simulated data.**", ""]
    if alerts := summary.open_alerts:
        lines += ["| Level | Open alert | Opened | Id |", "|---|---|---|---|"]
        lines += [
            f"| {alert.level} | {_text(alert.headline)} | {alert.opened} | {_text(alert.id)} |"
            for alert in alerts[:MOST_ALERTS]
        ]
        if len(alerts) > MOST_ALERTS:
            lines += ["", f"And {len(alerts) - MOST_ALERTS:,} more: `fairwatch alerts` lists them."]
    elif alerts is not None:
        lines.append("No alert is open.")
    listed = {
        "Error": summary.problems,
        "Verdicts": [f"{n} {standing}" for standing, n in summary.verdicts.items() if n],
        "Loaded": summary.loaded or ["nothing new"],
        "Note": summary.notes,
        "Report": [str(summary.report)] if summary.report else [],
    }
    lines += ["", *(f"- **{label}:** {_text(text)}" for label in listed for text in listed[label])]
    return "\n".join(lines)


def _text(text: str) -> str:
    """Users' text stays text: Markdown's marks are escaped, and so are the starts of links."""
    return re.sub(r"[\\`*_\[\]<>|&#!~$@]|:(?=/)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
