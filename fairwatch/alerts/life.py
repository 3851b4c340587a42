"""Tonight's findings against the stored alerts: what opened, grew, ended or lost its grounds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, count

from msgspec import structs

from fairwatch.alerts.kind import Situation
from fairwatch.alerts.kinds import KINDS
from fairwatch.domain.alert import Alert, Closure, Event
from fairwatch.support.digest import digest


def reconcile(
    stored: Sequence[Alert], found: Iterable[Alert], as_of: date, situation: Situation | None
) -> tuple[list[Alert], list[Event]]:
    """All alerts as they now stand, and the events that bring the history up to date.

    A finding keeps the id of the stored alert that it overlaps, so that late data loses no
    acknowledgement. Without a situation, alerts that were not found stay as they are.
    """
    unmatched = defaultdict(list)
    for alert in sorted(stored, key=lambda alert: (alert.is_void, alert.opened)):
        unmatched[alert.subject].append(alert)
    taken = {alert.id for alert in stored}
    alerts, events = [], list[Event]()
    cause: Closure = "restated" if situation and situation.is_restated else ""
    for new in sorted(found, key=lambda alert: (alert.opened, str(alert.subject))):
        old = _match(unmatched[new.subject], new, as_of)
        if old is None:
            ids = (f"{new.kind}-{digest(new.subject, new.opened, n)[:8]}" for n in count())
            new = structs.replace(new, id=next(id for id in ids if id not in taken))
            taken.add(new.id)
        else:
            unmatched[new.subject].remove(old)
            new = _carried_over(old, new, as_of)
        alerts.append(new)
        events += _events(old, new, as_of, cause)
    for old in chain(*unmatched.values()):
        new = _not_found(old, situation) if situation else old
        alerts.append(new)
        events += _events(old, new, as_of, cause)
    return alerts, events


def _match(candidates: Sequence[Alert], new: Alert, as_of: date) -> Alert | None:
    if _is_condition(new):
        standing = (old for old in candidates if not old.resolved or old.closed == "looked_back")
        return next((old for old in standing if not old.resolved or old.opened <= as_of), None)
    same = [old for old in candidates if old.opened == new.opened]
    overlapping = [old for old in candidates if old.first <= new.last and new.first <= old.last]
    return next(iter(same + [old for old in overlapping if not old.resolved] + overlapping), None)


def _is_condition(alert: Alert) -> bool:
    return alert.kind == "data" and KINDS[alert.metric].is_condition


def _carried_over(old: Alert, new: Alert, as_of: date) -> Alert:
    new = structs.replace(new, id=old.id, facts=new.facts or old.facts)
    was_raised_early = new.kind == "data" and old.opened < new.opened  # Before its period ended.
    is_looked_back_on = _is_condition(new) and as_of < old.opened
    if was_raised_early or is_looked_back_on:
        return structs.replace(new, opened=old.opened, breached=old.breached)
    return new


def _not_found(old: Alert, situation: Situation) -> Alert:
    as_of = situation.history.as_of
    if (_is_condition(old) and old.resolved) or old.closed in ("grounds_gone", "restated"):
        return old
    ended = structs.replace(old, resolved=old.resolved or max(as_of, old.opened))
    if as_of < old.opened:
        return structs.replace(ended, closed="looked_back")
    if _is_condition(old) and KINDS[old.metric].is_mended(situation, old):
        return ended
    return structs.replace(ended, closed="restated" if situation.is_restated else "grounds_gone")


def _events(old: Alert | None, new: Alert, as_of: date, cause: Closure) -> Iterator[Event]:
    if new.is_void:
        if old and not old.is_void:
            yield Event(new.id, as_of, "closed", closure=new.closed)
        return
    if old is None and new.opened != new.breached:
        yield Event(new.id, new.opened, "watch")
    if old and (old.is_void or (old.resolved and not new.resolved)):
        yield Event(new.id, as_of, "reopened")
    elif old and _dates_moved(old, new):
        yield Event(
            new.id,
            as_of,
            "revised",
            closure=cause,
            was_opened=old.opened,
            was_breached=old.breached,
            was_resolved=old.resolved,
        )
    if new.breached and not (old and old.breached):
        yield Event(new.id, new.breached, "breach")
    had_ended_so = old and old.resolved and (old.is_void or old.closed == new.closed)
    if new.resolved and not had_ended_so:
        yield Event(
            new.id, new.resolved, "closed" if new.closed else "resolved", closure=new.closed
        )


def _dates_moved(old: Alert, new: Alert) -> bool:
    pairs = (old.opened, new.opened), (old.breached, new.breached), (old.resolved, new.resolved)
    return any(before and before != now for before, now in pairs)
