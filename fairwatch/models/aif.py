"""AIF360, without its side effects on the rest of the process."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
