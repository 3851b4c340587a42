"""Is a gap explained by something legitimate? The comparison within strata."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairwatch.analysis.counts.conditional import is_reversal
from fairwatch.analysis.counts.counter import STRATUM
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.analysis.counts.measure import measure
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import heading, pick
from fairwatch.reports.parts import Cell, Grid
from fairwatch.reports.wording import listed

MOST_COMPARISONS, MOST_STRATA = 6, 30


def reversals(briefing: Briefing) -> Iterator[str]:
    for comparison in _comparisons(briefing):
        if text := _reversal(briefing, *comparison):
            yield text


def like_for_like(
    briefing: Briefing, model: str, attribute: str, group: int
) -> dict[str, Any] | None:
    """None without strata, or where they may not be shown."""
    history, figures, on = briefing.history, briefing.figures, briefing.workspace.config.conditional
    if not on:
        return None
    found = {
        name: pick(history.measure(model, attribute, name, WHOLE), group)
        for name in ("spd", "conditional_spd", "cdd")
    }
    if not figures.is_shown(found["conditional_spd"]):
        return None
    labels, counts = history.split(STRATUM, model, attribute)
    sides = counts[:, [group, 0]].sum(axis=0)
    rates, gaps = measure(METRICS["selection_rate"], sides), measure(METRICS["spd"], *sides)
    shown = np.flatnonzero(figures.is_shown(gaps))
    shown = np.sort(shown[np.argsort(-rates.n.sum(axis=0)[shown], kind="stable")[:MOST_STRATA]])
    extent = min([-0.05, *gaps.low[shown]]), max([0.05, *gaps.high[shown]])
    rows = []
    for i in shown:
        parts = labels[i].split(" & ")
        name = (
            " & ".join(map(history.names.value, on.on, parts))
            if len(parts) == len(on.on)
            else labels[i]
        )
        gap = figures.cell(METRICS["spd"], pick(gaps, i))
        picture = figures.bar(gaps.smallest[i], gaps.value[i], extent, (gaps.low[i], gaps.high[i]))
        rows.append(
            [
                Cell(name),
                *(
                    Cell(
                        figures.percent(rates.value[side, i], rates.n[side, i]),
                        f"of {figures.people(rates.n[side, i], roughly=True)}",
                    )
                    for side in (0, 1)
                ),
                Cell(gap.text, gap.sub, picture=picture),
            ]
        )
    names = [history.names.group(attribute, history.groups[attribute][i]) for i in (group, 0)]
    return {
        "title": f"{attribute}: {names[0]} against {names[1]}, under {model}",
        "reversal": _reversal(briefing, model, attribute, group),
        "summary": Grid(
            "Overall, and like for like",
            ["Measure", "Value"],
            [[heading(METRICS[n]), figures.cell(METRICS[n], own)] for n, own in found.items()],
        ),
        "strata": Grid(
            f"Within each {listed(list(on.on))}",
            [
                " & ".join(on.on),
                *(Cell(name, "selected") for name in names),
                heading(METRICS["spd"]),
            ],
            rows,
            "Small strata are withheld here, and count in the figures above."
            * (len(shown) < len(labels)),
        ),
    }


def all_like_for_like(briefing: Briefing) -> list[dict[str, Any]]:
    found = (like_for_like(briefing, *comparison) for comparison in _comparisons(briefing))
    return [own for own in found if own]


def _comparisons(briefing: Briefing) -> list[tuple[str, str, int]]:
    if not briefing.workspace.config.conditional or not briefing.history.starts:
        return []
    return [
        (model, attribute, group)
        for model in briefing.main_models
        for attribute in briefing.workspace.plain_attributes
        for group, _ in briefing.shown_groups(attribute)
        if group
    ][:MOST_COMPARISONS]


def _reversal(briefing: Briefing, model: str, attribute: str, group: int) -> str:
    history, on = briefing.history, briefing.workspace.config.conditional
    assert on
    sides = history.split(STRATUM, model, attribute).counts[:, [group, 0]].sum(axis=0)
    overall, within = (
        pick(history.measure(model, attribute, name, WHOLE), group)
        for name in ("spd", "conditional_spd")
    )
    if not (briefing.figures.is_shown(within) and is_reversal(*sides)):
        return ""
    name = history.names.group(attribute, history.groups[attribute][group])
    whole, like = (briefing.figures.figure(METRICS["spd"], own) for own in (overall, within))
    return (
        f"A Simpson's reversal: the selection gap of {model} for {attribute} “{name}” is "
        f"{whole} overall, but {like} among people "
        f"with the same {listed(list(on.on))}. The overall gap comes from who is in which stratum."
    )
