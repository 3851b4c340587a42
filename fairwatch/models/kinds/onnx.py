"""The user's own model, as an ONNX file."""

import hashlib
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from msgspec import UNSET, Meta, structs
from numpy.typing import NDArray

from fairwatch.config.schema import ColumnKind, Name, Select
from fairwatch.config.workspace import KEPT_MODELS, Workspace
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import MISSING, twins
from fairwatch.domain.people import Bools, People, Scored
from fairwatch.domain.unknown import is_no_answer
from fairwatch.models.kind import Fixed
from fairwatch.models.onnx_graph import Graph, GraphInput, RowsFailed
from fairwatch.models.scorer import ParameterTable, ScoreCache, Scorer, reasons, steps_from
from fairwatch.support.files import replacing
from fairwatch.support.language import N_, _

LARGEST_FILE = 1_000_000_000
_ROWS = 50_000
_DIGITS = 6
"""ONNX computes in single precision, in which a score of 0.3 is above a threshold of 0.3."""


class Onnx(Fixed, frozen=True, kw_only=True, tag="onnx"):
    METHOD = N_(
        "The owner's own model, run from an ONNX file. Its score is the last class's probability, "
        "or its margin if the model gives none."
    )

    file: Name
    threshold: float
    select: Select = UNSET
    features: tuple[Name, ...] = ()
    sha256: Annotated[str, Meta(pattern="^([0-9a-f]{64})?$")] = ""
    inputs: dict[str, ColumnKind] = {}  # noqa: RUF012

    def own_features(self) -> dict[str, ColumnKind]:
        return self.inputs

    def columns(self) -> list[tuple[str, ColumnKind]]:
        return list(self.inputs.items())

    def with_files_read(self, workspace_root: Path) -> Self:
        table = {"file": self.file, "features": self.features, "sha256": self.sha256}
        changes = tuple(
            change | _settled(workspace_root, {"features": ()} | change)
            if "file" in change
            else change
            for change in self.changes or ()
        )
        return structs.replace(self, changes=changes or UNSET, **_settled(workspace_root, table))

    def keep_files(self, workspace_root: Path) -> None:
        if not (copy := _kept(workspace_root, self.sha256)).exists():
            content = (workspace_root / self.file).read_bytes()
            if hashlib.sha256(content).hexdigest() != self.sha256:
                raise ConfigError(f"{self.file} was overwritten during the run. Run again.")
            with replacing(copy) as stream:
                stream.write(content)

    def outdated(self, workspace_root: Path) -> str | None:
        path = workspace_root / self.file
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            return self.file
        return None

    def last_class(self, workspace: Workspace) -> str:
        return _opened(workspace.root, self.file, self.sha256)[1].last_class

    def tables(self, workspace: Workspace, name: str) -> list[ParameterTable]:
        rows = [("SHA-256", self.sha256)]
        with suppress(ConfigError):  # The file on record may have been overwritten.
            rows.append((_("A higher score speaks for"), self.last_class(workspace) or "–"))
        return [ParameterTable(self.file, (_("Setting"), _("Value")), rows)]

    def scorer(self, workspace: Workspace, name: str) -> Scorer:
        return OnnxScorer(workspace, self)


def _settled(root: Path, table: dict[str, Any]) -> dict[str, Any]:
    """The keys that follow from the file of a model's table, or of a change."""
    file, features = str(table["file"]), table["features"]
    checksum, graph = _opened(root, file, str(table.get("sha256", "")))
    inputs = {name: _kind(input) for name, input in graph.inputs.items()}
    widths = [input.width for input in graph.inputs.values()]
    if features and widths == [len(features)]:
        inputs = dict.fromkeys(features, *inputs.values())
    elif features or max(widths, default=0) != 1:
        raise ConfigError(
            f"fairwatch.toml: {file} has inputs of {', '.join(map(str, widths))} columns. Export "
            "it with one named input for each column or, if it has a single input, name that "
            "one's columns in order with features = [...]."
        )
    return {"sha256": checksum, "inputs": inputs, "features": tuple(features)}


def _kind(input: GraphInput) -> ColumnKind:
    return "category" if input.dtype.kind == "O" else "number"


def _kept(root: Path, checksum: str) -> Path:
    return root / KEPT_MODELS / f"{checksum}.onnx"


def _opened(root: Path, file: str, expected: str) -> tuple[str, Graph]:
    """The file or, once a run has used the one with this checksum, the copy of that."""
    path = _kept(root, expected) if _kept(root, expected).is_file() else root / file
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is past the limit of {LARGEST_FILE // 10**6:,} MB")
        content = path.read_bytes()
        checksum = hashlib.sha256(content).hexdigest()
        if expected not in ("", checksum):
            raise ValueError(
                "it is not the file that its sha256 stands for. Put that one back, and give the "
                "new one another name"
            )
        return checksum, _graph(content)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ConfigError(f"fairwatch.toml: {file} cannot be used: {cause}.") from None


_graph = lru_cache(4)(Graph)


class OnnxScorer(Scorer):
    note = "The inputs act together inside the model, so none has a term of its own."

    def __init__(self, workspace: Workspace, model: Onnx) -> None:
        self.threshold, self.selects_below = model.threshold, model.selects_below
        self.inputs, self._workspace, self._model = model.inputs, workspace, model

    @cached_property
    def _graph(self) -> Graph:
        return _opened(self._workspace.root, self._model.file, self._model.sha256)[1]

    def score(self, cache: ScoreCache) -> Scored:
        people, columns, texts = cache.people, {}, list[str]()
        codes = np.zeros(len(people), np.int16)
        for name in self.inputs:
            columns[name], is_missing, is_unknown = self._column(people, name)
            texts += [f"{name} is missing", f"{name} has a value that the model does not know"]
            rows = (codes == 0) & (is_missing | is_unknown)
            codes[rows] = len(texts) - is_missing[rows]
        score, usable = np.full(len(people), np.nan), np.flatnonzero(codes == 0)
        for start in range(0, len(usable), _ROWS):
            rows = usable[start : start + _ROWS]
            score[rows] = self._run({name: column[rows] for name, column in columns.items()})
        texts.append("the model gave no score")
        codes[(codes == 0) & np.isnan(score)] = len(texts)
        return self.decided(score.round(_DIGITS), reasons(texts, codes))

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        if self.inputs[name] == "category":
            return [label for label in self._spellings(name) if label not in (MISSING, "nan")]
        number = float(person.number(name)[0])
        return [] if np.isnan(number) else steps_from(number)

    def _run(self, columns: dict[str, NDArray[Any]]) -> NDArray[Any]:
        inputs = self._graph.inputs
        if self._model.features:
            columns = {
                next(iter(inputs)): np.column_stack([columns[n] for n in self._model.features])
            }
        feed = {
            name: columns[name].astype(input.dtype).reshape(-1, *input.shape)
            for name, input in inputs.items()
        }
        try:
            return self._scores(feed)
        except ValueError as error:
            raise ConfigError(f"{self._model.file} cannot be used: {error}.") from None

    def _scores(self, feed: dict[str, NDArray[Any]]) -> NDArray[Any]:
        """One person's value fails a whole batch, so such a batch is tried again in halves."""
        try:
            return self._graph.scores(feed)
        except RowsFailed:
            if not (half := len(next(iter(feed.values()))) // 2):
                return np.array([np.nan])
        halves = (slice(half), slice(half, None))
        return np.concat(
            [self._scores({n: cells[rows] for n, cells in feed.items()}) for rows in halves]
        )

    def _column(self, people: People, name: str) -> tuple[NDArray[Any], Bools, Bools]:
        """As the model takes it, with who lacks a value and who has one that it cannot take."""
        input = self._input(name)
        if self.inputs[name] == "number":
            numbers = people.number(name)
            is_missing = np.isnan(numbers) & (not input.takes_missing or input.dtype.kind != "f")
            is_unknown = (input.dtype.kind != "f") & (numbers % 1 > 0)
            features = self._model.features
            if codes := input.codes.get(features.index(name) if features else 0):
                is_unknown |= ~np.isin(numbers, list(codes))
            return numbers, is_missing | (is_unknown & np.isnan(numbers)), is_unknown
        column, known = people.category(name), self._spellings(name)
        known = {twin: text for label, text in known.items() for twin in twins(label)} | known
        is_known = column.lookup([label in known for label in column.labels]).astype(bool)
        texts = column.lookup(
            np.array([known.get(label, label) for label in column.labels], object)
        )
        # Where it knows a word such as "missing", empty cells were filled with that in training.
        has_filler = any(map(is_no_answer, input.spellings))
        ignores_missing = bool(input.spellings) and input.takes_unknown and not has_filler
        is_missing = column.holds(MISSING) & ~is_known & (not ignores_missing)
        return texts, is_missing, ~is_known & (not input.takes_unknown)

    def _input(self, name: str) -> GraphInput:
        inputs = self._graph.inputs
        return next(iter(inputs.values())) if self._model.features else inputs[name]

    def _spellings(self, name: str) -> dict[str, str]:
        """The model's own spelling of each label. skl2onnx spells a missing category "nan"."""
        known = {self._workspace.label(name, text): text for text in self._input(name).spellings}
        return ({MISSING: known["nan"]} if "nan" in known else {}) | known


KINDS = [Onnx]
