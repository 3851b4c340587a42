"""Simulated people for whom a threshold decides the gap, and monitors that have seen them."""

from datetime import date, timedelta

from tests.monitor import BASIC

MODEL = BASIC["models"]["m"]
APRIL = date(2025, 4, 1)
WIDE = ("id", "day", "gender", "score", "outcome", "second")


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
    """Three months with women selected 30 points less often, and two runs. Returns the breach."""
    monitor.configure(**settings)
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
