"""An ONNX file: what it reads, and running it. The only module that knows the ONNX libraries."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairwatch.domain.people import Floats


@dataclass
class GraphInput:
    dtype: Any
    shape: tuple[int, ...]
    """Of one row."""
    spellings: list[str] = field(default_factory=list)
    """The categories that its encoder knows. It tells "Male" from "male"."""
    takes_unknown: bool = True
    takes_missing: bool = False

    @property
    def width(self) -> int:
        return int(np.prod(self.shape))


class Graph:
    """Raises `ValueError` with what is wrong with the file."""

    def __init__(self, content: bytes) -> None:
        try:
            import onnx
        except ImportError:
            raise ValueError("it needs an extra: pip install 'fairwatch[onnx]'") from None
        try:
            graph = onnx.load_from_string(content).graph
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
        self.last_class = ""
        for node, names in _reading(graph, constants, list(self.inputs)):
            settings = {each.name: each for each in node.attribute}
            for labels in (each for key, each in settings.items() if key.startswith("classlabels")):
                self.last_class = str(
                    max([*(text.decode() for text in labels.strings), *labels.ints], default="")
                )
            for name in names:
                self._learn(self.inputs[name], node.op_type, settings)
        outputs = [each for each in self._session.get_outputs() if _holds_floats(each.type)]
        if not outputs:
            raise ValueError("it gives no probabilities")
        self._output = outputs[-1].name

    def probabilities(self, feed: Mapping[str, NDArray[Any]]) -> Floats:
        """Of the last class."""
        try:
            (found,) = self._session.run([self._output], feed)
        except Exception:  # Its message may quote a cell.
            raise ValueError("it failed on these people's values") from None
        if isinstance(found, list):
            return np.array([row[max(row)] for row in found], float)
        return found.reshape(len(found), -1)[:, -1].astype(float)

    @staticmethod
    def _learn(input: GraphInput, operator: str, settings: Mapping[str, Any]) -> None:
        input.takes_missing |= operator == "Imputer"
        for key in {"cats_strings", "keys_strings"} & settings.keys():
            input.spellings += [text.decode() for text in settings[key].strings]
            if operator == "OneHotEncoder":
                input.takes_unknown &= "zeros" not in settings or bool(settings["zeros"].i)
            elif "values_strings" not in settings:  # It would get a code that was never trained.
                input.takes_unknown = False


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
