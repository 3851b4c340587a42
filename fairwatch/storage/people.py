"""Current registrations as `People`, with their groups and the outcomes that are due."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.config.feeds import OUTCOME, SPELL_KIND, Feed
from fairwatch.config.grouping import groups_of
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import NEGATIVE, POSITIVE, UNKNOWN, WAITING
from fairwatch.domain.labels import fold
from fairwatch.domain.people import Categories, Ints, People
from fairwatch.domain.periods import Block
from fairwatch.storage.store import Store, quote
from fairwatch.storage.vocabulary import Vocabulary

FEWEST_UNMATCHED = 20

_DUE = """
SELECT row, id, day, {person} AS person FROM registrations
WHERE current AND day IN (FROM wanted) AND day BETWEEN $first AND $due
"""
_FROM_OUTCOMES = """
SELECT due.row, day, outcome FROM ({due}) AS due JOIN outcomes USING (id) WHERE outcomes.current
"""
# Overlapping spells count once: each adds only the days after all that began before it.
_FROM_SPELLS = f"""
WITH due AS (
    SELECT *, (day + to_months($months) + to_days($days))::DATE - 1 AS last FROM ({{due}})
), clipped AS (
    SELECT due.row, greatest(spells.day, due.day) AS first, least("end", last, $reached) AS until
    FROM due JOIN spells USING (person)
    WHERE spells.current AND coalesce(kind, 0) NOT IN $excluded::INTEGER[] AND first <= until
), added AS (
    SELECT row, until - greatest(first - 1, max(until) OVER (
        PARTITION BY row ORDER BY first, until ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )) AS days FROM clipped
), worked AS (SELECT row, sum(days) AS days FROM added WHERE days > 0 GROUP BY row)
SELECT row, day, CASE
    WHEN worked.days >= $needed THEN {POSITIVE}
    WHEN last <= $reached AND person IS NOT NULL THEN {NEGATIVE}
    ELSE {UNKNOWN} END AS outcome
FROM due LEFT JOIN worked USING (row)
"""


class Reader:
    def __init__(self, store: Store, workspace: Workspace, feed: Feed, as_of: date) -> None:
        """`feed` is the registrations'."""
        self._store, self._workspace, self._as_of = store, workspace, as_of
        self._fields = [field for field in feed.fields if not field.has_role]
        self._due = workspace.due_through(as_of)
        self._has_own_outcome = any(field.name == OUTCOME for field in feed.fields)
        self._vocabulary = Vocabulary(store)

    def read(self, first: date, last: date, *, id_hash: bool, outcomes: bool = True) -> People:
        return next(self.blocks([Block(first, last)], id_hash=id_hash, outcomes=outcomes))

    def blocks(
        self, blocks: Sequence[Block], *, id_hash: bool, outcomes: bool = True
    ) -> Iterator[People]:
        """The people of each block, up to the run's date, in no particular order."""
        source, outcome = "registrations", "NULL::INTEGER"
        if outcomes and self._has_own_outcome:
            outcome = "outcome"
        elif outcomes and blocks and blocks[0].first <= self._due:
            self._join_outcomes(blocks)
            source += """ LEFT JOIN (
                SELECT row, outcome FROM joined WHERE day BETWEEN $first AND $last
            ) AS joined USING (row)"""
            outcome = "joined.outcome"
        for first, last in blocks:
            table = self._store.table(
                f"SELECT {self._columns(id_hash)}, coalesce({outcome}, -1) AS outcome "
                f"FROM {source} WHERE current AND day BETWEEN $first AND $last",
                {"first": first, "last": min(last, self._as_of)},
            )
            yield self._people(table)

    def by_id(
        self, id: str | None = None, size: int = 200_000
    ) -> Iterator[tuple[pa.Array, People]]:
        """Ids and people in the order of their ids, without outcomes: one, or all so far."""
        where, value = ("day <= ?", self._as_of) if id is None else ("id = ?", id)
        sql = f"SELECT id, {self._columns(True)}, -1 AS outcome FROM registrations"
        for batch in self._store.batches(
            f"{sql} WHERE current AND {where} ORDER BY id", [value], size
        ):
            yield batch["id"], self._people(pa.Table.from_batches([batch]).drop_columns("id"))

    @cached_property
    def spells_reach(self) -> date:
        """The spells feed's date: its latest report date or, without one, its latest start."""
        spells = self._workspace.config.spells
        column = "least(reported, $as_of)" if spells and spells.reported else "day"
        sql = f"SELECT max({column}) FROM spells WHERE current AND {column} <= $as_of"
        if spells and spells.reported:
            sql += " AND reported IS NOT NULL"
        return self._store.value(sql, {"as_of": self._as_of}) or date.min

    @cached_property
    def spells_usable_to(self) -> date:
        """Spells that match nobody are keyed wrongly, and must not make everyone a "no"."""
        person = "person" if self._workspace.config.registrations.person else "id"
        some = f"SELECT {person} FROM registrations WHERE current LIMIT 100000"
        is_keyed = self._store.value(f"SELECT 1 FROM spells WHERE person IN ({some}) LIMIT 1")
        is_few = self._store.value("SELECT count(*) FROM spells") < FEWEST_UNMATCHED
        return self.spells_reach if is_keyed or is_few else date.min

    def _columns(self, id_hash: bool) -> str:
        """None is ever null, and all are plain numbers."""
        columns = ["day - DATE '1970-01-01' AS days"]
        for field in self._fields:
            name = quote(field.key)
            missing = "0" if field.kind == "category" else "'NaN'"
            columns.append(f"coalesce({name}, {missing}) AS {name}")
        if id_hash:
            columns.append("md5_number_lower(id) AS id_hash")
        if id_hash and self._workspace.config.registrations.person:
            columns.append("md5_number_lower(coalesce(person, 'id ' || id)) AS person_hash")
        return ", ".join(columns)

    def _join_outcomes(self, blocks: Sequence[Block]) -> None:
        """Look the outcomes up once for all blocks, since each look-up passes over all of them."""
        config, store = self._workspace.config, self._store
        assert config.outcomes
        store.execute(
            "CREATE OR REPLACE TEMP TABLE wanted AS SELECT day FROM days, "
            "(SELECT unnest(?) AS first, unnest(?) AS last) WHERE day BETWEEN first AND last",
            [[block.first for block in blocks], [block.last for block in blocks]],
        )
        parameters: dict[str, object] = {
            "first": blocks[0].first,
            "due": min(self._due, blocks[-1].last),
        }
        if config.spells:
            horizon, excluded = config.outcomes.horizon, folded(config.spells.exclude)
            kinds = self._vocabulary.texts(f"{SPELL_KIND}:category")
            parameters |= {
                "months": horizon.months,
                "days": 0 if horizon.months else horizon.days,
                "needed": config.outcomes.days_employed,
                "reached": self.spells_usable_to,
                "excluded": [code for code, text in enumerate(kinds) if fold(text) in excluded],
            }
        due = _DUE.format(person="person" if config.registrations.person else "id")
        sql = (_FROM_SPELLS if config.spells else _FROM_OUTCOMES).format(due=due)
        store.execute(f"CREATE OR REPLACE TEMP TABLE joined AS {sql} ORDER BY day", parameters)

    @cached_property
    def _outcome_by_code(self) -> Ints:
        """The last entry serves the code -1: no outcome is stored."""
        config = self._workspace.config
        if config.spells or not config.outcomes:
            return np.array([NEGATIVE, POSITIVE, UNKNOWN], np.int8)
        positive, negative = self._workspace.outcome_words
        meanings = dict.fromkeys(positive, POSITIVE) | dict.fromkeys(negative, NEGATIVE)
        texts = [*self._vocabulary.texts(f"{OUTCOME}:category"), ""]
        return np.array([meanings.get(fold(text), UNKNOWN) for text in texts], np.int8)

    @cached_property
    def _labels_by_code(self) -> dict[str, Categories]:
        label = self._workspace.label
        return {
            field.key: Categories.of(
                [label(field.name, text) for text in self._vocabulary.texts(field.key)]
            )
            for field in self._fields
            if field.kind == "category"
        }

    def _people(self, table: pa.Table) -> People:
        columns = {name: table[name].to_numpy() for name in table.column_names}
        day = columns["days"].view("datetime64[D]")
        outcome = self._outcome_by_code.take(columns["outcome"])
        outcome[day > np.datetime64(self._due)] = WAITING
        people = People(
            day, outcome, id_hash=columns.get("id_hash"), person_hash=columns.get("person_hash")
        )
        for field in self._fields:
            stored = columns[field.key]
            if field.kind == "category":
                people.categories[field.name] = self._labels_by_code[field.key][stored]
            else:
                people.numbers[field.name] = stored
        for name, attribute in self._workspace.attributes.items():
            people.groups[name] = groups_of(self._workspace, people, attribute)
        return people
