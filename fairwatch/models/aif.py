"""AIF360, without its side effects on the rest of the process."""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from fairwatch.domain.people import Floats, Ints

GROUPS = {"privileged_groups": [{"side": 0}], "unprivileged_groups": [{"side": 1}]}


@contextmanager
def quietly() -> Iterator[None]:
    """Import and call AIF360 in here.

    It logs each optional package that it lacks through `logging.warning`, which would also give a
    root logger without handlers one that prints. Some of its methods reseed NumPy's generator.
    """

    def is_foreign(record: logging.LogRecord) -> bool:
        return "aif360" not in record.pathname

    root, placeholder = logging.getLogger(), logging.NullHandler()
    random_state = np.random.get_state()
    root.addHandler(placeholder)
    root.addFilter(is_foreign)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.removeFilter(is_foreign)
        root.removeHandler(placeholder)
        np.random.set_state(random_state)


def dataset(side: Ints, labels: Ints, weights: Floats | Ints | None = None) -> Any:
    """Row i stands for `weights[i]` people."""
    import pandas as pd
    from aif360.datasets import BinaryLabelDataset

    weights = np.ones(len(side)) if weights is None else weights
    return BinaryLabelDataset(
        df=pd.DataFrame({"side": side, "label": labels, "weight": weights}),
        label_names=["label"],
        protected_attribute_names=["side"],
        instance_weights_name="weight",
    )


@contextmanager
def classified(people: Ints) -> Iterator[Any]:
    """A `ClassificationMetric` of people as [side, decision, outcome]. Side 0 is the privileged."""
    from aif360.metrics import ClassificationMetric

    decided, truth = (each.copy() for each in _every_combination())
    decided.instance_weights = truth.instance_weights = people.ravel().astype(float)
    yield ClassificationMetric(truth, decided, **GROUPS)
    for results in _memos(ClassificationMetric):
        results.clear()


@cache
def _every_combination() -> tuple[Any, Any]:
    """To make a dataset takes longer than all that is asked of it."""
    side, decision, outcome = np.indices((2, 2, 2)).reshape(3, -1)
    return dataset(side, decision), dataset(side, outcome)


@cache
def _memos(metric: type) -> list[dict[Any, Any]]:
    """AIF360's methods keep every result, and the data behind it, for as long as they exist."""
    methods = (method for _, method in inspect.getmembers(metric, inspect.isfunction))
    return [inspect.getclosurevars(method).nonlocals.get("cache", {}) for method in methods]
