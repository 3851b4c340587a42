"""Telling a person's id from a registration's: many ids return with another date."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from fairwatch.domain.load import Load, Returns

MANY, MANY_SHARE = 20, 0.02


def redated_by(returns: Iterable[Returns], staged: Collection[int]) -> Counter[int]:
    """By staged load. One that is placed before a stored load answers for the difference too."""
    found = Counter[int]()
    for each in returns:
        found[each.load if each.load in staged else each.earlier] += each.redated
    return Counter({load: ids for load, ids in found.items() if ids and load in staged})


def suspects(loads: Sequence[Load], redated: Mapping[int, int]) -> dict[int, str]:
    """The next loads to refuse, with the finding. `loads` are the feed's, in the order of loading.

    A large fault is refused alone, since it may make the next file look wrong.
    """
    ids_so_far = [redated.get(load.load, load.redated) for load in loads]
    for at, load in enumerate(loads):
        if not redated.get(load.load):
            continue
        ids = rows = 0
        for earlier in range(at, -1, -1):
            ids, rows = ids + ids_so_far[earlier], rows + loads[earlier].rows
            if ids < max(MANY, MANY_SHARE * rows):
                continue
            if earlier == at:
                return {load.load: f"{ids:,} ids return with another date"}
            finding = f"{ids:,} ids in {at - earlier + 1:,} files have returned with another date"
            return {later.load: finding for later in loads[at:] if redated.get(later.load)}
    return {}


def refusal(name: str, finding: str, header: str | None) -> str:
    return (
        f'{name}: {finding}, so "{header}" probably names a person, not a registration. Set '
        'registrations.id to a column that is unique to each registration, or to "@row", and '
        "registrations.person to this one. If the dates are corrections, set "
        "registrations.allow_redating = true for one run."
    )
