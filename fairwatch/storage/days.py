"""Which days hold registrations, and when each last changed."""

from datetime import date

from fairwatch.domain.extent import MOST_STRAYS
from fairwatch.domain.load import StoredDay
from fairwatch.storage.store import Store

_DAYS_OF = {
    "registrations": "SELECT DISTINCT day FROM {changed}",
    "outcomes": """
        SELECT DISTINCT day FROM registrations
        WHERE current AND id IN (SELECT id FROM {changed})""",
    "spells": """
        SELECT DISTINCT day FROM registrations
        WHERE current AND (person IN (SELECT person FROM {changed})
            OR person IS NULL AND id IN (SELECT person FROM {changed}))""",
}
_RECOUNT = """
INSERT INTO days SELECT day, 0, 0, 0 FROM touched ANTI JOIN days USING (day);
UPDATE days SET people = counted.people, revision = revision + 1 FROM (
    SELECT day, count(row) AS people FROM touched
    LEFT JOIN (SELECT day, row FROM registrations SEMI JOIN touched USING (day) WHERE current)
    USING (day) GROUP BY day
) AS counted WHERE days.day = counted.day
"""


def touch(store: Store, table: str, changed: str) -> None:
    """Mark the days that the records in `changed`, an SQL table expression, bear on."""
    days = _DAYS_OF[table].format(changed=changed)
    store.execute(f"CREATE OR REPLACE TEMP TABLE touched AS {days}")
    if table == "registrations":
        store.execute(_RECOUNT)
    else:
        store.execute(
            "UPDATE days SET outcome_revision = outcome_revision + 1 WHERE day IN (FROM touched)"
        )


def touch_rejected(store: Store, table: str, condition: str) -> None:
    """A person whose spell was rejected may have worked, so such rejects bear on outcomes."""
    if table == "spells":
        touch(store, table, f"(SELECT id AS person FROM rejects WHERE {condition})")


def through(store: Store, last: date) -> list[StoredDay]:
    """The days up to `last` whose registrations are stored, in order."""
    rows = store.rows("FROM days WHERE people > 0 AND day <= ? ORDER BY day", [last])
    return [StoredDay(*row) for row in rows]


def people_after(store: Store, last: date) -> int:
    return store.value("SELECT coalesce(sum(people), 0) FROM days WHERE day > ?", [last])


def people_before(store: Store, first: date) -> int:
    return store.value("SELECT coalesce(sum(people), 0) FROM days WHERE day < ?", [first])


def reach(store: Store) -> date:
    """The latest day that the stored registrations bear out. A few stray dates do not move it."""
    sql = """SELECT max(day) FROM (
        SELECT day, sum(people) OVER (ORDER BY day DESC) AS later, sum(people) OVER () AS everyone
        FROM days WHERE people > 0
    ) WHERE later > least(?, everyone / 2)"""
    return store.value(sql, [MOST_STRAYS]) or date.min
