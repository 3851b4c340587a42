"""Every word is translated, and the store holds none."""

import re
from gettext import NullTranslations

import duckdb
import pytest
from babel.messages import frontend, pofile
from bs4 import BeautifulSoup

import fairwatch
from fairwatch.domain.metrics import METRICS
from fairwatch.support.language import CATALOGUES, catalogue
from tests.documents import ROOT
from tests.monitor import cohort, daily
from tests.policy.cases import heard

NOT_MARKED = re.compile(
    r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*|\w+-[0-9a-f]{8}|[0-9a-f]{16}"
    r"|fairwatch alerts ack|--note|\(missing\)|observed|score is missing"
    r"|(to )?under [\d.]+|and over"
)
"""Dates, ids, digests, a command, and labels that the exports hold too."""
USERS_WORDS = {"Fairness", "monitor", "gender", "male", "female", "column", "score"}


class Bracketed(NullTranslations):
    """A language that puts brackets around each message that a translator would be given."""

    def __init__(self, known):
        super().__init__()
        self.known = known

    def gettext(self, message):
        assert message in self.known
        return f"⟦{message}⟧"

    def ngettext(self, one, many, number):
        assert (one, many) in self.known
        return f"⟦{one if number == 1 else many}⟧"


@pytest.fixture
def messages(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    words = ["pybabel", "-q", "extract", "-F", "pyproject.toml", "-o", str(tmp_path / "all.pot")]
    frontend.CommandLineInterface().run([*words, "--ignore-dirs", ".* tests", "."])
    with (tmp_path / "all.pot").open("rb") as file:
        return {message.id for message in pofile.read_po(file) if message.id}


@pytest.fixture
def bracketed(messages):
    token = catalogue.set(Bracketed(messages))
    yield
    catalogue.reset(token)


@pytest.fixture
def eventful(monitor):
    monitor.configure(
        outcomes={"column": "outcome", "horizon": "1 month"},
        limits=[{"metric": "spd", "within": 0.1}, {"metric": "eod_fpr", "within": 0.1}],
        drift={"drill_down": False, "reference_periods": 1},
    )
    unscored = [(*row[:3], "", 1) for row in cohort("2025-03-15", "male", 3000, 0, prefix="x")]
    monitor.write("reg.csv", daily("2025-01-01", [0] * 31 + [0.3] * 59, n=40) + unscored)
    return monitor


def untranslated(text):
    replaced = True
    while replaced:
        text, replaced = re.subn("⟦[^⟦⟧]*⟧", " ", text)
    return set(re.findall(r"[A-Za-z_]{2,}", NOT_MARKED.sub(" ", text))) - USERS_WORDS - set(METRICS)


def test_every_word_on_every_page_comes_from_the_catalogue(eventful, bracketed):
    api = fairwatch.Monitor(eventful.folder)
    summary = api.run("2025-04-01")
    assert summary.problems == []
    api.acknowledge(summary.breaches[0].id, by="x")
    api.audit(repeats=2, as_of="2025-04-01")
    assert {"fairness", "data", "drift"} == set(api.export("alerts").kind)
    for page in eventful.pages():
        html = BeautifulSoup(page.read_text("utf-8"), "html.parser")
        for lines in html.select("pre"):
            lines.clear()
        spoken = [tag[name] for name in ("aria-label", "title") for tag in html.select(f"[{name}]")]
        assert untranslated(" ".join([html.get_text(" "), *spoken])) == set(), page.name


def test_stored_alerts_are_worded_in_the_language_of_the_moment(eventful, request):
    api = fairwatch.Monitor(eventful.folder)
    english = api.run("2025-04-01").breaches[0].headline
    with duckdb.connect(eventful.folder / "fairwatch.duckdb", read_only=True) as store:
        stored = str(store.sql("SELECT json FROM alerts UNION SELECT json FROM memos").fetchall())
    assert "points more often" in english
    assert not re.search("more often|could not score|shifted", stored)
    request.getfixturevalue("bracketed")
    translated = api.alerts()[0].headline
    assert translated.startswith("⟦")
    assert re.sub("[⟦⟧]", "", translated) == english


@pytest.mark.parametrize("path", sorted(CATALOGUES.glob("*.po")), ids=lambda path: path.stem)
def test_each_language_has_every_message_with_its_placeholders_and_tags(messages, path):
    def parts(text):
        return set(re.findall(r"%\(\w+\)s|%%|%|</?\w+|`[^`]*`", str(text)))

    with path.open("rb") as file:
        translated = {m.id: m.string for m in pofile.read_po(file) if m.id and not m.fuzzy}
    assert messages - translated.keys() == set()
    assert translated.keys() - messages == set()
    assert [id for id, text in translated.items() if not all(text) or not text] == []
    assert [id for id, text in translated.items() if parts(id) != parts(text)] == []


def test_german_has_austrian_dates_and_numbers_in_pages_and_messages(eventful, web):
    eventful.configure(
        language="de",
        selection="burden",
        labels={"FEMALE": "Frauen", "male": "Männer", "gender": "Geschlecht"},
        notify=[{"url": web.url}],
    )
    eventful.run("2025-04-01")
    text = eventful.text()
    harm = r"Frauen erhielten um \d\d,\d Prozentpunkte häufiger die ungünstige Entscheidung"
    assert re.search(harm, text)
    assert re.search(harm, str(heard(web)))
    assert "Jänner 2025" in text
    assert "rund 10.200 Personen, vorgemerkt seit 1. Jän. 2025" in text
    assert "die Angabe „score“ fehlt" in text
    assert {row["group"] for row in eventful.export("counts")} == {"all", "female", "male"}
    for page in eventful.pages():
        html = BeautifulSoup(page.read_text("utf-8"), "html.parser")
        assert html.html["lang"] == "de"
        for code in html.select("code"):
            code.clear()
        english = r"\b(the|and|of|to|is|under|missing|female|male|\d+\.\d{1,2})\b(?!\.\d)"
        assert re.findall(english, html.main.get_text(" ")) == [], page.name


def test_an_unknown_language_is_refused(monitor):
    monitor.configure(language="fr")
    assert 'language "fr" is unknown. Known: en, de.' in monitor.run(status=2)
