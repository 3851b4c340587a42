"""Tonight's findings against the stored alerts: what opened, grew, ended or lost its grounds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, count

from msgspec import structs

from fairwatch.alerts.kinds import KINDS
from fairwatch.domain.alert import Alert, Event
from fairwatch.support.digest import digest


def reconcile(
    stored: Sequence[Alert], found: Iterable[Alert], as_of: date, *, complete: bool = True
) -> tuple[list[Alert], list[Event]]:
    """All alerts as they now stand, and the events that bring the history up to date.

    A finding keeps the id of the stored alert that it overlaps, so that late data loses no
    acknowledgement. With `complete` false, alerts that were not found stay as they are.
    """
    unmatched = defaultdict(list)
    for alert in sorted(stored, key=lambda alert: (bool(alert.closed), alert.opened)):
        unmatched[alert.subject].append(alert)
    taken = {alert.id for alert in stored}
    alerts, events = [], list[Event]()
    for new in sorted(found, key=lambda alert: (alert.opened, str(alert.subject))):
        old = _match(unmatched[new.subject], new)
        if old is None:
            ids = (f"{new.kind}-{digest(new.subject, new.opened, n)[:8]}" for n in count())
            new = structs.replace(new, id=next(id for id in ids if id not in taken))
            taken.add(new.id)
        else:
            unmatched[new.subject].remove(old)
            new = _carried_over(old, new, as_of)
        alerts.append(new)
        events += _events(old, new, as_of)
    for old in chain(*unmatched.values()):
        new = _not_found(old, as_of) if complete else old
        alerts.append(new)
        events += _events(old, new, as_of)
    return alerts, events


def _match(candidates: Sequence[Alert], new: Alert) -> Alert | None:
    if _is_condition(new):
        return next((old for old in candidates if not old.resolved), None)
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


def _not_found(old: Alert, as_of: date) -> Alert:
    ended = structs.replace(old, resolved=old.resolved or max(as_of, old.opened))
    if _is_condition(old):
        return ended
    return structs.replace(ended, closed="looked_back" if as_of < old.opened else "grounds_gone")


def _events(old: Alert | None, new: Alert, as_of: date) -> Iterator[Event]:
    if new.closed:
        if old and not old.closed:
            yield Event(new.id, as_of, "closed", closure=new.closed)
        return
    if old is None and new.opened != new.breached:
        yield Event(new.id, new.opened, "watch")
    if old and (old.closed or (old.resolved and not new.resolved)):
        yield Event(new.id, as_of, "reopened")
    elif old and _dates_moved(old, new):
        yield Event(
            new.id,
            as_of,
            "revised",
            was_opened=old.opened,
            was_breached=old.breached,
            was_resolved=old.resolved,
        )
    if new.breached and not (old and old.breached):
        yield Event(new.id, new.breached, "breach")
    if new.resolved and not (old and old.resolved):
        yield Event(new.id, new.resolved, "resolved")


def _dates_moved(old: Alert, new: Alert) -> bool:
    pairs = (old.opened, new.opened), (old.breached, new.breached), (old.resolved, new.resolved)
    return any(before and before != now for before, now in pairs)
