"""Run as a program: `python -m fairwatch.reports.evidently_page JOB.json PAGE.html`."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

from fairwatch.support.files import replacing


def evidently_report(columns: dict[str, dict[str, list[int]]], threshold: float) -> Any:
    """`columns` holds each label's people in the reference and now.

    Evidently cannot take counts, so they are spread into rows. Drift looks at one column at a time,
    so it does not matter that these rows are nobody's.
    """
    import pandas as pd
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    def rows(side: int) -> Any:
        frame = {
            name: pd.Categorical(list(labels)).repeat([people[side] for people in labels.values()])
            for name, labels in columns.items()
        }
        definition = DataDefinition(categorical_columns=list(columns))
        return Dataset.from_pandas(pd.DataFrame(frame), data_definition=definition)

    any_column = (100 // len(columns)) / 100  # Evidently prints it as it is.
    preset = DataDriftPreset(method="jensenshannon", threshold=threshold, drift_share=any_column)
    return Report([preset]).run(rows(1), rows(0))


def main(job_file: str, page: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    html = evidently_report(job["columns"], job["threshold"]).get_html_str(as_iframe=False)
    with replacing(Path(page)) as file:
        file.write((job["top"] + html).encode())


if __name__ == "__main__":
    gc.disable()  # It would spend a fifth of this short life searching the imports.
    main(*sys.argv[1:])
    os._exit(0)  # Tearing down Evidently's imports would take another second.
