"""The one rule for small groups."""

import numpy as np
import pytest

from fairwatch.config.schema import Limit
from fairwatch.counts.measure import measure
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.numbers import Numbers
from tests.monitor import HEADER, cohort
from tests.reports.reading import Page, words

RATE, SPD, DI = (METRICS[name] for name in ("selection_rate", "spd", "di"))
SHOW = Numbers(Disclosure(10), [Limit("spd", within=0.1), Limit("di", min=0.8, max=1.25)])


def measured(metric, *sides):
    counts = np.zeros((len(sides), 12), int)
    counts[:, [6, 2]] = [(selected, people - selected) for selected, people in sides]
    return measure(metric, *counts)


@pytest.mark.parametrize(
    ("metric", "value", "people", "text"),
    [
        (RATE, 0.014, 5000, "1.4%"),
        (RATE, 0.006, 5000, "0.6%"),
        (RATE, 0.014, 600, "1.5%"),
        (RATE, 0.002, 400, "at most 1%"),
        (RATE, 0, 400, "0%"),
        (RATE, 1, 99, "at least 95%"),
        (DI, 0.78, 300, "under 0.80"),
        (METRICS["impact_ratio"], 0.78, 300, "under 0.80"),
        (SPD, 0.124, 50, "over +10 points"),
        (SPD, 0.078, 50, "+10 points"),
        (SPD, -0.124, 50, "under −10 points"),
        (SPD, 1, 20, "at least +80 points"),
    ],
)
def test_a_figure_reads_as_its_own_people_allow(metric, value, people, text):
    assert SHOW.value(metric, value, people) == text


def test_intervals_widen_and_no_figure_changes_its_side_of_a_limit():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        people = np.exp(rng.uniform(np.log(10), np.log(5000), 2)).astype(int)
        sides = list(zip(rng.binomial(people, [0.4, 0.3]), people, strict=True))
        for metric, ends in ((SPD, (-0.1, 0.1)), (DI, (0.8, 1.25))):
            found = measured(metric, *sides)
            if np.isnan(found.value):
                continue
            value, low, high = SHOW.rounded(metric, found)
            assert low <= found.low + 1e-9
            assert high >= found.high - 1e-9
            for exact, shown in ((found.value, value), (found.low, low), (found.high, high)):
                is_inside = [ends[0] - 1e-9 <= each <= ends[1] + 1e-9 for each in (exact, shown)]
                assert is_inside[0] == is_inside[1] or (shown != value and shown in ends)


@pytest.mark.parametrize("people", [10, 12, 20, 39, 40, 99])
def test_none_of_a_small_group_looks_like_one_and_all_like_all_but_one(people):
    cells = [SHOW.cell(RATE, measured(RATE, (k, people))) for k in (0, 1, people - 1, people)]
    assert cells[0] == cells[1]
    assert cells[2] == cells[3]
    assert SHOW.share(0, people) == SHOW.share(1, people)


def test_a_tiny_group_leaves_the_others_figures_as_they_were(monitor):
    monitor.write(
        "reg.csv", cohort("2025-01-15", "male", 5000, 70) + cohort("2025-01-15", "female", 5000, 30)
    )
    monitor.write("reg2.csv", cohort("2025-01-15", "diverse", 3, 1))
    monitor.run()
    assert "male about 5,000 1.4%" in monitor.text()
    assert "female about 5,000 0.6%" in monitor.text()


def test_one_more_person_shows_neither_in_a_head_count_nor_in_a_rate(monitor):
    def table(as_of):
        monitor.run(as_of)
        return [
            next(cell.stripped_strings)
            for cell in Page(monitor).table("By gender")["female"].values()
        ][:3]

    monitor.write(
        "reg.csv", cohort("2025-01-15", "male", 387, 120) + cohort("2025-01-15", "female", 387, 124)
    )
    before = table("2025-01-20")
    monitor.write("reg2.csv", cohort("2025-01-20", "female", 1, 1))
    assert table("2025-01-21") == before
    assert before == ["about 390", "32%", "+1"]


def test_no_page_names_a_number_that_one_person_holds(monitor):
    monitor.configure(
        features={"children": "number"}, drift={"reference_periods": 1, "drill_down": True}
    )
    before = [(*row, i % 3) for i, row in enumerate(cohort("2024-12-15", "male", 300, 90))]
    before[0] = (*before[0][:-1], 8731)
    monitor.write(
        "reg.csv",
        before + [(*row, 2) for row in cohort("2025-01-15", "male", 300, 90)],
        (*HEADER, "children"),
    )
    monitor.run()
    assert "“2 and over” went from" in monitor.text()
    assert [page.name for page in monitor.pages() if "under 8731" in page.read_text("utf-8")] == []
    assert [
        page.name
        for page in monitor.pages()
        if page.name != "drift.html" and "8731" in page.read_text("utf-8")
    ] == []


def test_pages_read_alike_whether_none_or_one_of_a_small_office_is_selected(another):
    def pages(selected):
        monitor = another(caseworkers={"decision": "final", "positive": ["A"], "office": "office"})
        rows = [(*row, "Big", "B") for row in cohort("2025-01-15", "male", 400, 120, 1)]
        rows += [(*row, "Tiny", "B") for row in cohort("2025-01-15", "female", 30, selected, 1)]
        monitor.write("reg.csv", rows, (*HEADER, "office", "final"))
        monitor.run()
        tables = {"where.html": "Selection rate by office", "why.html": "Overrides by office"}
        found = [Page(monitor, name).table(caption)["Tiny"] for name, caption in tables.items()]
        performance = Page(monitor).column("How well m predicts", "female")
        return [[words(cell) for cell in row.values()] for row in found], performance["Precision"]

    assert pages(0) == pages(1)
