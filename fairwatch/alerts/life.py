"""Tonight's findings against the stored alerts: what opened, grew, ended or lost its grounds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import count

from msgspec import structs

from fairwatch.domain.alert import CONDITIONS, Alert, Event
from fairwatch.support.digest import digest

GROUNDS_GONE = "Corrected data or a changed configuration removed its grounds."
LOOKED_BACK = "A run with --as-of looked back to a date before it opened."


def condition(metric: str, attribute: str, opened: date, detail: str) -> Alert:
    """A data alert about the present. It resolves on the first night that does not find it."""
    return Alert(
        kind="data",
        metric=metric,
        attribute=attribute,
        opened=opened,
        breached=opened,
        first=opened,
        last=opened,
        detail=detail,
        headline=detail,
    )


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
    for new in sorted(set(found), key=lambda alert: (alert.opened, str(alert.subject))):
        old = _match(unmatched[new.subject], new)
        if old is None:
            ids = (f"{new.kind}-{digest(new.subject, new.opened, n)[:8]}" for n in count())
            new = structs.replace(new, id=next(id for id in ids if id not in taken))
            taken.add(new.id)
        else:
            unmatched[new.subject].remove(old)
            new = _carried_over(old, new)
        alerts.append(new)
        events += _events(old, new, as_of)
    for old in (alert for own in unmatched.values() for alert in own):
        new = _not_found(old, as_of) if complete else old
        alerts.append(new)
        events += _events(old, new, as_of)
    return alerts, events


def _match(candidates: Sequence[Alert], new: Alert) -> Alert | None:
    if new.metric in CONDITIONS:
        return next((old for old in candidates if not old.resolved), None)
    same = [old for old in candidates if old.opened == new.opened]
    overlapping = [old for old in candidates if old.first <= new.last and new.first <= old.last]
    return next(iter(same + [old for old in overlapping if not old.resolved] + overlapping), None)


def _carried_over(old: Alert, new: Alert) -> Alert:
    told = {
        "headline": new.detail or old.headline,
        "facts": old.facts,
        "group_name": old.group_name,
    }
    new = structs.replace(new, id=old.id, **told)
    if new.kind == "data" and old.opened < new.opened:  # It was raised before its period ended.
        return structs.replace(new, opened=old.opened, breached=old.breached)
    return new


def _not_found(old: Alert, as_of: date) -> Alert:
    resolved = old.resolved or max(as_of, old.opened)
    closed = "" if old.metric in CONDITIONS else LOOKED_BACK if as_of < old.opened else GROUNDS_GONE
    return structs.replace(old, resolved=resolved, closed=closed)


def _events(old: Alert | None, new: Alert, as_of: date) -> Iterator[Event]:
    if new.closed:
        if old and not old.closed:
            yield Event(new.id, as_of, "closed", new.closed)
        return
    if old is None and new.opened != new.breached:
        yield Event(new.id, new.opened, "watch")
    if old and (old.closed or (old.resolved and not new.resolved)):
        yield Event(new.id, as_of, "reopened", "Its grounds are back.")
    elif old and any(
        before and before != now for before, now in zip(_dates(old), _dates(new), strict=True)
    ):
        was = ", ".join(f"{n} {d}" for n, d in zip(_DATES, _dates(old), strict=True) if d)
        yield Event(
            new.id,
            as_of,
            "revised",
            f"Late or corrected data, or an earlier --as-of, moved its dates from: {was}.",
        )
    if new.breached and not (old and old.breached):
        yield Event(new.id, new.breached, "breach")
    if new.resolved and not (old and old.resolved):
        yield Event(new.id, new.resolved, "resolved")


_DATES = ("opened", "breached", "resolved")


def _dates(alert: Alert) -> list[date | None]:
    return [getattr(alert, name) for name in _DATES]
