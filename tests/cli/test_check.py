"""`check` finds what a run would reject, and stores nothing."""

import pytest

from tests.monitor import cohort

JAN = "2025-01-15"


def test_it_shows_the_dates_and_the_rejects_that_only_storing_finds(monitor):
    rows = cohort("03/04/2025", "male", 20, 5, "yes") + cohort("25/04/2025", "male", 20, 5, "no")
    twice = [("x", "25/04/2025", "male", score, "") for score in (0.1, 0.9)]
    monitor.write("reg.csv", rows + twice)
    said = monitor.call("check").output
    assert "40 rows, 2 rejects, dated 3 Apr 2025 to 25 Apr 2025" in said
    assert "row 42, id: the id appears more than once" in said
    assert sorted(path.name for path in monitor.folder.iterdir()) == ["fairwatch.toml", "inbox"]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([(i, JAN, "male", "high", "") for i in range(3)], 'every cell of column "score"'),
        ([(1, JAN, "male", "high", ""), (2, JAN, "male", "", "")], 'filled cell of column "score"'),
        ([(i, JAN, "male", 1, "hired") for i in range(30)], "is an outcome (found: hired)"),
        ([(1, "soon", "male", 1, "")], "every row is rejected"),
    ],
)
def test_column_that_is_wholly_rejected_is_not_ok(monitor, rows, fault):
    monitor.write("reg.csv", rows)
    said = monitor.call("check", status=1).output
    assert fault in said
    assert "OK" not in said


def test_it_tries_new_files_against_the_stored_rows_and_leaves_them_as_they_were(monitor):
    rows = cohort(JAN, "male", 30, 5)
    monitor.write("reg1.csv", rows)
    monitor.run()
    before = monitor.export("loads")
    (monitor.folder / "inbox/reg1.csv").unlink()
    monitor.write("reg2.csv", [(id, "2025-01-20", *rest) for id, _, *rest in rows])
    monitor.write("reg3.csv", cohort(JAN, "female", 3, 1, prefix="Zq7Xw9"))
    assert "30 ids return with another date" in monitor.call("check", status=1).output
    assert monitor.export("loads") == before
    assert b"Zq7Xw9" not in (monitor.folder / "fairwatch.duckdb").read_bytes()


def test_it_notes_an_exception_that_matches_nobody(monitor):
    monitor.configure(limits=[{"metric": "spd", "within": 0.1, "except": ["Female", "divers"]}])
    monitor.write("reg.csv", cohort(JAN, "male", 3, 1) + cohort(JAN, "female", 3, 1))
    said = monitor.call("check").output
    assert ('["divers"]' in said, '["Female"]' in said) == (True, False)


@pytest.mark.parametrize(
    ("scores", "fault"),
    [
        ([20, 80], "m selects everybody"),
        ([0.1, 0.2], "m selects nobody"),
        ([0.1, 0.9, "", "", ""], "m cannot score most people. The commonest reason: score is miss"),
        ([0.1, 0.9, ""], None),
    ],
)
def test_it_scores_people_and_is_ok_only_if_a_gap_could_show(monitor, scores, fault):
    monitor.write("reg.csv", [(n, JAN, "male", scores[n % len(scores)], 1) for n in range(300)])
    said = monitor.call("check", status=1 if fault else 0).output
    assert (fault or "m: of the latest 300 people, it scores 200 and selects 100") in said
