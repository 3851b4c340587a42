"""The demo, and all of its pages in a real browser."""

import io
import os
import re
import shutil
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from fairwatch.demo import incidents
from fairwatch.demo.history import fix_day
from tests.monitor import CommandLine

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    monitor = CommandLine(tmp_path_factory.mktemp("demo"))
    shutil.rmtree(monitor.folder)
    monitor.call("demo", monitor.folder)
    monitor.call("audit", "--direct", "--repeats", "2")
    monitor.call("record", "--from", date.today().replace(year=date.today().year - 1, day=1))
    return monitor


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        required = os.environ.get("FAIRWATCH_REQUIRE_SERVICES") == "1"
        (pytest.fail if required else pytest.skip)("Chromium is not installed: pages go unchecked")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def visit(browser, path, width):
    """The page, and whatever it asked of the network or said on the console."""
    page, noise = browser.new_page(viewport={"width": width, "height": 800}), []
    page.route(re.compile("^(?!file:|data:)"), lambda route: route.abort())
    page.on("request", lambda r: r.url == path.as_uri() or r.url[:5] == "data:" or noise.append(r))
    page.on("console", lambda message: message.type == "error" and noise.append(message.text))
    page.on("pageerror", noise.append)
    page.goto(path.as_uri())
    return page, noise


def own_pages(demo):
    return [path for path in demo.pages() if path.name != "drift.html"]


def test_planted_incidents_are_found_and_nothing_else_breaches(demo):
    breaches = demo.export("alerts", level="breach")
    assert {(a["group"] or a["metric"], a["segment"], a["state"]) for a in breaches} == {
        ("female", "", "open"),
        ("female", "Hill Country", "open"),
        ("eu", "", "resolved"),
        ("unscored", "", "resolved"),
    }
    for incident in incidents(date.today()):
        about = incident.group or "", incident.office or ""
        first = min(a["opened"] for a in breaches if (a["group"], a["segment"]) == about)
        assert 0 <= (date.fromisoformat(first) - incident.since).days <= 45
    assert "“Hill Country” stands out." in demo.text("where.html")
    assert demo.text().count("2 breaches are open") == 2  # In the title, and as the first heading.
    causes = demo.export("causes", group="female", of="change", metric="spd")
    assert [row["part"] for row in causes[:2]] == ["(whole)", "education"]


def test_it_tells_of_a_breach_a_dated_fix_and_its_resolution(demo):
    (alert,) = demo.export("alerts", group="eu", metric="spd", level="breach")
    (change,) = demo.export("changes")
    assert alert["breached"] < change["effective"] == str(fix_day(date.today())) < alert["resolved"]
    assert alert["closed"] == ""
    text = demo.text(alert["page"].removeprefix("reports/"))
    before, after = re.search(
        r"before: \+([\d.]+) points .*? After: \+?(\S+) points", text
    ).groups()
    assert float(before) > 15
    assert abs(float(after.replace("−", "-"))) < 8
    assert f"The reason given: “{change['reason']}”" in text


def test_population_resembles_the_study_and_mitigations_narrow_the_gap(demo):
    value = {
        (row["model"], row["metric"]): float(row["value"] or "nan")
        for row in demo.export("metrics", period="all")
        if row["group"] == ("female" if row["reference"] else "all")
    }
    assert value["amas", "auc"] == pytest.approx(0.64, abs=0.02)
    assert value["amas", "selection_rate"] == pytest.approx(0.10, abs=0.02)
    bases = dict.fromkeys(("reweighed", "lfr", "fair_logistic", "logistic_eop"), "logistic")
    for model, base in (bases | {"amas_eop": "amas"}).items():
        assert abs(value[model, "spd"]) < value[base, "spd"] / 2
        assert value[model, "accuracy"] > value[base, "accuracy"] - 0.02


def test_pages_say_simulated_claim_nothing_and_link_only_to_what_exists(demo):
    assert (demo.folder / "reports/index.html").stat().st_size < 2_000_000
    assert "simulated" in (demo.folder / "reports/drift.html").read_text("utf-8")[:1000]
    for path in own_pages(demo):
        text = demo.text(path)
        assert "Simulated data" in text
        assert not re.search("[<>`]", text.replace("<0.", "")), path
        assert not re.search(r"\b([Ff]air|unfair|complian\w+|nan|inf|None)\b(?![-_])", text), path
        for target in re.findall(r'<a [^>]*href="([^"#]+)', path.read_text("utf-8")):
            assert (path.parent / target).exists()


def test_pages_load_offline_fit_a_phone_pass_axe_and_print(demo, browser):
    for path in own_pages(demo):
        page, noise = visit(browser, path, 375)
        assert noise == []
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        violations = Axe().run(page).response["violations"]
        serious = [found for found in violations if found["impact"] in ("serious", "critical")]
        assert [(found["id"], found["nodes"][0]["html"]) for found in serious] == [], path
        sheets = [
            sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
        ]
        assert all(sheet.strip() for sheet in sheets)
        assert "Made by fairwatch" in sheets[-1]
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less the margins.
        assert page.evaluate("document.documentElement.scrollWidth") == 688, path
        page.close()


def test_evidently_drill_down_works_offline_and_is_rebuilt_only_for_new_counts(demo, browser):
    path = demo.folder / "reports/drift.html"
    page, noise = visit(browser, path, 1200)
    page.get_by_text("education", exact=True).wait_for()
    assert [request for request in noise if not isinstance(request, str)] == []
    written = path.stat().st_mtime_ns
    demo.call("run", "--direct")
    assert path.stat().st_mtime_ns == written
    assert "Evidently's report" in demo.text()
