"""The docs' examples run, and their lists are complete."""

import doctest
import re
from datetime import date

import msgspec
import pytest
from click.testing import CliRunner

import fairwatch
from fairwatch.alerts.kinds import KINDS as ALERT_KINDS
from fairwatch.cli import cli
from fairwatch.config import schema
from fairwatch.domain.metrics import METRICS
from fairwatch.exports import TABLES
from fairwatch.models.kinds import KINDS as MODEL_KINDS
from tests.documents import ROOT
from tests.monitor import living_on


def lacking(names, *pages):
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages)
    return sorted(name for name in names if not re.search(rf"(?m)(`|\[|^|\.){name}\b", text))


@pytest.mark.xdist_group("examples")  # It is long, and groups begin first.
@pytest.mark.long
def test_python_examples_print_what_they_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, flags = str(ROOT / "docs/python.md"), doctest.NORMALIZE_WHITESPACE
    with living_on(date(2027, 1, 2)):
        result = doctest.testfile(page, module_relative=False, optionflags=flags, encoding="utf-8")
    assert result.failed == 0
    assert result.attempted > 10


def test_every_command_export_kind_and_method_is_listed():
    assert lacking([*cli.commands, *TABLES], "commands") == []
    assert lacking(ALERT_KINDS, "alerts") == []
    assert lacking(MODEL_KINDS, "models") == []
    assert lacking([name for name in vars(fairwatch.Monitor) if name[0] != "_"], "python") == []


def test_every_metric_is_listed_with_its_meaning():
    page = (ROOT / "docs/metrics.md").read_text("utf-8")
    assert [metric.name for metric in METRICS.values() if metric.meaning not in page] == []


def test_every_key_is_listed():
    tables = [table for table in vars(schema).values() if isinstance(table, type(schema.Section))]
    fields = (msgspec.structs.fields(table) for table in [*tables, *MODEL_KINDS.values()])
    keys = {field.encode_name for table in fields for field in table}
    assert lacking(keys, "configuration", "models") == []


def test_links_lead_to_files_and_headings_that_exist():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, path)


@pytest.mark.parametrize("applies_the_rule", [True, False])
def test_the_tutorials_breach_resolves_only_if_the_system_applies_the_rule(
    tmp_path, monkeypatch, applies_the_rule
):
    monkeypatch.chdir(tmp_path)
    config, settings, said = tmp_path / "course/fairwatch.toml", "", ""
    for kind, block in re.findall(
        r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8")
    ):
        if kind == "python":
            script = block
        elif kind == "toml":
            assert settings or 'issued = "admitted"' in config.read_text("utf-8")
            config.write_text(settings := settings + block, "utf-8")
        for program, *words in map(str.split, block.splitlines() if kind == "sh" else ()):
            if program == "python":
                monkeypatch.setattr("sys.argv", words if applies_the_rule else words[:1])
                exec(script, {})
            elif applies_the_rule or words[0] not in ("check", "preview", "record"):
                result = CliRunner().invoke(cli, words)
                assert result.exit_code == 0, result.output
                said += result.output
    assert re.search(
        r"Women were refused a place (19|2[012])[.\d]* points more often than men", said
    )
    alerts = fairwatch.Monitor("course").export("alerts").query("level == 'breach'")
    states = dict(zip(alerts.metric, alerts.state, strict=True))
    assert states == (
        {"spd": "resolved"} if applies_the_rule else {"spd": "open", "departures": "open"}
    )
    page = tmp_path / "course" / alerts[alerts.metric == "spd"].page.item()
    assert "The groups differ in region" in page.read_text("utf-8")
