"""What counts is what the source holds, by its latest delivery."""

import os
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from tests.monitor import BASIC, HEADER

AS_OF = "2025-04-01"


def people(ids, score=0.9, first="2025-01-01", days=30):
    start = date.fromisoformat(first)
    return [(f"r{i}", start + timedelta(days=i % days), "male", score, "") for i in ids]


def put(monitor, name, rows, hour=None, header=HEADER):
    monitor.write(name, rows, header)
    if hour is not None:
        os.utime(monitor.folder / "inbox" / name, (1.7e9 + 3600 * hour,) * 2)


def source(monitor, **keys):
    monitor.configure(registrations=monitor.config["registrations"] | keys)


def counted(monitor):
    row = monitor.row("counts", group="all")
    return int(row["n"]), int(row["selected"])


@pytest.mark.parametrize(
    "names",
    [("reg.csv",) * 2, ("reg_9.csv", "reg_10.csv"), ("reg 1.2.2025.csv", "reg 2.2.2025.csv")],
)
@pytest.mark.parametrize(("mode", "left"), [("snapshot", 180), ("additions", 300)])
def test_extract_that_loses_rows_stops_until_mode_is_set(monitor, names, mode, left):
    put(monitor, names[0], people(range(300)))
    monitor.run(AS_OF)
    put(monitor, names[1], people(range(180)))
    assert "lacks 120 registrations" in monitor.call("check", status=2).output
    assert 'set mode = "snapshot"' in monitor.run(AS_OF, status=2)
    (monitor.folder / "inbox" / names[1]).unlink()
    source(monitor, mode=mode)
    said = monitor.run(AS_OF)
    assert ("120 registrations no longer count" in said) == (mode == "snapshot")
    assert counted(monitor)[0] == left


@pytest.mark.parametrize(
    ("names", "repeated", "score", "is_version"),
    [
        (("reg_1.csv", "reg_2.csv"), 225, 0.1, True),
        (("reg_1.csv", "reg_2.csv"), 224, 0.1, False),
        (("reg_1.csv", "reg_2.csv"), 30, 0.9, True),
        (("reg_1.csv", "reg_2.csv"), 29, 0.9, False),
        (("reg_2025-02-01.csv", "reg_2025-02-02.csv"), 60, 0.9, True),
        (("reg_2025-02-01.csv", "reg_2025-02-02.csv"), 149, 0.1, False),
        (("reg_2025-02-01.csv", "reg_2025-02-02.csv"), 150, 0.1, True),
        (("reg.csv", "reg.csv"), 60, 0.1, True),
        (("reg_all.csv", "reg_final.csv"), 240, 0.9, True),
        (("reg_all.csv", "reg_graz.csv"), 239, 0.9, False),
        (("reg_all.csv", "reg_rescored.csv"), 270, 0.1, False),
    ],
)
def test_names_and_shared_rows_tell_a_version_from_an_addition(
    monitor, names, repeated, score, is_version
):
    """The second file repeats some of 300 rows, which are unchanged at a score of 0.9."""
    put(monitor, names[0], people(range(300)))
    monitor.run(AS_OF)
    put(monitor, names[1], people(range(repeated), score))
    said = monitor.run(AS_OF, status=2 if is_version else 0)
    assert (f"lacks {300 - repeated} registrations" in said) == is_version


def test_other_people_for_the_same_months_are_not_simply_added(monitor):
    put(monitor, "reg.csv", people(range(900), days=90))
    monitor.run(AS_OF)
    put(monitor, "reg.csv", people(range(900, 1080), days=90))
    assert "mode" in monitor.run(AS_OF, status=2)


def test_corrections_and_a_growing_or_rolling_extract_need_no_setting(monitor):
    for first, last in ((0, 200), (0, 300), (95, 400)):
        rows = [
            (f"r{i}", date(2025, 1, 1) + timedelta(i // 10), "male", 0.9, "") for i in range(400)
        ]
        put(monitor, "reg.csv", rows[first:last][::-1])
        monitor.run(AS_OF)
    put(monitor, "reg-fixed.csv", [(*row[:3], 0.1, "") for row in rows[::2]])
    monitor.run(AS_OF)
    assert counted(monitor) == (400, 200)


def test_snapshot_drops_rows_only_on_its_days_and_can_be_taken_back(monitor):
    source(monitor, mode="snapshot")
    rows = [(f"r{i}", date(2025, 1, 1) + timedelta(i // 10), "male", 0.9, "") for i in range(600)]
    put(monitor, "reg.csv", rows)
    put(monitor, "reg-graz.csv", people(range(1000, 1060), days=60))
    monitor.run(AS_OF)
    put(monitor, "reg.csv", [rows[3], *rows[305:400], *rows[407:]])  # With one old correction.
    assert "7 registrations no longer count" in monitor.run(AS_OF)
    assert counted(monitor)[0] == 653
    for words, expected in (((), 660), (("--undo",), 653)):
        monitor.call("withdraw", "inbox/reg.csv", *words)
        monitor.run(AS_OF)
        assert counted(monitor)[0] == expected
    source(monitor, mode="additions")
    assert "7 registrations count again" in monitor.run(AS_OF)


def test_outcomes_are_replaced_for_their_registrations_days(monitor):
    outcomes = {"path": "inbox/out*", "column": "outcome", "horizon": "0 days"}
    monitor.configure(outcomes=outcomes)
    put(
        monitor,
        "reg.csv",
        [(i, date(2025, 1, 1) + timedelta(i // 5), "male", 1, "") for i in range(300)],
    )
    for ids, status in (
        (range(200), 0),
        (range(50, 250), 0),
        ([*range(90, 120), *range(123, 300)], 2),
    ):
        put(monitor, "out.csv", [(i, "yes") for i in ids], header=("id", "outcome"))
        said = monitor.run(AS_OF, status=status)
    assert "lacks 3 outcomes" in said
    monitor.configure(outcomes=outcomes | {"mode": "snapshot"})
    monitor.run(AS_OF)
    assert monitor.row("counts", group="all")["tp"] == "297"


def test_row_that_a_snapshot_dropped_can_be_forgotten_and_expires(monitor):
    source(monitor, mode="snapshot", person="who")
    rows = [(*row, f"person-{row[0]}") for row in people(range(90))]
    extra = [(f"Zq7Xw{n}", "2025-01-10", "male", 1, "", f"Kv3Yp{n}") for n in (1, 2)]
    for content in (rows + extra, rows):
        put(monitor, "reg.csv", content, header=(*HEADER, "who"))
        monitor.run(AS_OF)
    store = monitor.folder / "fairwatch.duckdb"
    monitor.call("forget", "Zq7Xw1")
    assert b"Kv3Yp1" not in store.read_bytes()
    monitor.configure(retention="1 month")
    monitor.run(AS_OF)
    monitor.call("forget", "--expired")
    assert b"Zq7Xw" not in store.read_bytes()


def test_full_pull_that_loses_rows_and_a_narrower_query(monitor):
    def execute(sql, rows=((),)):
        with closing(sqlite3.connect(monitor.folder / "cases.db")) as link, link:
            link.executemany(sql, rows) if rows[0] else link.execute(sql)

    execute("CREATE TABLE t (id, day, gender, score, outcome)")
    execute("INSERT INTO t VALUES (?,?,?,?,?)", [tuple(map(str, r)) for r in people(range(120))])
    source(monitor, path=None, url="sqlite:///cases.db", query="SELECT * FROM t")
    monitor.run(AS_OF)
    execute("DELETE FROM t WHERE rowid > 90")
    assert "lacks 30 registrations" in monitor.run(AS_OF, status=2)
    source(monitor, mode="snapshot")
    monitor.run(AS_OF)
    assert counted(monitor)[0] == 90
    source(monitor, mode=None, query="SELECT * FROM t WHERE day > '2025-01-20'")
    assert "registrations.query no longer gives" in monitor.run(AS_OF, status=2)
    monitor.call("withdraw", "--outdated")
    monitor.run(AS_OF)
    assert counted(monitor)[0] == 30


@pytest.mark.parametrize(("way", "left"), [("withdraw", 60), ("snapshot", 90), ("additions", 180)])
def test_rows_of_a_former_path_wait_for_a_decision(monitor, way, left):
    put(monitor, "reg-trial.csv", people(range(90)))
    put(monitor, "reg-2024.csv", people(range(90, 120), first="2024-06-01"))
    monitor.run(AS_OF)
    put(monitor, "real.csv", people(range(500, 560)))
    source(monitor, path="inbox/real*")
    assert "inbox/reg-2024.csv, inbox/reg-trial.csv" in monitor.run(AS_OF, status=2)
    if way == "withdraw":
        monitor.call("withdraw", "--outdated")
    else:
        source(monitor, mode=way)
    monitor.run(AS_OF)
    source(monitor, mode=None)
    monitor.run(AS_OF)
    assert counted(monitor)[0] == left


def test_wider_path_or_moved_files_ask_nothing(monitor):
    for name, first in (("reg1.csv", 0), ("reg2.csv", 30)):
        put(monitor, name, people(range(first, first + 30)))
    monitor.run(AS_OF)
    (monitor.folder / "inbox/reg1.csv").rename(monitor.folder / "kept")
    source(monitor, path="inbox")
    monitor.run(AS_OF)
    (monitor.folder / "kept").rename(monitor.folder / "inbox/reg1.csv")
    (monitor.folder / "inbox").rename(monitor.folder / "moved")
    source(monitor, path="moved/*.csv")
    assert "nothing new" in monitor.run(AS_OF)
    assert [load["name"] for load in monitor.export("loads")] == [
        "moved/reg1.csv",
        "moved/reg2.csv",
    ]


def test_completed_copy_leaves_no_phantom_and_no_reject(monitor):
    header = ("day", "gender", "score", "outcome", "id")
    put(
        monitor,
        "reg.csv",
        [(*row[1:], f"{row[0]}-case") for row in people(range(60))],
        header=header,
    )
    path = monitor.folder / "inbox/reg.csv"
    whole = path.read_bytes()
    for end in (whole.index(b"r20-") + 3, whole.index(b"r40-") - 9, len(whole)):
        path.write_bytes(whole[:end])
        monitor.run(AS_OF)
    assert counted(monitor) == (60, 60)
    assert not monitor.export("rejects")


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (("reg_9.csv", 0), ("reg_10.csv", 0)),
        (("reg_final.csv", 0), ("reg_corrected.csv", 5)),
        (("reg 31.03.2025.csv", 5), ("reg 01.04.2025.csv", 0)),
        (("reg_31-03-2025.csv", 0), ("reg_01-04-2025.csv", 0)),
        (("reg_20250401120000.csv", 5), ("reg_20250403120000.csv", 0)),
        (("reg_März_2025.csv", 0), ("reg_April_2025.csv", 0)),
    ],
)
def test_later_delivery_wins_however_it_is_named(monitor, older, newer):
    for (name, hour), score in ((newer, 0.9), (older, 0.1)):
        put(monitor, name, people(range(30), score), hour)
    monitor.run(AS_OF)
    assert counted(monitor) == (30, 30)


def test_backfilled_or_repaired_file_does_not_overrule_a_newer(monitor):
    put(monitor, "reg-old.csv", people(range(30), 0.2), 0, ("wrong", *HEADER[1:]))
    put(monitor, "reg-2025-02-02.csv", people(range(30)), 1)
    monitor.run(AS_OF, status=1)
    put(monitor, "reg-old.csv", people(range(30), 0.2), 2)
    put(monitor, "reg-2025-02-01.csv", people(range(31), 0.1, days=31), 3)
    monitor.run(AS_OF)
    assert counted(monitor) == (31, 30)


def test_good_content_sent_again_undoes_a_faulty_file_but_a_rename_does_not(monitor):
    put(monitor, "reg-a.csv", people(range(30)), 0)
    put(monitor, "reg-b.csv", people(range(30), 0.1), 1)
    monitor.run(AS_OF)
    (monitor.folder / "inbox/reg-a.csv").rename(monitor.folder / "inbox/reg-z.csv")
    monitor.run(AS_OF)
    assert counted(monitor) == (30, 0)
    put(monitor, "reg-c.csv", people(range(30)), 2)
    monitor.run(AS_OF)
    assert counted(monitor) == (30, 30)
    assert "nothing new" in monitor.run(AS_OF)


def test_persons_id_is_noticed_across_nights_of_small_files(monitor):
    for night in range(4):
        ids = [*range(night * 50, night * 50 + 50), *range(night * 8 - 8, night * 8 * bool(night))]
        ids = [i for i in ids if i >= 0]
        put(monitor, f"reg{night}.csv", people(ids, first=f"2025-03-1{night}", days=1))
        said = monitor.run("2025-03-15", status=int(night == 3))
        assert ("8 with another date" in said) == (night in (1, 2))
    assert "24 ids in 3 files have returned with another date" in said


def test_stray_dates_move_neither_the_start_nor_the_freshness(monitor):
    strays = [("early", "1970-01-01", "male", 1, ""), ("late", "2025-03-30", "male", 1, "")]
    put(monitor, "reg.csv", people(range(300)) + strays)
    assert "overdue. Received: up to 30 Jan 2025" in monitor.run(AS_OF)
    (reject,) = monitor.export("rejects")
    assert (reject["row"], reject["reason"]) == (
        "302",
        '"1970-01-01" is years before all other dates',
    )
    assert counted(monitor)[0] == 301


def test_numbered_rows_are_added_for_new_days_and_asked_about_for_the_same(monitor):
    source(monitor, id="@row")
    for day in ("2025-03-01", "2025-03-02"):
        put(monitor, "reg.csv", [(day, "male", 0.9, "")] * 40, header=HEADER[1:])
        monitor.run(AS_OF)
    assert counted(monitor) == (80, 80)
    put(monitor, "reg.csv", [(day, "male", 0.1, "")] * 39, header=HEADER[1:])
    assert "mode" in monitor.run(AS_OF, status=2)
    source(monitor, mode="snapshot")
    monitor.run(AS_OF)
    assert counted(monitor) == (79, 40)


def by_day(first, last, each=10, score=0.9):
    ids = range(first * each, last * each)
    return [(f"r{i}", date(2025, 1, 1) + timedelta(i // each), "male", score, "") for i in ids]


def test_rescored_extract_with_the_time_in_its_name_is_a_new_version(monitor):
    put(monitor, "reg_20250129031200.csv", by_day(0, 28))
    monitor.run(AS_OF)
    rows = by_day(7, 35, score=0.8)
    put(monitor, "reg_20250205031500.csv", rows[:50] + rows[54:])
    assert "lacks 4 registrations" in monitor.run(AS_OF, status=2)


def test_snapshots_with_the_time_in_their_names_need_share_only_a_few_days(monitor):
    source(monitor, mode="snapshot")
    put(monitor, "reg_20250129031200.csv", by_day(0, 28))
    monitor.run(AS_OF)
    rows = by_day(21, 49)
    put(monitor, "reg_20250219031500.csv", rows[:30] + rows[34:])
    assert "4 registrations no longer count" in monitor.run(AS_OF)


def test_quiet_day_with_a_correction_asks_nothing(monitor):
    for rows in (by_day(0, 1, 40), by_day(0, 1, 1, 0.1) + by_day(1, 2, 40)[:1]):
        put(monitor, "reg.csv", rows)
        monitor.run(AS_OF)
    assert counted(monitor) == (41, 40)


def test_setting_snapshot_reaches_the_files_that_are_there(monitor):
    source(monitor, mode="additions")
    for ids in (range(90), range(60)):
        put(monitor, "reg.csv", people(ids))
        monitor.run(AS_OF)
    source(monitor, mode="snapshot")
    monitor.run(AS_OF)
    assert counted(monitor)[0] == 60


def test_numbered_rolling_extract_counts_no_day_twice(monitor):
    source(monitor, id="@row", mode="snapshot")
    for night in range(3):
        put(monitor, "reg.csv", by_day(night, night + 30))
        monitor.run(AS_OF)
    assert counted(monitor)[0] == 320


def test_dataset_is_replaced_as_a_whole_and_appended_parts_add(monitor):
    def job(number, parts, *, overwrites):
        for old in (monitor.folder / "inbox").rglob("part-*") if overwrites else ():
            old.unlink()
        for office, rows in parts.items():
            (monitor.folder / f"inbox/office={office}").mkdir(exist_ok=True)
            put(monitor, f"office={office}/part-00000-{number:08}-aaaa-bbbb-cccc-{0:012}.csv", rows)

    source(monitor, path="inbox")
    job(1, {"a": by_day(0, 10), "b": by_day(10, 20), "c": by_day(20, 30)}, overwrites=True)
    monitor.run(AS_OF)
    job(2, {"a": by_day(0, 5), "d": by_day(5, 10) + by_day(20, 30)}, overwrites=True)
    assert "lacks 100 registrations" in monitor.run(AS_OF, status=2)
    source(monitor, mode="snapshot")
    job(3, {"a": people(range(900, 930))}, overwrites=False)
    monitor.run(AS_OF)
    assert counted(monitor)[0] == 230


def test_good_content_in_a_later_days_folder_is_no_spare_copy(monitor):
    source(monitor, path="inbox/**/*.csv")
    for day, score in ((1, 0.9), (2, 0.1), (3, 0.9)):
        (monitor.folder / f"inbox/2025-03-0{day}").mkdir()
        put(monitor, f"2025-03-0{day}/reg.csv", people(range(30), score), day)
        monitor.run(AS_OF)
    assert counted(monitor) == (30, 30)


@pytest.mark.parametrize("seed", range(6))
def test_night_by_night_equals_a_fresh_workspace_and_the_files(monitor, another, seed):
    """Each office's extract is overwritten, renamed, spoilt and repaired, and the source moves."""
    rng, folder, files, hour = random.Random(seed), "inbox", {}, 0
    source(monitor, path="inbox", mode="snapshot")

    def extract(office):
        ids = [*range(30), *rng.sample(range(30, 90), 40)]
        rows = (row for i in ids for row in people([office * 900 + i], rng.choice([0.1, 0.9])))
        return list(rows)

    def write(name, header=HEADER):
        put(monitor, f"../{folder}/{name}", files[name][1], hour, header)

    for office in range(3):
        files[f"office{'abc'[office]}.csv"] = office, extract(office)
        write(list(files)[-1])
    monitor.run(AS_OF)
    for hour in range(1, 11):
        action, name = rng.choice(range(6)), rng.choice(sorted(files))
        if action <= 2:
            files[name] = files[name][0], extract(files[name][0])
            if action == 1:
                write(name, ("wrong", *HEADER[1:]))
                monitor.run(AS_OF, status=1)
            write(name)
            if action == 2:  # The copy stalls.
                path = monitor.folder / folder / name
                path.write_bytes(path.read_bytes()[: rng.randrange(1000, 1500)])
                monitor.run(AS_OF)
                write(name)
        elif action == 3:
            files[renamed := f"r{name}"] = files.pop(name)
            (monitor.folder / folder / name).rename(monitor.folder / folder / renamed)
        elif action == 4:
            (monitor.folder / folder).rename(monitor.folder / (folder := f"in{hour}"))
            (monitor.folder / "inbox").mkdir(exist_ok=True)
            source(monitor, path=folder)
        elif len(files) > 1:  # An office is left out of a new source.
            (monitor.folder / folder / name).unlink()
            del files[name]
            (monitor.folder / folder).rename(monitor.folder / (folder := f"in{hour}"))
            (monitor.folder / "inbox").mkdir(exist_ok=True)
            source(monitor, path=folder)
        monitor.run(AS_OF)
    fresh = another(registrations=BASIC["registrations"] | {"path": str(monitor.folder / folder)})
    fresh.run(AS_OF)
    assert monitor.figures() == fresh.figures()
    expected = {row[0]: str(row[3]) for _, rows in files.values() for row in rows}
    assert {row["id"]: row["score"] for row in monitor.export("scores")} == expected
