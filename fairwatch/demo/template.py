"""The commented fairwatch.toml for AMAS, which `init` and the demo share."""

from datetime import date
from importlib.resources import files
from string import Template


def amas_config(until: date) -> str:
    """AMAS live beside the study's trained models, which learn up to `until`."""
    return _filled('name = "Young job seekers"', until, is_demo=False)


def demo_config(until: date, **dates: date) -> str:
    """`dates` fill the placeholders of extras.toml."""
    heading = 'name = "Young job seekers"\nsimulated = true'
    extras = Template(_text("extras.toml")).substitute(dates)
    return _filled(heading, until, is_demo=True) + extras


def _filled(heading: str, until: date, *, is_demo: bool) -> str:
    """Lines that need a column which only the demo is sure to have are else comments."""
    by = 'by = "office"  ' if is_demo else '# by = "office"'
    issued = "# The group that the system really gave. Without it, decisions are only calculated.\n"
    issued += "" if is_demo else "# "
    issued += 'issued = { column = "amas_group", positive = ["A"], negative = ["B"] }'
    return Template(_text("fairwatch.toml")).substitute(
        heading=heading, by=by, issued=issued, until=until.isoformat()
    )


def _text(name: str) -> str:
    return files("fairwatch.demo").joinpath(name).read_text(encoding="utf-8")
