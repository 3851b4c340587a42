"""A small workspace of simulated scores, whose gap a test sets day by day."""

import sys
from datetime import timedelta

FAIRWATCH = [sys.executable, "-m", "fairwatch"]

_CONFIG = """\
name = "Test monitor"
simulated = true
schedule = "{schedule}"

[registrations]
path = "inbox/*.csv"
id = "id"
date = "day"

[groups.gender]
reference = "male"

[models.vendor]
kind = "column"
column = "score"
threshold = 0.5
live = true

[[limits]]
metric = "spd"
within = 0.1

"""


def configure(folder, more="", schedule="0 4 * * *"):
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    _put(folder / "fairwatch.toml", _CONFIG.format(schedule=schedule) + more)
    return folder


def channel(url, **keys):
    return "[[notify]]\n" + "".join(f'{k} = "{v}"\n' for k, v in {"url": url, **keys}.items())


def add_days(folder, first, days, gap, prefix="r"):
    """100 men and 100 women a day. 70 men are selected, and `gap` fewer women."""
    rows = [
        f"{prefix}-{day}-{gender}-{n},{day},{gender},{0.9 if n < selected else 0.1}\n"
        for day in (first + timedelta(offset) for offset in range(days))
        for gender, selected in (("male", 70), ("female", 70 - gap))
        for n in range(100)
    ]
    _put(folder / "inbox" / f"{first}.csv", "id,day,gender,score\n" + "".join(rows))
    return first + timedelta(days)


def _put(path, text):
    """Whole, since a running `serve` may look at any moment."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)
