"""Outcomes from employment spells, for the windows that the feed is known to cover."""

from datetime import date
from functools import cached_property

from fairwatch.config import Workspace
from fairwatch.config.feeds import SPELL_KIND
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import NEGATIVE, POSITIVE, UNKNOWN
from fairwatch.domain.extent import bulk, reach
from fairwatch.domain.labels import fold, twins
from fairwatch.domain.periods import DateRange, overlap
from fairwatch.storage import days, state
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

FEWEST_TO_TELL = 20
"""Among fewer people or spells, an absence proves nothing."""

# Overlapping spells count once: each adds only the days after all that began before it.
FROM_SPELLS = f"""
WITH due AS (
    SELECT *, (day + to_months($months) + to_days($days))::DATE - 1 AS last FROM ({{due}})
    WHERE day >= $covered_from AND last <= $covered_to AND person IS NOT NULL
), clipped AS (
    SELECT due.row, greatest(spells.day, due.day) AS first, least("end", last) AS until
    FROM due JOIN spells USING (person)
    WHERE spells.current AND coalesce(kind, 0) NOT IN $excluded::INTEGER[] AND first <= until
), added AS (
    SELECT row, until - greatest(first - 1, max(until) OVER (
        PARTITION BY row ORDER BY first, until ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )) AS days FROM clipped
), worked AS (SELECT row, sum(days) AS days FROM added WHERE days > 0 GROUP BY row),
unreadable AS (
    SELECT id FROM rejects WHERE load IN (SELECT load FROM loads WHERE feed = 'spells')
)
SELECT row, day, CASE
    WHEN worked.days >= $needed THEN {POSITIVE}
    WHEN person IN (FROM unreadable) THEN {UNKNOWN}
    ELSE {NEGATIVE} END AS outcome
FROM due LEFT JOIN worked USING (row)
"""


class SpellFeed:
    def __init__(self, store: Store, workspace: Workspace, as_of: date) -> None:
        config = workspace.config
        assert config.spells and config.outcomes
        self._store, self._as_of, self._has_person = store, as_of, bool(config.registrations.person)
        self._spells, self._outcomes = config.spells, config.outcomes

    @cached_property
    def reach(self) -> date | None:
        """The feed's date: its latest report date or, without one, its latest start."""
        return reach(self._by_day("reported") if self._spells.reported else self._starts)

    @cached_property
    def covered(self) -> DateRange | None:
        """The days on which a person without a spell is known to have had none."""
        cap = state.SPELLS_CAP.read(self._store)
        if not (cap and self.reach and self._starts and self._is_keyed()):
            return None
        return overlap((self._spells.covers_from or self._begin(), self.reach), cap)

    def parameters(self) -> dict[str, object]:
        """For `FROM_SPELLS`."""
        horizon, excluded = self._outcomes.horizon, folded(self._spells.exclude)
        kinds = map(fold, Vocabulary(self._store).texts(f"{SPELL_KIND}:category"))
        first, last = self.covered or (date.max, date.min)
        return {
            "months": horizon.months,
            "days": 0 if horizon.months else horizon.days,
            "needed": self._outcomes.days_employed,
            "covered_from": first,
            "covered_to": last,
            "excluded": [code for code, kind in enumerate(kinds) if excluded & set(twins(kind))],
        }

    def _begin(self) -> date:
        """The first jobs come a while after the first registrations, so a short gap is no lack."""
        registered = {day.day: day.people for day in days.through(self._store, self._as_of)}
        ours, theirs = bulk(self._starts, slack=7), bulk(registered, slack=7)
        if not (ours and theirs) or sum(registered.values()) < FEWEST_TO_TELL:
            return date.min
        is_near = (ours[0] - theirs[0]).days < self._outcomes.days_employed
        return min(ours[0], theirs[0]) if is_near else ours[0]

    def _is_keyed(self) -> bool:
        """Spells that match nobody are keyed wrongly, and must not make everyone a "no"."""
        person = "person" if self._has_person else "id"
        some = f"SELECT {person} FROM registrations WHERE current LIMIT 100000"
        matches = self._store.value(f"SELECT 1 FROM spells WHERE person IN ({some}) LIMIT 1")
        return bool(matches) or sum(self._starts.values()) < FEWEST_TO_TELL

    @cached_property
    def _starts(self) -> dict[date, int]:
        return self._by_day("day")

    def _by_day(self, column: str) -> dict[date, int]:
        """An extract from after the run's date reaches that far; a later start says nothing."""
        condition = "reported IS NOT NULL" if column == "reported" else "day <= $as_of"
        sql = f"""SELECT least({column}, $as_of) AS until, count(*) FROM spells
            WHERE current AND {condition} GROUP BY until"""
        return dict(self._store.rows(sql, {"as_of": self._as_of}))
