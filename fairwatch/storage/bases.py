"""What each piece of work was last made from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from fairwatch.domain.staleness import Staleness
from fairwatch.storage.store import Store

Work = Literal[
    "counts", "references", "blocks", "screen", "facts", "findings", "pages", "drill-down"
]
WHOLE_WORK = ""
"""The key of work that has only one piece."""


def read(store: Store, work: Work) -> Staleness:
    return Staleness(dict(store.rows("SELECT key, basis FROM bases WHERE work = ?", [work])))


@contextmanager
def doing(store: Store, work: Work) -> Iterator[Staleness]:
    """If the block ends without an error, all that it expected counts as done, and nothing else."""
    staleness = read(store, work)
    yield staleness
    if staleness.due != staleness.done:
        with store.transaction():
            forget(store, work)
            rows = [{"work": work, "key": k, "basis": basis} for k, basis in staleness.due.items()]
            store.append("bases", rows)


def forget(store: Store, work: Work) -> None:
    store.execute("DELETE FROM bases WHERE work = ?", [work])
