"""An ONNX file: what it reads, and running it. The only module that knows the ONNX libraries."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairwatch.domain.people import Bools, Floats

_NEAR, _FEWEST = 1e-3, 20


@dataclass
class GraphInput:
    dtype: Any
    shape: tuple[int, ...]
    """Of one row."""
    spellings: list[str] = field(default_factory=list)
    """The categories that its encoder knows. It tells "Male" from "male"."""
    takes_unknown: bool = True
    takes_missing: bool = False
    codes: dict[int, set[int]] = field(default_factory=dict)
    """By column: the only whole numbers that its encoder takes."""

    @property
    def width(self) -> int:
        return int(np.prod(self.shape))


class RowsFailed(ValueError):
    """The model cannot take some of these people's values."""


class Graph:
    """Raises `ValueError` with what is wrong with the file."""

    def __init__(self, content: bytes) -> None:
        try:
            import onnx
        except ImportError:
            raise ValueError("it needs an extra: pip install 'fairwatch[onnx]'") from None
        try:
            model = onnx.load_from_string(content)
            graph = model.graph
            self._session = _session(content)
        except Exception:
            raise ValueError("it is no ONNX model that runs from one file") from None
        constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self.inputs = {
            each.name: GraphInput(
                onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type),
                tuple(max(size.dim_value, 1) for size in each.type.tensor_type.shape.dim[1:]),
            )
            for each in graph.input
            if each.name not in constants
        }
        sizes = (
            each.type.tensor_type.shape.dim[:1] for each in graph.input if each.name in self.inputs
        )
        self._batch: int = max((size.dim_value for first in sizes for size in first), default=0)
        """The number of rows that it insists on, or 0."""
        self.last_class, is_boosted = "", model.producer_name.lower() == "onnxmltools"
        for node, names in _reading(graph, constants, list(self.inputs)):
            settings = {each.name: each for each in node.attribute}
            for labels in (each for key, each in settings.items() if key.startswith("classlabels")):
                self.last_class = str(
                    max([*(text.decode() for text in labels.strings), *labels.ints], default="")
                )
            for name in names:
                self._learn(self.inputs[name], node.op_type, settings)
                # skl2onnx writes this list too, but all false, whatever the tree would do.
                if routes := settings.get("nodes_missing_value_tracks_true"):
                    self.inputs[name].takes_missing |= is_boosted or any(routes.ints)
        for (name, column), codes in _integer_categories(graph, constants, self.inputs):
            self.inputs[name].codes[column] = codes
        outputs = [each for each in self._session.get_outputs() if _holds_floats(each.type)]
        if not outputs:
            raise ValueError("it gives no probabilities")
        labels = [each.name for each in self._session.get_outputs() if _holds_labels(each.type)]
        self._outputs = [outputs[-1].name, *(labels[:1] if self.last_class else ())]

    def scores(self, feed: Mapping[str, NDArray[Any]]) -> Floats:
        """The higher, the likelier the last class. Raises `RowsFailed`."""
        size = len(next(iter(feed.values())))
        step = self._batch or size
        parts = [
            self._run(
                {name: cells[np.arange(start, start + step) % size] for name, cells in feed.items()}
            )
            for start in range(0, size, step)
        ]
        found, *labels = (np.concat(each)[:size] for each in zip(*parts, strict=True))
        is_last = labels[0].ravel().astype(str) == self.last_class if labels else None
        return _of_last_class(found.reshape(size, -1).astype(float), is_last)

    def _run(self, feed: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            found, *labels = self._session.run(self._outputs, feed)
        except Exception:  # Its message may quote a cell.
            raise RowsFailed from None
        if isinstance(found, list):
            classes = sorted(found[0])
            found = np.array([[row[each] for each in classes] for row in found])
        return [found, *map(np.asarray, labels)]

    @staticmethod
    def _learn(input: GraphInput, operator: str, settings: Mapping[str, Any]) -> None:
        input.takes_missing |= operator == "Imputer"
        for key in {"cats_strings", "keys_strings"} & settings.keys():
            input.spellings += [text.decode() for text in settings[key].strings]
            if operator == "OneHotEncoder":
                input.takes_unknown &= "zeros" not in settings or bool(settings["zeros"].i)
            elif "values_strings" not in settings:  # It would get a code that was never trained.
                input.takes_unknown = False


def _of_last_class(found: Floats, is_last: Bools | None) -> Floats:
    """From [person, class], checked against the class that the model itself gives each person."""
    last, rows = found[:, -1], ~np.isnan(found).any(axis=1)
    is_last = None if is_last is None else is_last[rows]
    known, totals = found[rows], found[rows].sum(axis=1)
    if found.shape[1] == 1 or ((known > -_NEAR).all() and np.allclose(totals, 1, atol=_NEAR)):
        sides = () if is_last is None else (last[rows][is_last], last[rows][~is_last])
        if sides and min(map(len, sides)) >= _FEWEST and sides[0].mean() < sides[1].mean():
            raise ValueError("its scores run against its own labels")
        return last
    if found.shape[1] == 2 and is_last is not None and np.allclose(totals, 0, atol=_NEAR):
        is_clear = np.abs(last[rows]) > _NEAR
        for margin in (last, -last):  # Converters differ in the column that they turn.
            if ((margin[rows] > 0) == is_last)[is_clear].all():
                return margin
    raise ValueError(
        "its output is neither probabilities nor a margin that agrees with its labels. Export it "
        "with probabilities, as scikit-learn's CalibratedClassifierCV gives them"
    )


def _integer_categories(
    graph: Any, constants: Mapping[str, Any], inputs: Mapping[str, GraphInput]
) -> Iterator[tuple[tuple[str, int], set[int]]]:
    """Of each input column that reaches an encoder unchanged, unless that ignores unknown ones."""
    raw = {name: [(name, at) for at in range(input.width)] for name, input in inputs.items()}
    for node in (node for node in graph.node if node.input and node.input[0] in raw):
        columns, settings = raw[node.input[0]], {each.name: each for each in node.attribute}
        if node.op_type in ("Cast", "Reshape", "Identity"):
            raw[node.output[0]] = columns
        elif node.op_type == "Concat" and raw.keys() >= set(node.input):
            raw[node.output[0]] = [column for tensor in node.input for column in raw[tensor]]
        elif node.op_type in ("Gather", "ArrayFeatureExtractor") and node.input[1] in constants:
            picked = constants[node.input[1]].ravel().tolist()
            raw[node.output[0]] = [columns[at] for at in picked if at < len(columns)]
        elif len(columns) != 1:
            continue
        elif "cats_int64s" in settings and "zeros" in settings and not settings["zeros"].i:
            yield columns[0], set(settings["cats_int64s"].ints)
        elif settings.keys() >= {"keys_int64s", "values_int64s"}:
            yield columns[0], set(settings["keys_int64s"].ints)


def _reading(
    graph: Any, constants: Mapping[str, Any], inputs: list[str]
) -> Iterator[tuple[Any, list[str]]]:
    """Each node with the inputs that reach it, followed through joins and picks of columns."""
    columns = defaultdict(list, {name: [name] for name in inputs})
    for node in graph.node:
        names = [name for tensor in node.input for name in columns[tensor]]
        if node.op_type in ("Gather", "ArrayFeatureExtractor") and node.input[1] in constants:
            picked = constants[node.input[1]].ravel().tolist()
            names = [names[at] for at in picked] if max(picked) < len(names) else names
        elif node.op_type != "Concat":
            names = list(dict.fromkeys(names))
        columns.update(dict.fromkeys(node.output, names))
        yield node, names


def _holds_labels(output_type: str) -> bool:
    return output_type in ("tensor(int64)", "tensor(string)")


def _holds_floats(output_type: str) -> bool:
    return "float" in output_type or "double" in output_type


def _session(content: bytes) -> Any:
    """onnxruntime reports to its maker unless it is told not to before it loads."""
    is_ours = "ORT_DISABLE_TELEMETRY" not in os.environ
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Threads would add trees in a varying order.
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    finally:
        if is_ours:
            del os.environ["ORT_DISABLE_TELEMETRY"]
