"""Why a gap is there, why it moved, and who else is treated unlike the rest."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from fairwatch.domain.findings import DateRange, Why
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.reports import caseworkers, strata
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.charts import bar
from fairwatch.reports.figures import Figures
from fairwatch.reports.parts import Cell, Grid

MOST_PARTS = 5
NOTABLE = 0.02
"""A smaller gap, or change in one, is not worth a reader's time."""

_Part = tuple[Cell, float, Sequence[float]]


def why_page(briefing: Briefing) -> dict[str, Any]:
    found = briefing.findings.overview
    return {
        "sample": days_name(found.days) if found.days else "",
        "whys": [
            own for why in found.whys if _is_notable(why) and (own := explained(briefing, why))
        ],
        "has_parts": any(why.gap and why.gap.parts for why in found.whys),
        "strata": strata.all_like_for_like(briefing),
        "flips": flip_grid(briefing),
        "proxies": _proxy_grid(briefing),
        "slices": list(_slice_grids(briefing)),
        "searched": bool(briefing.findings.slices),
        "overrides": list(caseworkers.override_grids(briefing)),
        "support": caseworkers.support_grid(briefing),
    }


def _is_notable(why: Why) -> bool:
    moved = abs(why.change.change) if why.change else 0
    return max(abs(why.gap.gap) if why.gap else 0, moved) >= NOTABLE


def days_name(days: DateRange) -> str:
    return " to ".join(dict.fromkeys(map(day_name, days)))


def explained(briefing: Briefing, why: Why) -> dict[str, Any] | None:
    gap, change = why.gap, why.change
    if not gap or not gap.parts:
        return None
    names, metric = briefing.history.names, METRICS[why.metric]
    group, reference = names.group(why.attribute, why.group), names.reference(why.attribute)
    what = f"gap in how often {metric.rates[0].who} are selected"
    points = partial(briefing.figures.points, n=why.smallest)
    grid = partial(_parts_grid, briefing.figures, why.smallest)
    text = f"For registrations from {days_name(why.days)}, the {what} is {points(gap.gap)} points. "
    clear = [p for p in gap.parts if p.value * gap.gap > 0 and (p.low > 0 or p.high < 0)]
    if gap.remainder * gap.gap > gap.gap**2 / 2:
        text += (
            f"No other feature explains most of it: {points(gap.remainder)} points go with "
            f"{why.attribute} itself, or with what is not recorded. "
        )
    if clear:
        text += (
            f"Of the features, {clear[0].feature} carries most: {points(clear[0].value)} points."
        )
    else:
        text += "No feature clearly adds to it."
    rest = Cell("Remainder", f"{why.attribute} itself, and whatever is not recorded")
    sections = [
        (text, grid("What carries the gap", gap.parts, [(rest, gap.remainder, ())], gap.gap))
    ]
    if change and why.before and why.after and abs(change.change) >= NOTABLE:
        text = (
            f"The gap moved from {points(change.before)} points ({days_name(why.before)}) to "
            f"{points(change.after)} ({days_name(why.after)}). Of that change, "
            f"{points(change.people)} points came about because the people changed, and "
            f"{points(change.treatment)} because their treatment changed."
        )
        treatment = Cell("Their treatment changed", "people who are alike got other decisions")
        others: list[_Part] = [
            (treatment, change.treatment, (change.treatment_low, change.treatment_high)),
            (Cell("Remainder", "features acting together"), change.remainder, ()),
        ]
        sections.append(
            (
                text,
                grid("What moved it", change.parts, others, change.change, "the people changed"),
            )
        )
    return {
        "title": f"{why.attribute}: {group} against {reference}, under {why.model}",
        "sections": sections,
    }


def _parts_grid(
    figures: Figures,
    n: int,
    caption: str,
    features: Sequence[Any],
    others: list[_Part],
    whole: float,
    sub: str = "",
) -> Grid:
    parts: list[_Part] = [
        (Cell(p.feature, sub), p.value, (p.low, p.high)) for p in features[:MOST_PARTS]
    ]
    if small := features[MOST_PARTS:]:
        parts.append((Cell("Other features", sub), sum(part.value for part in small), ()))
    parts += [*others, (Cell("Together"), whole, ())]
    ends = [end for _, value, interval in parts for end in (value, *interval)]
    rows = [
        [
            name,
            Cell(
                figures.points(value, n),
                picture=figures.bar(n, value, (min(ends), max(ends)), interval),
            ),
        ]
        for name, value, interval in parts
    ]
    return Grid(caption, ["Part", "Points"], rows)


def flip_grid(briefing: Briefing, only: tuple[str, str, str] | None = None) -> Grid:
    figures, names = briefing.figures, briefing.history.names
    rows = [
        [
            Cell(
                f"{flip.attribute}: {names.group(flip.attribute, flip.group)}",
                f"as {names.reference(flip.attribute)}, under {flip.model}",
            ),
            *(Cell(figures.people(n, roughly=True)) for n in (flip.people, flip.gain, flip.lose)),
        ]
        for flip in briefing.findings.overview.flips
        if flip.people >= figures.min_size
        and ((flip.model, flip.attribute, flip.group) == only if only else flip.gain or flip.lose)
    ]
    columns = ["Group", "People", "Would become selected", "Would no longer be selected"]
    return Grid(
        "If only the protected attribute changed",
        columns,
        rows[:40],
        "" if only else "Models and groups with no flipped decision are left out.",
    )


def _proxy_grid(briefing: Briefing) -> Grid:
    names, figures, rows = briefing.history.names, briefing.figures, []
    for own in briefing.findings.overview.proxies:
        for proxy in own.proxies[:3]:
            if proxy.auc < 0.53:
                continue
            typical = "–"
            if proxy.label and proxy.group_share is not None:
                typical = names.value(proxy.feature, proxy.label)
                typical += f": {figures.percent(proxy.group_share)}"
                if proxy.reference_share is not None:
                    typical += f" against {figures.percent(proxy.reference_share)}"
            strength = Cell(f"{proxy.auc:.2f}", picture=bar(proxy.auc - 0.5, (0, 0.5)))
            group = f"{own.attribute}: {names.group(own.attribute, own.group)}"
            rows.append([Cell(proxy.feature, f"for {group}"), Cell(typical), strength])
    strength = Cell("Strength", "0.5 tells nothing about the group; 1 gives it away")
    return Grid(
        "Features that stand in for a group", ["Feature", "Most typical value", strength], rows
    )


def _slice_grids(briefing: Briefing) -> Iterator[Grid]:
    figures = briefing.figures
    for own in briefing.findings.slices:
        shown = own.slices[:5]
        extent = min((s.low for s in shown), default=0), max((s.high for s in shown), default=0)
        verb = "Selected" if own.metric == "spd" else "Judged correctly"
        yield Grid(
            f"{verb} most unlike the rest, under {own.model}",
            ["Who", "People", Cell(verb, "against everybody else"), "Gap in points"],
            [
                [
                    briefing.history.names.conditions(s.conditions),
                    figures.people(s.n, roughly=True),
                    Cell(
                        figures.percent(s.rate, s.n_confirmed),
                        f"against {figures.percent(s.rest_rate, s.n_confirmed)}",
                    ),
                    Cell(
                        figures.points(s.value, s.n_confirmed),
                        picture=figures.bar(s.n_confirmed, s.value, extent, (s.low, s.high)),
                    ),
                ]
                for s in shown
            ],
            f"Registrations from {days_name(own.days)}. The rates are from the confirming half.",
        )
