"""The demo's workspace: two simulated years with four planted incidents, and one fix."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
from dateutil.relativedelta import relativedelta
from numpy.random import Generator
from pyarrow import csv

from fairwatch.config import CONFIG_FILE
from fairwatch.config.decoding import as_table
from fairwatch.demo.simulation import (
    LABELS,
    Traits,
    draw_traits,
    formula_without_region,
    registrations,
    seasonal_days,
)
from fairwatch.demo.template import demo_config
from fairwatch.domain.people import Bools, Days, among_days
from fairwatch.domain.periods import DAY, Span
from fairwatch.support import toml

MONTHS = 24
TRAINING_MONTHS = 6
DAILY_REGISTRATIONS = 275
HORIZON = Span(7, "month")
STUBBORN_OFFICE = "Riverside"
"""It takes up the fix, and ignores the rule that follows."""
BAD_CELLS = {"age": ("unknown", "2O", "?"), "prior_cases": ("several", "1-2")}


@dataclass(frozen=True)
class Incident:
    """Something planted in the registrations from `since` to `until`, both included."""

    name: str
    since: date
    until: date
    column: str
    """The input that carries it."""
    attribute: str | None
    group: str | None
    office: str | None = None


def incidents(today: date) -> list[Incident]:
    """What the demo written on `today` holds, oldest first."""
    return [
        # Hotels around the Lakeside office lay off staff from other EU countries. AMAS rates that
        # region highly, so EU citizens are put in group A far more often than Austrians, also among
        # those who then find no lasting work. After two months a rule without the region takes
        # over, and the gap closes although the lay-offs go on.
        Incident(
            "citizenship_gap",
            _month(today, 8),
            _month(today, 14) - DAY,
            column="region_type",
            attribute="citizenship",
            group="eu",
        ),
        # A care home near the Hill Country office trains women and keeps none of them. They are
        # put in group A far more often than the men there, which the national figure hardly shows.
        Incident(
            "one_office",
            _month(today, 14),
            today - DAY,
            column="education",
            attribute="gender",
            group="female",
            office="Hill Country",
        ),
        # A changed form leaves health_impairment empty for about 35% of people for two months.
        # The column drifts, and AMAS cannot score them.
        Incident(
            "missing_health",
            _month(today, 17),
            _month(today, 19) - DAY,
            column="health_impairment",
            attribute=None,
            group=None,
        ),
        # A retail chain closes, and far more of the women who register have finished an
        # apprenticeship. Education drifts, and women are put in group A about 20 points more
        # often than men, though the model has not changed.
        Incident(
            "gender_gap",
            _month(today, MONTHS - 3),
            today - DAY,
            column="education",
            attribute="gender",
            group="female",
        ),
    ]


def fix_day(today: date) -> date:
    """From this day on, the demo's agency decides without the region."""
    return _month(today, 10)


def write_demo(folder: Path, today: date) -> None:
    """Write fairwatch.toml and an inbox: 24 whole months, and this one up to yesterday.

    Outcomes are there only for the registrations that are due on `today`.
    """
    rng = np.random.default_rng(0)
    calendar, weights = seasonal_days(_month(today, 0), today - DAY)
    days = calendar.repeat(rng.poisson(DAILY_REGISTRATIONS * weights))
    traits = draw_traits(rng, len(days))
    _plant(rng, traits, days, today)
    is_stubborn = traits["office"] == LABELS["office"].index(STUBBORN_OFFICE)
    without_region = among_days(days, [(fix_day(today), incidents(today)[0].until)])
    without_region |= is_stubborn & (days >= np.datetime64(fix_day(today)))
    table = _with_bad_cells(rng, registrations(rng, days, traits, without_region))
    reported = (days <= np.datetime64(HORIZON.last_ended_by(today))) & (
        rng.random(len(days)) > 0.01
    )

    inbox = folder / "inbox"
    inbox.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_text(_config(today), encoding="utf-8")
    (folder / "without-region.toml").write_text(_formula_text(), encoding="utf-8")
    _write_monthly(inbox, "registrations", table.drop_columns("reemployed"), days)
    _write_monthly(
        inbox, "outcomes", table.select(["id", "reemployed"]).filter(reported), days[reported]
    )


def _config(today: date) -> str:
    hotels, *_others, retail = incidents(today)
    return demo_config(
        _month(today, TRAINING_MONTHS) - DAY,
        fixed_on=fix_day(today),
        eu_ends=hotels.until,
        back_on=hotels.until + DAY,
        women_from=retail.since,
        women_until=retail.since + relativedelta(months=2) - DAY,
    )


def _formula_text() -> str:
    formula = as_table(formula_without_region())
    inputs = formula.pop("inputs")
    tables = (toml.table(f"[inputs.{name}]", spec) for name, spec in inputs.items())
    return "\n\n".join([toml.table("# A coefficient file.", formula), *tables]) + "\n"


def _month(today: date, number: int) -> date:
    """The first day of the history's month `number`, counted from 0."""
    return today.replace(day=1) + relativedelta(months=number - MONTHS)


def _plant(rng: Generator, traits: Traits, days: Days, today: date) -> None:
    def struck(incident: Incident, share: float) -> Bools:
        rows = (days >= np.datetime64(incident.since)) & (days <= np.datetime64(incident.until))
        if incident.attribute:
            rows &= traits[incident.attribute] == LABELS[incident.attribute].index(incident.group)
        if incident.office:
            rows &= traits["office"] == LABELS["office"].index(incident.office)
        return rows & (rng.random(len(days)) < share)

    def change(rows: Bools, **labels: str | None) -> None:
        for name, label in labels.items():
            traits[name][rows] = LABELS[name].index(label)

    hotels, care_home, form, retail = incidents(today)
    laid_off = struck(hotels, 0.6)
    change(laid_off, office="Lakeside")
    change(laid_off & (rng.random(len(days)) < 0.3), education="apprenticeship")
    change(struck(form, 0.34), health_impairment=None)
    change(struck(retail, 0.44), education="apprenticeship")
    change(struck(care_home, 0.95), education="apprenticeship", care_duties="no")


def _with_bad_cells(rng: Generator, table: pa.Table) -> pa.Table:
    for name, typos in BAD_CELLS.items():
        cells = table[name].cast(pa.string()).to_pylist()
        for row, typo in zip(rng.choice(len(cells), len(typos), replace=False), typos, strict=True):
            cells[row] = typo
        table = table.set_column(table.column_names.index(name), name, pa.array(cells))
    return table


def _write_monthly(inbox: Path, feed: str, table: pa.Table, days: Days) -> None:
    """`days` is sorted."""
    months, starts, sizes = np.unique(
        days.astype("datetime64[M]"), return_index=True, return_counts=True
    )
    for month, start, size in zip(months, starts, sizes, strict=True):
        path = inbox / f"{feed}-simulated-{month}.csv"
        csv.write_csv(table.slice(start, size), path, csv.WriteOptions(quoting_style="none"))
