import csv

from fairwatch.config.columns import feeds_of
from fairwatch.models.loading import load_workspace
from fairwatch.sources import draft_config, find_files, read_file
from tests.sources.feeds import collect


def drafted(folder, columns, count=60):
    """The draft for a file whose columns repeat the given cells, and that file read by it."""
    path = folder / "cases [1].csv"
    with path.open("w", newline="", encoding="cp1252") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Export", "January"], list(columns)])
        writer.writerows(
            [cells[n % len(cells)] for cells in columns.values()] for n in range(count)
        )
    text = draft_config(path, folder)
    (folder / "fairwatch.toml").write_text(text, encoding="utf-8")
    workspace = load_workspace(folder)
    feed = feeds_of(workspace)[0]
    result = collect(read_file(find_files(folder, feed)[0], feed), feed)
    assert (len(result.rows), result.rejects) == (count, [])
    return workspace.config, text


def test_draft_finds_each_role_and_holds_no_rare_value(tmp_path):
    config, text = drafted(
        tmp_path,
        {
            "person_id": range(100, 160),
            "CaseNo": range(60),
            "birth_date": ["01.02.1999"],
            "Registered": ["31.01.2025"],
            'Gender "m\\f"': ['wo"man\\'] * 40 + ["man"] * 19 + ["rare"],
            "surname": [f"Huber{n}" for n in range(60)],
            "risk_score": ["0,25", "0,75"],
            "outcome": ["ja", "nein", ""],
            "income": ["1.234,50", "900", "70", "70", "900"],
        },
    )
    source = config.registrations
    assert (source.id, source.date, source.person) == ("CaseNo", "Registered", "person_id")
    assert config.groups['Gender "m\\f"'].reference == 'wo"man\\'
    assert (config.models["current"].column, config.outcomes.column) == ("risk_score", "outcome")
    assert config.features == {'Gender "m\\f"': "category", "income": "number"}
    assert len(config.limits) == 1
    assert "rare" not in text
    assert "Huber" not in text


def test_draft_recognises_the_inputs_of_amas(tmp_path):
    inputs = ["education", "Care Duties", "region_type", "Beeinträchtigt", "occupation", "measures"]
    columns = {"Fallnummer": range(60), "Vormerkung": ["31.01.2025"], "Geschlecht": "MMW"}
    columns |= {"Alter": range(17, 25), "prior_cases": "012"} | dict.fromkeys(inputs, "01")
    config, _ = drafted(tmp_path, columns)
    assert config.models["amas"].kind == "amas-youth"
    assert (config.columns["gender"], config.groups["gender"].reference) == ("Geschlecht", "M")


def test_draft_from_a_tiny_file_loads_and_names_nobody(tmp_path):
    config, text = drafted(tmp_path, {"id": "ab", "date": ["2025-01-31"], "sex": ["xq", "xz"]}, 2)
    assert not config.groups
    assert "xq" not in text
