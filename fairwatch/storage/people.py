"""Current registrations as `People`, with their groups and the outcomes that are due."""

import re
from collections.abc import Container, Iterator, Sequence
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.config.feeds import AMOUNT, OUTCOME, Feed
from fairwatch.config.grouping import groups_of
from fairwatch.domain.cells import NEGATIVE, POSITIVE, UNKNOWN, WAITING
from fairwatch.domain.labels import MISSING, fold, twins
from fairwatch.domain.people import Categories, Ints, People, as_written
from fairwatch.domain.periods import Block
from fairwatch.storage.spells import FROM_SPELLS, SpellFeed
from fairwatch.storage.store import Store, quote
from fairwatch.storage.vocabulary import Vocabulary

_DUE = """
SELECT row, id, day, {person} AS person FROM registrations
WHERE current AND day IN (FROM wanted) AND day BETWEEN $first AND $due
"""
_FROM_OUTCOMES = """
SELECT due.row, day, {outcome} AS outcome
FROM ({due}) AS due JOIN outcomes USING (id) WHERE outcomes.current
"""


class Reader:
    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        feed: Feed,
        as_of: date,
        with_texts: Container[str] = (),
    ) -> None:
        """`feed` is the registrations'. The columns in `with_texts` also come as written."""
        self._with_texts = with_texts
        self._store, self._workspace, self._as_of = store, workspace, as_of
        self._fields = [field for field in feed.fields if not field.has_role]
        self._due = workspace.due_through(as_of)
        self._has_own_outcome = any(field.name in (OUTCOME, AMOUNT) for field in feed.fields)
        self._vocabulary = Vocabulary(store)

    def read(self, first: date, last: date, *, id_hash: bool, outcomes: bool = True) -> People:
        return next(self.blocks([Block(first, last)], id_hash=id_hash, outcomes=outcomes))

    def blocks(
        self, blocks: Sequence[Block], *, id_hash: bool, outcomes: bool = True
    ) -> Iterator[People]:
        """The people of each block, up to the run's date, in no particular order."""
        return map(self._people, self._tables(blocks, self._columns(id_hash), outcomes=outcomes))

    def with_ids(self, blocks: Sequence[Block]) -> Iterator[tuple[pa.ChunkedArray, People]]:
        """Those of each block, in the order of their days and ids."""
        for table in self._tables(blocks, f"id, {self._columns(True)}", outcomes=True):
            ordered = table.sort_by([("days", "ascending"), ("id", "ascending")])
            yield ordered["id"], self._people(ordered.drop_columns("id"))

    def filled_by_day(self, column: str) -> list[tuple[date, int, int]]:
        """Each day in order, with its people, and how many have a value in a category column."""
        key = f"{fold(column)}:category"
        if key not in {name for name, *_ in self._store.rows("DESCRIBE registrations")}:
            return []
        return self._store.rows(
            f"SELECT day, count(*), count(*) FILTER ({quote(key)} NOT IN ?) FROM registrations "
            "WHERE current AND day <= ? GROUP BY day ORDER BY day",
            [np.flatnonzero(self._labels_by_code[key].holds(MISSING)).tolist(), self._as_of],
        )

    def _tables(
        self, blocks: Sequence[Block], columns: str, *, outcomes: bool
    ) -> Iterator[pa.Table]:
        source, outcome = "registrations", "NULL::INTEGER"
        if outcomes and self._has_own_outcome:
            outcome = self._stored_outcome
        elif (
            outcomes and self._workspace.config.outcomes and blocks and blocks[0].first <= self._due
        ):
            self._join_outcomes(blocks)
            source += """ LEFT JOIN (
                SELECT row, outcome FROM joined WHERE day BETWEEN $first AND $last
            ) AS joined USING (row)"""
            outcome = "joined.outcome"
        for first, last in blocks:
            yield self._store.table(
                f"SELECT {columns}, coalesce({outcome}, -1) AS outcome "
                f"FROM {source} WHERE current AND day BETWEEN $first AND $last",
                {"first": first, "last": min(last, self._as_of)},
            )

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

    def first_version(self, id: str) -> People:
        """A registration as it was first delivered, without its outcome."""
        sql = f"SELECT {self._columns(True)}, -1 AS outcome FROM registrations WHERE id = ?"
        return self._people(self._store.table(f"{sql} ORDER BY load LIMIT 1", [id]))

    @cached_property
    def spells(self) -> SpellFeed:
        return SpellFeed(self._store, self._workspace, self._as_of)

    def boolean_spellings(self) -> dict[str, str]:
        """By field: how 1 and true are labelled, which the stored texts have a say in."""
        return {
            key: label
            for key, column in self._labels_by_code.items()
            for label in sorted(column.labels)
            if len(twins(label)) > 1
        }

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
            parameters |= self.spells.parameters()
        due = _DUE.format(person="person" if config.registrations.person else "id")
        sql = (FROM_SPELLS if config.spells else _FROM_OUTCOMES).format(
            due=due, outcome=self._stored_outcome
        )
        store.execute(f"CREATE OR REPLACE TEMP TABLE joined AS {sql} ORDER BY day", parameters)

    @property
    def _stored_outcome(self) -> str:
        """SQL for its code. A number gives 1 if it is above the bound, and else 0."""
        outcomes = self._workspace.config.outcomes
        if not outcomes or outcomes.above is None:
            return "outcome"
        amount = "amount"
        for code in self._missing_numbers(outcomes.column or ""):
            amount = f"nullif({amount}, '{code}'::DOUBLE)"
        return f"({amount} > '{outcomes.above}'::DOUBLE)::INTEGER"

    @cached_property
    def _outcome_by_code(self) -> Ints:
        """The last entry serves the code -1: no outcome is stored."""
        config = self._workspace.config
        if config.spells or not config.outcomes or config.outcomes.above is not None:
            return np.array([NEGATIVE, POSITIVE, UNKNOWN], np.int8)
        positive, negative = self._workspace.outcome_words
        meanings = dict.fromkeys(positive, POSITIVE) | dict.fromkeys(negative, NEGATIVE)
        meanings = {twin: it for word, it in meanings.items() for twin in twins(word)} | meanings
        meanings |= dict.fromkeys(
            self._workspace.missing_codes(config.outcomes.column or ""), UNKNOWN
        )
        texts = [*self._vocabulary.texts(f"{OUTCOME}:category"), ""]
        return np.array([meanings.get(fold(text), UNKNOWN) for text in texts], np.int8)

    @cached_property
    def _labels_by_code(self) -> dict[str, Categories]:
        return {
            field.key: Categories.of(
                self._workspace.labels(field.name, self._vocabulary.texts(field.key))
            )
            for field in self._fields
            if field.kind == "category"
        }

    @cached_property
    def _texts_by_code(self) -> dict[str, Categories]:
        return {
            field.key: Categories.of(list(map(fold, self._vocabulary.texts(field.key))))
            for field in self._fields
            if field.kind == "category" and field.name in self._with_texts
        }

    def _missing_numbers(self, column: str) -> list[float]:
        return [
            float(code.replace(",", "."))
            for code in self._workspace.missing_codes(column)
            if re.fullmatch(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?", code)
        ]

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
            if texts := self._texts_by_code.get(field.key):
                people.categories[as_written(field.name)] = texts[stored]
            if field.kind == "category":
                people.categories[field.name] = self._labels_by_code[field.key][stored]
            elif codes := self._missing_numbers(field.name):
                people.numbers[field.name] = np.where(np.isin(stored, codes), np.nan, stored)
            else:
                people.numbers[field.name] = stored
        for name in self._workspace.attributes:
            people.groups[name] = groups_of(self._workspace.attributes, people, name)
        return people
