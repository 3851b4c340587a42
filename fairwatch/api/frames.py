"""Measuring a DataFrame, with no workspace. It is counted and measured just as a store is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from fairwatch.api.arguments import as_selection
from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.config.schema import ColumnOrDay, Config, Group, Outcomes, Registrations, Word
from fairwatch.config.workspace import MOST_GROUPS
from fairwatch.counts.batch import counted
from fairwatch.counts.names import Names
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import EVERYONE, NO, OBSERVED, YES, fold
from fairwatch.domain.metrics import METRICS, Selection
from fairwatch.domain.people import Categories, Ints, People, Scored
from fairwatch.domain.periods import DAY, Span
from fairwatch.exports import measured
from fairwatch.exports.writing import as_frame
from fairwatch.sources.formats.chunks import spelled

if TYPE_CHECKING:
    import pandas as pd

_DAY = date(2000, 1, 1)
"""Rows have no date, so all count as one day's."""
_FROM_SCORES = "Make decisions of scores as in (scores > 0.5).where(scores.notna())."


def measure(
    frame: "pd.DataFrame",
    *,
    decision: str,
    groups: Mapping[str, Word],
    outcome: str | None = None,
    selection: Selection | None = None,
) -> "pd.DataFrame":
    """Every metric of these decisions, with the columns of the export `metrics`.

    `decision` and `outcome` name columns of yes and no: True and False, 1 and 0, or words such as
    "yes" and "nein". An empty decision is unscored, and an empty outcome is unknown. `groups` gives
    the reference for each column. `impact_ratio` needs `selection`. Small groups are not
    withheld. Raises `ConfigError`.
    """
    _check(frame, decision, groups, outcome)
    config = Config(
        registrations=Registrations(id="", date=ColumnOrDay()),
        selection=as_selection(selection),
        groups={name: Group(reference) for name, reference in groups.items()},
        outcomes=Outcomes(horizon=Span(0, "day")) if outcome else None,
    )
    workspace, spellings = Workspace(Path(), config, {}), []
    outcomes = (
        _yes_or_no(frame, outcome) if outcome else np.full(len(frame), cells.WAITING, np.int8)
    )
    people = People(np.full(len(frame), np.datetime64(_DAY)), outcomes)
    for name, attribute in workspace.attributes.items():
        texts, codes = _texts(frame, name)
        people.groups[name] = Categories.of([workspace.label(name, text) for text in texts], codes)
        if not people.groups[name].holds(attribute.reference).any():
            raise ConfigError(f'The reference "{groups[name]}" is not in the column "{name}".')
        spellings += [
            (fold(name), text, n) for text, n in zip(texts, np.bincount(codes), strict=False)
        ]
    scored = {decision: Scored(np.full(len(frame), np.nan), _yes_or_no(frame, decision))}
    history = counted(Names(workspace, spellings), workspace, people, _DAY + DAY, scored)
    table = measured.metrics(history, [name for name, m in METRICS.items() if m.form != "auc"])
    return as_frame([table.filter(pc.field("period") == "all")])


@contextmanager
def as_file(frame: "pd.DataFrame") -> Iterator[Path]:
    """So that a frame is read by the same rules as a file. It is private, and gone afterwards."""
    _require_frame(frame)
    if frame.rename(columns=str).columns.has_duplicates:
        raise ConfigError("The frame has two columns of the same name.")
    texts = {name: "string" for name, kind in frame.dtypes.items() if kind.kind == "O"}
    with TemporaryDirectory(prefix="fairwatch-") as folder:
        path = Path(folder, "frame.parquet")
        frame.astype(texts).rename(columns=str).to_parquet(path, index=False)
        yield path


def _require_frame(frame: object) -> None:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise ConfigError(f"Expected a pandas DataFrame, not a {type(frame).__name__}.")


def _check(
    frame: "pd.DataFrame", decision: str, groups: Mapping[str, Word], outcome: str | None
) -> None:
    _require_frame(frame)
    if not isinstance(groups, Mapping):
        raise ConfigError('Give each column\'s reference, as in groups={"gender": "male"}.')
    for name in [decision, *groups] if outcome is None else [decision, *groups, outcome]:
        if not (isinstance(name, str) and name):
            raise ConfigError(
                'Name each column by text, as in decision="chosen". If the frame\'s own names are '
                "numbers, use frame.rename(columns=str)."
            )
        if list(frame.columns).count(name) != 1:
            named = [column for column in frame.columns if isinstance(column, str)]
            raise ConfigError(f'The frame needs one column "{name}". {suggestion(name, named)}')
    if decision == OBSERVED or EVERYONE in groups:
        raise ConfigError(f'The names "{OBSERVED}" and "{EVERYONE}" are taken. Rename the column.')
    if not len(frame):
        raise ConfigError("The frame has no rows.")


def _texts(frame: "pd.DataFrame", name: str) -> tuple[list[str], Ints]:
    """A column's distinct values as text, "" for a missing one, and each row's place among them."""
    codes, values = frame[name].factorize()
    if len(values) > MOST_GROUPS:
        raise ConfigError(
            f'The column "{name}" has more than {MOST_GROUPS:,} different values. Divide numbers '
            f"into groups with pandas.cut. {_FROM_SCORES}"
        )
    return ["", *map(spelled, values.tolist())], codes + 1


def _yes_or_no(frame: "pd.DataFrame", name: str) -> Ints:
    """0 for no, 1 for yes and 2 for neither, as both decisions and outcomes are coded."""
    texts, codes = _texts(frame, name)
    meanings = dict.fromkeys(NO, 0) | dict.fromkeys(YES, 1) | {"": 2}
    if any(fold(text) not in meanings for text in texts):
        raise ConfigError(f'The column "{name}" holds values other than yes and no. {_FROM_SCORES}')
    return np.array([meanings[fold(text)] for text in texts], np.int8).take(codes)
