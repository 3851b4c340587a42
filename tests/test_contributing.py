"""What CONTRIBUTING.md says of the code is true."""

import ast
import csv
import io
import re
import shutil
import subprocess
import sys
from collections import Counter
from datetime import date

import pytest

from fairwatch.domain.cells import FP, TN
from fairwatch.domain.metrics import FPR, RECALL, Metric, Rate
from fairwatch.support.registry import by_name
from tests.documents import ROOT, example
from tests.monitor import cohort

PAGE = "CONTRIBUTING.md"
SOURCES = [
    path for path in (ROOT / "fairwatch").rglob("*") if path.suffix in (".py", ".html", ".txt")
]


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(ROOT / "fairwatch", tmp_path / "copy/fairwatch")


def night_with(package, monitor):
    """Runs the changed copy, and returns a way to read its exports."""

    def call(*words):
        command = [sys.executable, "-m", "fairwatch", "-w", monitor.folder, *words]
        done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def export(table, **where):
        rows = csv.DictReader(io.StringIO(call("export", table)))
        return [row for row in rows if where.items() <= row.items()]

    call("run", "--direct", "--as-of", "2025-03-01")
    return export


def test_a_metric_is_one_entry(package, monitor):
    table = package / "domain/metrics.py"
    entry = example(PAGE, "A metric")
    table.write_text(table.read_text().replace("])\n# fmt: on", entry + "])\n# fmt: on"))
    monitor.configure(limits=[{"metric": "fnr_ratio", "min": 0.8, "max": 1.25}])
    rows = cohort("2025-02-20", "male", 500, 400, "yes") + cohort(
        "2025-02-20", "female", 500, 250, "yes"
    )
    monitor.write("reg.csv", rows + cohort("2025-02-20", "male", 50, 0, "no", prefix="no"))
    export = night_with(package, monitor)

    (row,) = export("metrics", metric="fnr_ratio", period="all")
    assert float(row["value"]) == pytest.approx((250 / 500) / (100 / 500))
    (alert,) = export("alerts", metric="fnr_ratio", level="breach")
    assert alert["headline"] == (
        "False negative ratio of m for gender “female” against “male” was 2.50, "
        "as calculated from the score"
    )
    assert (
        "Of people with a positive outcome, 50.0% were not selected among “female”, and 20.0%"
    ) in monitor.text(alert["page"].removeprefix("reports/"))
    assert "False negative ratio (fnr_ratio)" in monitor.text()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: Metric("x", "diff", (FPR,), "", ""), "form of x must be one of"),
        (lambda: Metric("x", "ratio", (FPR, RECALL), "", ""), "x needs one rate"),
        (lambda: Rate(FP, TN, "", ""), "must be some of its `among`"),
        (lambda: by_name(str.lower, ["fpr", "FPR"]), 'Two entries are named "fpr"'),
    ],
)
def test_a_slip_in_a_new_entry_is_refused(slip, message):
    with pytest.raises(ValueError, match=message):
        slip()


def test_a_kind_of_model_is_one_file(package, monitor):
    (package / "models/kinds/unweighted.py").write_text(example(PAGE, "A kind of model"))
    monitor.configure(
        models=monitor.config["models"] | {"trial": {"kind": "unweighted"}},
        features={"gender": "category"},
        training={"until": date(2025, 1, 31)},
    )
    rows = cohort("2025-02-15", "male", 1, 1)
    for gender in ("male", "female"):
        rows += cohort("2025-01-15", gender, 25, 0, "yes", "a") + cohort(
            "2025-01-15", gender, 75, 0, "no"
        )
    monitor.write("reg.csv", rows)
    (row,) = night_with(package, monitor)("scores", model="trial")
    assert float(row["score"]) == pytest.approx(25 / 100, abs=1e-4)
    card = monitor.text("cards/trial-v1.html")
    assert "Logistic regression without class weights." in card
    assert "The people whom it scored from 15 Feb 2025." in card


def test_a_kind_of_alert_is_one_file(package, monitor):
    (package / "alerts/kinds/surge.py").write_text(example(PAGE, "A kind of alert"))
    monitor.write(
        "reg.csv", cohort("2025-01-15", "male", 20, 5) + cohort("2025-02-15", "male", 61, 5)
    )
    (alert,) = night_with(package, monitor)("alerts", metric="surge")
    assert (alert["headline"], alert["opened"]) == (
        "Registrations surged to about 60",
        "2025-02-28",
    )
    assert "delivered twice" in monitor.text(alert["page"].removeprefix("reports/"))


def test_only_disclosure_compares_a_size_with_the_smallest_that_may_be_shown():
    compared = re.compile(
        r"(min_size|min_group_size) *[<>]|[<>]=? *[\w.]*(min_size|min_group_size)"
    )
    assert [path.name for path in SOURCES if compared.search(path.read_text())] == ["disclosure.py"]


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in SOURCES
        if path.suffix == ".py"
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and node.name[0] != "_"
    )
    assert [name for name, times in names.items() if times > 1] == []
