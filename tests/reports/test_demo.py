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

from fairwatch import Monitor
from fairwatch.demo import incidents
from fairwatch.demo.history import fix_day
from tests.monitor import CommandLine, living_on
from tests.reports.reading import Page, words

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("demo")]
TODAY = date(2027, 1, 5)


@pytest.fixture(scope="module", autouse=True)
def today():
    with living_on(TODAY):
        yield


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    monitor = CommandLine(tmp_path_factory.mktemp("demo"))
    shutil.rmtree(monitor.folder)
    monitor.call("demo", monitor.folder)
    monitor.call("audit", "--direct", "--repeats", "2")
    monitor.call("record", "--from", "2026-01-01")
    return monitor


@pytest.fixture(scope="module")
def german(demo, tmp_path_factory):
    monitor = CommandLine(tmp_path_factory.mktemp("german"))
    shutil.copytree(demo.folder, monitor.folder, dirs_exist_ok=True)
    shutil.rmtree(monitor.folder / "reports")
    config = monitor.folder / "fairwatch.toml"
    config.write_text('language = "de"\n' + config.read_text("utf-8"), "utf-8")
    monitor.call("run", "--direct")
    return monitor


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        required = os.environ.get("FAIRWATCH_REQUIRE_SERVICES") == "1"
        (pytest.fail if required else pytest.skip)("Chromium is not installed: pages go unchecked")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Gives the page, and whatever it asked of the network or said on the console.

    A test has one tab, since opening one takes longer than checking most pages.
    """
    page, noise, own = browser.new_page(), [], None
    page.route(re.compile("^(?!file:|data:)"), lambda route: route.abort())
    page.on("request", lambda r: r.url == own or r.url[:5] == "data:" or noise.append(r))
    page.on("console", lambda message: message.type == "error" and noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error))

    def go_to(path, width):
        nonlocal own
        own = path.as_uri()
        noise.clear()
        page.emulate_media(media="null")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(own)
        return page, noise

    with page:
        yield go_to


def own_pages(demo):
    return [path for path in demo.pages() if path.name != "drift.html"]


def test_planted_incidents_are_found_and_nothing_else_breaches(demo):
    breaches = demo.export("alerts", level="breach", part_of="")
    assert {(a["group"] or a["metric"], a["segment"], a["state"]) for a in breaches} == {
        ("female", "", "open"),
        ("female", "Hill Country", "open"),
        ("eu", "", "resolved"),
        ("unscored", "", "resolved"),
        ("departures", "", "open"),
    }
    assert "In office “Riverside”, the issued decisions do not follow the rule" in demo.text()
    for incident in incidents(TODAY):
        about = incident.group or "", incident.office or ""
        found = [a for a in breaches if (a["group"], a["segment"]) == about]
        first = min(a["breached"] for a in found if a["metric"] != "departures")
        assert 0 <= (date.fromisoformat(first) - incident.since).days <= 45
    assert re.search(
        "“Hill Country” stands out|most of all “Hill Country”", demo.text("where.html")
    )
    each_since = (
        r"for women \(since \d+ (Sep|Oct) 2026\) and women in office “Hill Country” \(since"
    )
    assert re.search(each_since, demo.text())
    assert demo.text().count("2 breaches are open") == 2  # In the title, and as the first heading.
    causes = demo.export("causes", group="female", of="change", metric="spd")
    assert [row["part"] for row in causes[:2]] == ["(whole)", "education"]


def test_it_tells_of_a_breach_a_dated_fix_and_its_resolution(demo):
    (alert,) = demo.export("alerts", model="amas", group="eu", metric="spd", level="breach")
    (change,) = demo.export("changes", new="eu_remedy")
    assert alert["breached"] < change["effective"] == str(fix_day(TODAY)) < alert["resolved"]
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


def one_of_each_kind(monitor):
    """With the letter and the bundle's own pages."""
    aside = monitor.folder / "aside"
    monitor.call("explain", "150000", "--letter", "-o", aside / "letter.html")
    shutil.unpack_archive(Monitor(monitor.folder).record(bundle=True), aside)
    alerts = {
        (a["kind"], a["metric"], a["state"], a["by"]): a["page"] for a in monitor.export("alerts")
    }
    reports = monitor.folder / "reports"
    return [
        *(path for path in own_pages(monitor) if path.parent == reports),
        *(monitor.folder / page for page in alerts.values()),
        *(reports / f"cards/{name}.html" for name in ("amas", "blind_remedy-v1", "lfr-v1")),
        *(aside / f"{name}.html" for name in ("letter", "index", "plan")),
    ]


def printed(page):
    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]


@pytest.mark.parametrize("language", ["demo", "german"])
def test_pages_load_offline_fit_a_phone_pass_axe_and_print(language, visit, request):
    for path in one_of_each_kind(request.getfixturevalue(language)):
        page, noise = visit(path, 375)
        assert noise == []
        sheets = printed(page)
        assert all(sheet.strip() for sheet in sheets)
        assert "fairwatch 0." in sheets[-1]
        assert f"{len(sheets)} / {len(sheets)}" in sheets[-1]
        if path.name in ("brief.html", "letter.html"):
            assert len(sheets) == 1, path
        if path.name == "index.html":
            assert len(sheets) <= 2, path
        if path.name == "record.html":
            last_lines = {
                re.sub(r"\d+ / \d+$", "", sheet).strip().split("\n")[-1] for sheet in sheets
            }
            assert not last_lines & set(page.locator("h2, h3, caption").all_inner_texts())
        page.evaluate(
            "document.querySelectorAll('details:not(.values)').forEach(d => d.open = true)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        wide = (
            "[...document.querySelectorAll('.scroll')].filter(t => t.scrollWidth > t.clientWidth)"
        )
        assert page.evaluate(f"{wide}.map(t => t.ariaLabel)") == [], path
        violations = Axe().run(page).response["violations"]
        serious = [found for found in violations if found["impact"] in ("serious", "critical")]
        assert [(found["id"], found["nodes"][0]["html"]) for found in serious] == [], path
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less the margins.
        assert page.evaluate("document.documentElement.scrollWidth") == 688, path


def test_a_phones_first_screen_says_how_fresh_the_data_is(german, visit):
    page, _noise = visit(german.folder / "reports/index.html", 375)
    box = page.locator(".fresh").bounding_box()
    assert box["y"] + box["height"] < 667


def test_a_link_opens_the_folded_part_that_it_names(demo, visit):
    page, _noise = visit(demo.folder / "reports/index.html", 1200)
    assert not page.locator("#timeline").is_visible()
    page.goto(f"{page.url}#timeline")
    page.locator("#timeline").wait_for(timeout=5_000)
    assert page.locator("#timeline").is_visible()


def test_the_breach_names_the_harm_and_one_cause_that_the_why_page_shares(demo):
    (alert,) = demo.export("alerts", model="amas", group="female", level="breach", by="")
    assert re.match(
        r"Women were refused support [\d.]+ points more often than men", alert["headline"]
    )
    page = Page(demo, alert["page"].removeprefix("reports/"))
    cause = page.html.select_one("p.lead")
    said = re.search(
        r"Among women, .* “apprenticeship” went from ([\d.]+)% .* to ([\d.]+)% ", words(cause)
    )
    assert list(map(float, said.groups())) == pytest.approx([19, 53], abs=4)
    assert words(cause) in demo.text("why.html")
    assert "The mix of education shifted" in demo.text(cause.a["href"].removeprefix("../"))
    for question in ("Now", "How much", "How many people", "How sure"):
        assert re.search(r"\d+ \w{3} \d{4} to", page.answers()[question]), question
    for path in own_pages(demo):
        assert "third_country" not in demo.text(path), path


def test_the_record_and_the_live_card_begin_with_the_breaches_and_totals_add_up(demo):
    for name in ("record.html", "cards/amas.html"):
        top = words(Page(demo, name).html.select_one("main .verdict"))
        assert re.match(r"Breaches: 2 open on .*, and [12] ended. Women were refused support", top)
        assert demo.text(name).index(top) < demo.text(name).index("What was in force")
    record = Page(demo, "record.html")
    row = record.table("From registrations to decisions")["AMAS"]
    registered, *parts = (int(words(cell).replace(",", "")) for cell in row.values())
    assert registered == sum(parts)
    assert record.answers()["Registrations"] == f"About {registered:,}"
    by_gender = record.column("By gender", "People scored").values()
    assert sum(int(re.sub(r"\D", "", n)) for n in by_gender) == pytest.approx(parts[0], abs=20)


def test_the_brief_tells_what_was_done_and_whether_it_worked(demo):
    text = demo.text("brief.html")
    assert "the rule to follow was that of EU rule. The reason given: “EU citizens were" in text
    assert re.search(
        r"Selection gap for EU citizens: \+[12]\d.* points before .* back inside the limit", text
    )
    assert 'href="audit.html"' in (demo.folder / "reports/documents.html").read_text("utf-8")


def test_evidently_drill_down_works_offline_and_is_rebuilt_only_for_new_counts(demo, visit):
    path = demo.folder / "reports/drift.html"
    page, noise = visit(path, 1200)
    page.get_by_text("education", exact=True).wait_for()
    assert page.get_by_text("Back to the overview").is_visible()
    assert not re.search(r"\d\.\d{5}", page.inner_text("body").partition("Column")[0])
    assert [request for request in noise if not isinstance(request, str)] == []
    written = path.stat().st_mtime_ns
    demo.call("run", "--direct")
    assert path.stat().st_mtime_ns == written
    assert "Evidently's report" in demo.text()
