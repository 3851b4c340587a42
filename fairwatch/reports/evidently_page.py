"""Run as a program: `python -m fairwatch.reports.evidently_page JOB.json PAGE.html`."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

from fairwatch.support.files import replacing

_OFFLINE = (
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    "script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:; "
    'font-src data:">'
)


def evidently_report(columns: dict[str, dict[str, list[int]]], threshold: float) -> Any:
    """`columns` holds each label's people in the reference and now.

    Evidently cannot take counts, so they are spread into rows. Drift looks at one column at a time,
    so it does not matter that these rows are nobody's.
    """
    import numpy as np
    import pandas as pd
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    definition = DataDefinition(categorical_columns=list(columns))
    reference, current = (
        Dataset.from_pandas(
            pd.DataFrame(
                {
                    name: pd.Categorical.from_codes(
                        np.repeat(np.arange(len(own)), [people[side] for people in own.values()]),
                        list(own),
                    )
                    for name, own in columns.items()
                }
            ),
            data_definition=definition,
        )
        for side in (0, 1)
    )
    preset = DataDriftPreset(
        method="jensenshannon", threshold=threshold, drift_share=1 / len(columns)
    )
    return Report([preset]).run(current, reference)


def main(job_file: str, page: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    html = evidently_report(job["columns"], job["threshold"]).get_html_str(as_iframe=False)
    heading = (
        f'<p style="font-family:sans-serif;margin:1em"><b>{job["title"]}.</b> Evidently judges by '
        'distance alone, without allowing for chance. <a href="index.html#drift">Back</a></p>'
    )
    with replacing(Path(page)) as file:
        head = f'<!doctype html><meta charset="utf-8">{_OFFLINE}<title>{job["title"]}</title>'
        file.write((head + heading + html).encode())


if __name__ == "__main__":
    gc.disable()  # It would spend a fifth of this short life searching the imports.
    main(*sys.argv[1:])
    os._exit(0)  # Tearing down Evidently's imports would take another second.
