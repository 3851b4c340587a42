"""Who gains or loses selection under another model: the profiles that are most typical of them."""

from collections.abc import Mapping

import numpy as np

from fairwatch.analysis.explain.bands import POOLED
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.findings import Profile
from fairwatch.domain.people import Bools, Categories, distinct

_COLUMNS = 3
_PROFILES = 3


def typical_profiles(
    moved: Bools, columns: Mapping[str, Categories], disclosure: Disclosure
) -> list[Profile]:
    """The movers' commonest profiles, on the columns in which they differ most from everyone."""
    rows = np.flatnonzero(moved)
    if not disclosure.allows(len(rows)) or not columns:
        return []

    def unlike(name: str) -> float:
        codes, size = columns[name].codes, len(columns[name].labels)
        theirs, everyone = (np.bincount(c, minlength=size) / len(c) for c in (codes[rows], codes))
        return np.abs(theirs - everyone).sum()

    chosen = sorted(columns, key=unlike, reverse=True)[:_COLUMNS]
    shape = [len(columns[name].labels) for name in chosen]
    keys = np.ravel_multi_index([columns[name].codes for name in chosen], shape)
    present, codes = distinct(keys, int(np.prod(shape)))
    everyone, movers = np.bincount(codes), np.bincount(codes[rows], minlength=len(present))
    profiles = []
    for i in np.argsort(-movers, kind="stable")[:_PROFILES]:
        labels = zip(chosen, np.unravel_index(present[i], shape), strict=True)
        conditions = tuple((name, columns[name].labels[label]) for name, label in labels)
        if disclosure.allows(movers[i]) and all(label != POOLED for _, label in conditions):
            shares = movers[i] / len(rows), everyone[i] / len(moved)
            profiles.append(Profile(conditions, float(shares[0]), float(shares[1]), len(rows)))
    return profiles
