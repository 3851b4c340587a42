"""Figures, sentences and charts, against values worked out by hand.

Each month has 200 people of each gender. The models select this many of them:

    month      m: female  male  diverse     even: each
    January           70    80       68             76
    February          60    80       68             76
    March             20    80       68             76

The first 100 of each 200 have a positive outcome, and both models select from the front.
"""

from datetime import date

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from tests.monitor import BASIC, HEADER, CommandLine, daily
from tests.reports.reading import Page, bar_length, words

pytestmark = pytest.mark.xdist_group("pages")

SELECTED = {"female": (70, 60, 20), "male": (80, 80, 80), "diverse": (68, 68, 68)}
EVEN = {"kind": "column", "column": "even", "threshold": 0.5}


def filled(folder, **settings):
    monitor = CommandLine(folder, models=BASIC["models"] | {"even": EVEN}, **settings)
    rows = [
        (
            f"{gender}-{month}-{i}",
            f"2025-0{month}-{1 + i % 4}",
            gender,
            0.9 if i < selected else 0.1,
            int(i < 100),
            0.9 if i < 76 else 0.1,
            "late" if i % 2 else "early",
        )
        for gender, by_month in SELECTED.items()
        for month, selected in enumerate(by_month, 1)
        for i in range(200)
    ]
    monitor.write("reg.csv", rows, (*HEADER, "even", "shift"))
    monitor.run("2025-04-01")
    return monitor


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    return filled(folder, features={"shift": "category"}, selection="benefit")


def alert_page(monitor, **where):
    (alert,) = monitor.export("alerts", kind="fairness", **where)
    return Page(monitor, alert["page"].removeprefix("reports/"))


def test_trend_chart_draws_each_months_gap_against_its_axis(monitor):
    chart = Page(monitor).chart("Gender: female against male")
    across, gaps = chart.line()
    assert gaps == pytest.approx([-5, -10, -30], abs=0.1)
    assert across == sorted(across)
    assert chart.limits() == pytest.approx([-10, 10], abs=0.1)
    assert chart.flagged() == pytest.approx([-30], abs=0.1)  # February is on the limit.


def test_larger_values_stand_higher(monitor):
    for chart in (Page(monitor).chart("female"), Page(monitor, "models.html").chart("female")):
        downwards = [value for _, value in sorted(chart.y_axis)]
        assert downwards == sorted(downwards, reverse=True)


def test_band_is_each_months_interval(monitor):
    lows, highs = Page(monitor).chart("Gender: female against male").band()
    for selected, low, high in zip(SELECTED["female"], lows, highs, strict=True):
        expected = confint_proportions_2indep(selected, 200, 80, 200, method="newcomb")
        outward = np.floor(100 * expected[0]), np.ceil(100 * expected[1])
        assert (low, high) == pytest.approx(outward, abs=0.1)


def test_a_chart_lists_each_months_value(monitor):
    rows = Page(monitor).chart("Gender: female against male").figure.select(".values tbody tr")
    assert list(map(words, rows)) == ["March 2025 −30", "February 2025 −10", "January 2025 −5"]


def test_groups_without_a_limit_say_so(tmp_path):
    groups = BASIC["groups"] | {"shift": {"reference": "early"}}
    text = filled(
        tmp_path, groups=groups, limits=[BASIC["limits"][0] | {"groups": ["gender"]}]
    ).text()
    gender, shift = text.split("By gender")[1].split("By shift")[:2]
    assert ("Under a limit: Selection gap." in gender, "No limit applies here" in shift) == (
        True,
        True,
    )


def test_each_groups_line_has_its_own_legend(monitor):
    page = Page(monitor)
    page.html = page.html.select_one("#trends")
    chart = page.chart("Selection rate by gender")
    for gender, selected in SELECTED.items():
        assert chart.line(gender)[1] == pytest.approx([n / 2 for n in selected], abs=0.1)


def test_group_table_gives_rates_and_gaps_and_marks_only_what_is_outside(monitor):
    present = Page(monitor).table("By gender")  # From the open breach's month on.
    assert words(present["female"]["Selection gap (spd)"]).startswith("−30 ")
    table = Page(monitor, "record.html").table("By gender")
    said = {name: [next(c.stripped_strings) for c in row.values()] for name, row in table.items()}
    assert said == {
        "male": ["about 600", "40.0%", "reference", "reference", "reference"],
        "diverse": ["about 600", "34.0%", "−6.0", "0", "−12"],
        "female": ["about 600", "25.0%", "−15.0", "0", "−30"],
    }
    assert [name for name, row in table.items() if "outside the limit" in str(row)] == ["female"]


def test_alert_says_who_was_selected_less_and_how_many_fewer(monitor):
    page = alert_page(monitor)
    assert words(page.html.h1) == (
        "People with gender “female” got the unfavourable decision 30 points more often than "
        "people with gender “male”, as calculated from the score"
    )
    answers = page.answers()
    assert answers["How much"].startswith(
        "Of scored people, 10% were selected among “female”, and 40% among “male”."
    )
    assert answers["How much"].endswith("−30 points. The limit is ±10 points.")
    assert answers["How many people"] == (
        "Of about 200 scored people among “female”, about 60 fewer were selected than at the rate "
        "of “male”."
    )
    assert answers["Since when"] == (
        "Likeliest since 1 Mar 2025. It may have begun on any day from 4 Feb 2025 to 2 Mar 2025. "
        "These figures are for registrations from 1 Mar 2025 to 4 Mar 2025."
    )
    assert answers["Other models"].startswith("The best alternative is “even”")


def test_alert_says_more_where_the_group_is_selected_more(tmp_path):
    page = alert_page(filled(tmp_path, groups={"gender": {"reference": "female"}}), group="male")
    assert words(page.html.h1) == (
        "m selected gender “male” 30 points more often than “female”, as calculated from the score"
    )
    assert "about 60 more were selected" in page.answers()["How many people"]


def test_models_page_says_which_model_keeps_the_limit(monitor):
    (advice,) = monitor.export("advice")
    said = Page(monitor, "models.html").column("In place of m", "Limits")
    assert said == {"even": advice["note"]}
    assert (advice["verdict"], advice["note"]) == ("within", "It keeps every limit.")


def test_models_page_says_who_gains_and_who_loses_selection(monitor):
    page = Page(monitor, "models.html")
    assert page.column("By group", "Gain selection") == {
        "gender: male": "0",
        "gender: diverse": "about 20",  # 3 × 8
        "gender: female": "about 80",  # 6 + 16 + 56
    }
    assert page.column("By group", "Lose selection") == {
        "gender: male": "about 10",  # 3 × 4
        "gender: diverse": "0",
        "gender: female": "0",
    }
    movers = page.column("Their commonest profiles", "They")
    assert {they for profile, they in movers.items() if "= female" in profile} == {"gain"}


def test_scatter_places_each_model_by_its_gap_and_accuracy(monitor):
    points = Page(monitor, "models.html").chart("Gender: female").points()
    # In March, all 300 negatives are judged correctly, and so is everyone selected: 168 and 228.
    assert points["m"] == pytest.approx((-30, 100 * 468 / 600), abs=0.1)
    assert points["even"] == pytest.approx((0, 100 * 528 / 600), abs=0.1)


def test_record_sets_each_rate_against_the_highest_and_marks_under_four_fifths(monitor):
    page = Page(monitor, "record.html")
    ratios = page.column("Impact ratios by gender", "Impact ratio")
    assert ratios["male"] == "1.00 the benchmark"
    assert ratios["diverse"].startswith("0.84 ")  # 34 / 40, to the nearest 0.02
    assert ratios["female"].startswith("0.62 ")  # 25 / 40
    assert [name for name, said in ratios.items() if "under four fifths" in said] == ["female"]
    assert "divided by that of male" in words(page.html)


def test_parts_of_a_gap_add_up_and_their_bars_point_the_same_way(monitor):
    parts = alert_page(monitor).table("What carries the gap")
    assert {name: words(row["Points"]) for name, row in parts.items()} == {
        "shift": "0",
        "Remainder": "−30",
        "Together": "−30",
    }
    assert bar_length(parts["Together"]["Points"]) < -100
    assert bar_length(parts["shift"]["Points"]) == 0


def test_alert_says_so_when_no_other_model_would_have_kept_the_limit(tmp_path):
    monitor = filled(tmp_path)
    monitor.configure(models=BASIC["models"] | {"twin": EVEN | {"column": "score"}})
    monitor.run("2025-04-01")
    assert alert_page(monitor).answers()["Other models"] == (
        "No other configured model keeps every limit and does the same job."
    )


def test_why_page_says_who_would_be_selected_as_a_member_of_the_reference(tmp_path):
    (tmp_path / "formula.toml").write_text(
        'title = "Men only"\nprovenance = "Made up."\nintercept = 0\n'
        "[inputs.gender]\ncoefficients = { male = 1, female = -1, diverse = -1 }\n"
    )
    monitor = filled(tmp_path)
    formula = {"kind": "coefficients", "file": "formula.toml", "threshold": 0.5, "live": True}
    monitor.configure(models={"m": formula})
    monitor.run("2025-04-01")
    flips = Page(monitor, "why.html").table("If only the protected attribute changed")
    assert {name: words(cell) for name, cell in flips["gender: female"].items()} == {
        "People": "about 600",
        "Would become selected": "about 600",
        "Would no longer be selected": "0",
    }


def test_the_brief_names_the_reference_where_that_is_the_worse_off(tmp_path):
    monitor = filled(tmp_path, selection="burden", labels={"male": "men", "female": "women"})
    text = monitor.text("brief.html")
    assert "outside the limit for men (since" in text
    assert "Men got the unfavourable decision 30 points more often than women" in text
    assert (
        "from 1 Mar 2025 to 4 Mar 2025: Of about 200 scored people among men, about 60 more" in text
    )


def test_why_leads_with_a_recorded_change_of_the_model(another):
    model = BASIC["models"]["m"] | {"changes": [{"from": date(2025, 3, 1), "threshold": 0.7}]}
    changed = another(models={"m": model}, features={"shift": "category"})
    rows = [
        (id, day, gender, 0.6 if score > 0.5 and gender == "female" else score, known, "ab"[i % 2])
        for i, (id, day, gender, score, known) in enumerate(daily("2025-01-01", [0] * 90))
    ]
    changed.write("reg.csv", rows, (*HEADER, "shift"))
    changed.run("2025-04-01")
    cause = words(alert_page(changed).html.select_one("p.lead"))
    assert cause.endswith("On 1 Mar 2025, the threshold went from 0.5 to 0.7.")


def test_a_label_for_a_bare_code_is_refused(another):
    assert "[values.COLUMN]" in another(labels={"1": "parents"}).run(status=2)
