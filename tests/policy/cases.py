"""Simulated people for whom a threshold decides the gap, and monitors that have seen them."""

import shutil
from datetime import date, timedelta
from tempfile import TemporaryDirectory

from tests.monitor import BASIC

MODEL = BASIC["models"]["m"]
APRIL = date(2025, 4, 1)
WIDE = ("id", "day", "gender", "score", "outcome", "second")
_IN_BREACH = {}
"""By configuration: a copy of the workspace as `in_breach` left it, and the breach."""


def people(first, days, *, women=20, men=50):
    """100 of each a day. Above 0.5 are `women` and `men`, above 0.8 are 20 of each.

    Their second score is on another scale, and puts 30 of each above 50.
    """
    return [
        (
            f"{gender}-{day}-{i}",
            day,
            gender,
            0.9 if i < 20 else 0.6 if i < k else 0.2,
            i % 2,
            80 - i,
        )
        for day in (date.fromisoformat(str(first)) + timedelta(days=n) for n in range(days))
        for gender, k in (("female", women), ("male", men))
        for i in range(100)
    ]


def in_breach(monitor, **settings):
    """Three months with women selected 30 points less often, and two runs. Returns the breach.

    Many tests begin with the same workspace, and all but the first get a copy.
    """
    monitor.configure(**settings)
    if "notify" in monitor.config or len(list(monitor.folder.rglob("*"))) > 2:
        return _run_into_breach(monitor)  # A channel must hear of it, or there are other files.
    config = (monitor.folder / "fairwatch.toml").read_text("utf-8")
    if config in _IN_BREACH:
        copy, breach = _IN_BREACH[config]
        shutil.copytree(copy.name, monitor.folder, dirs_exist_ok=True)
    else:
        copy, breach = _IN_BREACH[config] = TemporaryDirectory(), _run_into_breach(monitor)
        shutil.copytree(monitor.folder, copy.name, dirs_exist_ok=True)
    return dict(breach)


def _run_into_breach(monitor):
    monitor.write("reg1.csv", people("2025-01-01", 90), WIDE)
    for as_of in ("2025-04-01", "2025-04-02"):
        monitor.run(as_of)
    (breach,) = monitor.export("alerts", kind="fairness", metric="spd", model="m")
    assert (breach["level"], breach["state"]) == ("breach", "open")
    return breach


def changed(*changes, **keys):
    return {"m": MODEL | keys | {"changes": list(changes) or None}}


def heard(web):
    return [alert for post in web.posts for alert in post["alerts"] if alert["kind"] == "fairness"]


def page_of(monitor, alert):
    return monitor.text(alert["page"].removeprefix("reports/"))
