"""Pages and messages are ready for a second language, and the store holds none."""

import re
from gettext import NullTranslations

import duckdb
import pytest
from babel.messages import frontend, pofile
from bs4 import BeautifulSoup

import fairwatch
from fairwatch.domain.metrics import METRICS
from fairwatch.support.language import catalogue
from tests.documents import ROOT
from tests.monitor import cohort, daily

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
def bracketed(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    words = ["pybabel", "-q", "extract", "-F", "pyproject.toml", "-o", str(tmp_path / "all.pot")]
    frontend.CommandLineInterface().run([*words, "--ignore-dirs", ".* tests", "."])
    with (tmp_path / "all.pot").open("rb") as file:
        token = catalogue.set(Bracketed({message.id for message in pofile.read_po(file)}))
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
