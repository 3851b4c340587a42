"""`gate`, `preview` and the verdicts for Prometheus."""

import json
import re
from datetime import date

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from statsmodels.stats.proportion import confint_proportions_2indep

from fairwatch import ConfigError, Monitor
from tests.monitor import BASIC, cohort, daily


def holdout(n, women, men, **columns):
    rows = cohort("", "female", n, round(women * n)) + cohort("", "male", n, round(men * n))
    return pd.DataFrame([row[2:4] for row in rows], columns=["gender", "score"]).assign(**columns)


def gate(monitor, frame, *words, status):
    frame.to_csv(path := monitor.folder / "holdout [1].csv", index=False)
    return json.loads(monitor.call("gate", path, "--format", "json", *words, status=status).stdout)


@pytest.mark.parametrize(
    ("n", "women", "status", "verdict"),
    [(2000, 0.32, 0, "pass"), (2000, 0.15, 3, "fail"), (50, 0.32, 4, "unknown")],
)
def test_gate_has_three_answers_and_needs_no_id_date_or_store(monitor, n, women, status, verdict):
    frame = holdout(n, women, 0.3)
    found = gate(monitor, frame, status=status)
    assert (found["verdict"], found["people"]) == (verdict, 2 * n)
    assert Monitor(monitor.folder).gate(frame).verdict == verdict
    assert {path.name for path in monitor.folder.iterdir()} == {
        "fairwatch.toml",
        "inbox",
        "holdout [1].csv",
    }


def test_gate_fails_a_ratio_of_seven_tenths(monitor):
    monitor.configure(selection="benefit", limits=[{"metric": "impact_ratio", "min": 0.8}])
    (failed, *_others) = gate(monitor, holdout(3000, 0.35, 0.5), status=3)["comparisons"]
    assert (failed["group"], failed["value"]) == ("female", 0.7)


def test_the_people_that_gate_asks_for_do_settle_it(monitor):
    needed = gate(monitor, holdout(100, 0.35, 0.3), status=4)["people_needed"]
    for times, is_inside in ((1.15, True), (0.8, False)):
        n = round(needed / 2 * times)
        ends = confint_proportions_2indep(round(0.35 * n), n, round(0.3 * n), n, method="newcomb")
        assert (ends[1] <= 0.1) == is_inside


def test_gate_never_passes_what_it_could_not_test(monitor):
    assert gate(monitor, holdout(2000, 0, 0), status=4)["people_needed"] is None
    monitor.configure(limits=[*BASIC["limits"], {"metric": "eod_fpr", "within": 0.1}])
    unknown, _passed = gate(monitor, holdout(2000, 0.3, 0.3), status=4)["comparisons"]
    assert "needs known outcomes" in unknown["text"]
    gate(monitor, holdout(2000, 0.3, 0.3, outcome=[0, 1] * 2000), status=0)


def test_gate_names_no_small_group(monitor):
    frame = holdout(2000, 0.3, 0.3)
    frame.loc[0, "gender"] = "rarelabel"
    found = gate(monitor, frame, status=4)
    assert "rarelabel" not in str(found)
    assert found["people_needed"] is None  # It would follow from that one person's decision.


def test_gate_judges_a_coming_change_and_a_named_model(monitor):
    change = {"from": date(2999, 1, 1), "column": "new"}
    rival = {"kind": "column", "column": "score", "threshold": 0.5}
    monitor.configure(models={"m": BASIC["models"]["m"] | {"changes": [change]}, "rival": rival})
    frame = holdout(2000, 0.3, 0.3, new=holdout(2000, 0.1, 0.3).score)
    gate(monitor, frame.drop(columns="score"), status=3)
    gate(monitor, frame.drop(columns="new"), "--model", "rival", status=0)
    with pytest.raises(ConfigError, match='Did you mean "rival"'):
        Monitor(monitor.folder).gate(frame, "rivel")


def test_gate_finds_a_gap_inside_one_segment(monitor):
    monitor.configure(limits=[{"metric": "spd", "within": 0.1, "by": "office"}])
    offices = [holdout(9000, 0.3, 0.3, office="A"), holdout(300, 0.05, 0.4, office="B")]
    failed = gate(monitor, pd.concat(offices), status=3)["comparisons"][0]
    assert (failed["by"], failed["segment"]) == ("office", "B")


def test_gate_uses_a_trained_models_newest_version(monitor):
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2024, 12, 31)}
    monitor.configure(models=BASIC["models"] | {"fix": remedy})
    monitor.write("reg.csv", daily("2024-12-01", [0.3] * 30))
    monitor.run()
    frame = holdout(20_000, 0.6, 0.3)
    gate(monitor, frame, status=3)
    gate(monitor, frame, "--model", "fix", status=0)


def test_preview_finds_what_a_fresh_workspace_would_and_changes_nothing(monitor, another):
    rows, tight = daily("2024-10-01", [0] * 40 + [0.08] * 80), [{"metric": "spd", "within": 0.03}]
    fresh = another(limits=tight)
    for each in (monitor, fresh):
        each.write("reg.csv", rows)
        each.run()
    stored = [monitor.call("export", table).stdout for table in ("counts", "alerts", "changes")]
    found = Monitor(monitor.folder).preview(fresh.folder / "fairwatch.toml")
    assert found.alerts == Monitor(fresh.folder).alerts(resolved=True)
    assert [alert.level for alert in found.alerts] == ["breach"]
    monitor.configure(models={"m": BASIC["models"]["m"] | {"threshold": 0.95}})
    assert "breaches: 0; watches: 0" in monitor.call("preview").output
    monitor.configure(models=BASIC["models"])
    assert stored == [monitor.call("export", t).stdout for t in ("counts", "alerts", "changes")]
    monitor.configure(features={"region": "category"})
    assert 'no category column "region"' in monitor.call("preview", status=2).output


def test_previews_detection_times_are_those_of_real_runs(monitor, another):
    monitor.write("reg.csv", daily("2024-10-01", [0] * 90))
    monitor.run()
    times = {each.gap: each.days for each in Monitor(monitor.folder).preview().detection}
    assert times[0.125] > times[0.15] > times[0.2] > times[0.3]
    waits = []
    for seed in range(5):
        (other := another()).write(
            "reg.csv", daily("2024-10-01", [0] * 31 + [0.15] * 90, seed=seed)
        )
        other.run()
        (breach,) = other.export("alerts", level="breach", kind="fairness")
        waits.append((date.fromisoformat(breach["breached"]) - date(2024, 10, 31)).days)
    assert min(waits) <= times[0.15] <= max(waits)
    assert re.search(
        rf"\+15(\.0)? points in about {times[0.15]} days", monitor.call("preview").output
    )


def test_prometheus_gets_verdicts_the_last_good_run_and_no_small_group(monitor, clock):
    clock("2025-02-01")
    odd = 'a "b"\\'
    rows = cohort("2025-01-05", "male", 2000, 600) + cohort("2025-01-05", odd, 2000, 1200)
    monitor.write("reg.csv", rows + cohort("2025-01-05", "rarelabel", 2, 1))
    monitor.run()
    text = monitor.call("export", "verdicts", "--format", "prometheus").stdout
    samples = {family.name: family.samples for family in text_string_to_metric_families(text)}
    (verdict,) = samples["fairwatch_verdict"]
    assert (verdict.labels["group"], verdict.labels["verdict"]) == (odd, "breach")
    assert [sample.value for sample in samples["fairwatch_value"]] == [0.3]
    assert [sample.value for sample in samples["fairwatch_verdicts"]] == [1, 0, 1, 0]
    assert samples["fairwatch_last_good_run_timestamp_seconds"][0].value == 1738382400
    assert "rarelabel" not in text
    assert (
        "Only the table"
        in monitor.call("export", "counts", "--format", "prometheus", status=2).output
    )


def test_gate_passes_no_file_of_which_much_is_unread_or_unscored(monitor):
    frame = holdout(10_000, 0.3, 0.3)
    unscored = frame.assign(score=frame.score.where(frame.index % 5 > 0))
    assert "unscored" in gate(monitor, unscored, status=4)["doubt"]
    path = monitor.folder / "ragged.csv"
    path.write_text(frame.to_csv(index=False) + "female,0.1,stray\n" * 900)
    assert "cannot be read" in monitor.call("gate", path, status=4).output
