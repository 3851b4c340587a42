"""Outcomes from employment spells, for the windows that the feed is known to cover."""

from datetime import date, timedelta
from functools import cached_property

from fairwatch.config import Workspace
from fairwatch.config.feeds import SPELL_KIND
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import NEGATIVE, POSITIVE, UNKNOWN
from fairwatch.domain.extent import bulk, reach, without_holes
from fairwatch.domain.labels import fold, twins
from fairwatch.domain.periods import DAY, DateRange, overlap
from fairwatch.storage import days, loads, state
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

FEWEST_TO_TELL = 20
"""Among fewer people or spells, an absence proves nothing."""

_LOOSE = "ltrim(lower({}.person), '0')"
"""Persons that differ only in this way may be one, written carelessly."""
_STARTS = """
SELECT day, count(*), bool_and(day > as_of) FROM spells JOIN loads USING (load)
WHERE current AND day <= $as_of
    AND (written = 0 OR day <= greatest(as_of, epoch_ms((1000 * written)::BIGINT)))
GROUP BY day ORDER BY day
"""
_OWNERLESS = """
SELECT load FROM rejects JOIN loads USING (load) WHERE feed = 'spells' AND id IS NULL
GROUP BY load, rows HAVING count(DISTINCT row) >= greatest(10, rows / 20)
"""
LONGEST_PAUSE = timedelta(days=14)

# Overlapping spells count once: each adds only the days after all that began before it.
FROM_SPELLS = f"""
WITH due AS (
    SELECT *, (day + to_months($months) + to_days($days))::DATE - 1 AS last FROM ({{due}})
    WHERE person IS NOT NULL AND EXISTS (
        FROM (SELECT unnest($firsts::DATE[]) AS since, unnest($lasts::DATE[]) AS through)
        WHERE since <= day AND (day + to_months($months) + to_days($days))::DATE - 1 <= through
    )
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
), misspelt AS (
    SELECT due.person FROM due JOIN spells ON {_LOOSE.format("due")} = {_LOOSE.format("spells")}
    WHERE current AND due.person <> spells.person AND spells.person NOT IN (SELECT person FROM due)
)
SELECT row, day, CASE
    WHEN worked.days >= $needed THEN {POSITIVE}
    WHEN person IN (FROM unreadable) OR person IN (FROM misspelt) THEN {UNKNOWN}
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
        return reach(self._reports() if self._spells.reported else self._starts)

    @cached_property
    def covered(self) -> list[DateRange]:
        """The days on which a person without a spell is known to have had none."""
        if not (extent := self.extent):
            return []
        ranges = [both for part in without_holes(self._starts) if (both := overlap(part, extent))]
        for first, last in self._spoilt():
            sides = (date.min, first - DAY), (last + DAY, date.max)
            ranges = [both for part in ranges for side in sides if (both := overlap(part, side))]
        return ranges

    @cached_property
    def extent(self) -> DateRange | None:
        """From its beginning to its date."""
        cap = state.SPELLS_CAP.read(self._store)
        if not (cap and self.reach and self._starts and self._is_keyed()):
            return None
        return overlap((self._spells.covers_from or self._begin(), self.reach), cap)

    def parameters(self) -> dict[str, object]:
        """For `FROM_SPELLS`."""
        horizon, excluded = self._outcomes.horizon, folded(self._spells.exclude)
        kinds = map(fold, Vocabulary(self._store).texts(f"{SPELL_KIND}:category"))
        return {
            "months": horizon.months,
            "days": 0 if horizon.months else horizon.days,
            "needed": self._outcomes.days_employed,
            "firsts": [first for first, _ in self.covered],
            "lasts": [last for _, last in self.covered],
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

    def _spoilt(self) -> list[DateRange]:
        """The days of files in which many rejected rows could be anyone's."""
        numbers = {number for (number,) in self._store.rows(_OWNERLESS)}
        flawed = [load for load in loads.in_force(self._store) if load.load in numbers]
        return [load.covers for load in loads.still_standing(self._store, flawed) if load.covers]

    @cached_property
    def _starts(self) -> dict[date, int]:
        """Jobs that were agreed for later say nothing of how far the feed has got.

        A run with an earlier date may load a whole history, though, and that has no long pause.
        """
        found, last = {}, None
        for day, spells, is_ahead in self._store.rows(_STARTS, {"as_of": self._as_of}):
            if not (is_ahead and last and day - last > LONGEST_PAUSE):
                found[day], last = spells, day
        return found

    def _reports(self) -> dict[date, int]:
        """An extract from after the run's date reaches that far."""
        sql = """SELECT least(reported, ?) AS until, count(*) FROM spells
            WHERE current AND reported IS NOT NULL GROUP BY until"""
        return dict(self._store.rows(sql, [self._as_of]))
