"""The commented fairwatch.toml for AMAS, which `init` and the demo share."""

from datetime import date
from importlib.resources import files
from string import Template


def amas_config(until: date) -> str:
    """AMAS live beside the study's trained models, which learn up to `until`."""
    return _filled('name = "Young job seekers"', until, '# by = "office"')


def demo_config(until: date, **dates: date) -> str:
    """`dates` fill the placeholders of extras.toml."""
    heading = 'name = "Young job seekers"\nsimulated = true'
    extras = Template(_text("extras.toml")).substitute(dates)
    return _filled(heading, until, 'by = "office"  ') + extras


def _filled(heading: str, until: date, by: str) -> str:
    return Template(_text("fairwatch.toml")).substitute(
        heading=heading, by=by, until=until.isoformat()
    )


def _text(name: str) -> str:
    return files("fairwatch.demo").joinpath(name).read_text(encoding="utf-8")
