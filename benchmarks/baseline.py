"""The script that fairwatch replaces: pandas, AIF360 and Evidently, week by week.

Usage: python -m benchmarks.baseline WORKSPACE AS_OF OUT.csv
"""

import os
import sys
import warnings

os.environ["DO_NOT_TRACK"] = "1"

import pandas as pd
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

from benchmarks.workloads import FEATURES, REFERENCES, SCORES, THRESHOLD

REFERENCE_WEEKS = 4


def fairness(week: pd.DataFrame, has_outcomes: bool):
    codes = pd.DataFrame({name: week[name].cat.codes for name in REFERENCES})
    truth = BinaryLabelDataset(
        df=codes.assign(outcome=(week["reemployed"] == "yes").astype(float)),
        label_names=["outcome"],
        protected_attribute_names=list(REFERENCES),
    )
    for score in SCORES:
        predicted = truth.copy()
        predicted.labels = (week[[score]].to_numpy() > THRESHOLD).astype(float)
        for attribute, reference in REFERENCES.items():
            values = week[attribute].cat.categories
            for group in values.drop(reference):
                metric = ClassificationMetric(
                    truth,
                    predicted,
                    unprivileged_groups=[{attribute: values.get_loc(group)}],
                    privileged_groups=[{attribute: values.get_loc(reference)}],
                )
                yield score, attribute, group, "spd", metric.statistical_parity_difference()
                yield score, attribute, group, "di", metric.disparate_impact()
                if has_outcomes:
                    yield score, attribute, group, "eod_tpr", metric.equal_opportunity_difference()
                    yield score, attribute, group, "aod", metric.average_odds_difference()


def dataset(rows: pd.DataFrame) -> Dataset:
    definition = DataDefinition(categorical_columns=FEATURES)
    return Dataset.from_pandas(rows[FEATURES], data_definition=definition)


def main(workspace: str, as_of: str, out: str) -> None:
    warnings.simplefilter("ignore")
    people = pd.read_csv(
        f"{workspace}/inbox/registrations-history.csv",
        dtype={"id": str} | dict.fromkeys(FEATURES, "category"),
        parse_dates=["registered_on"],
    )
    for name in FEATURES:
        if people[name].hasnans:
            people[name] = people[name].cat.add_categories("(missing)").fillna("(missing)")
    outcomes = pd.read_csv(f"{workspace}/inbox/outcomes-history.csv", dtype={"id": str})
    people = people.merge(outcomes, on="id", how="left")
    weeks = people["registered_on"].dt.to_period("W").dt.start_time
    first_weeks = weeks.drop_duplicates().nsmallest(REFERENCE_WEEKS)
    reference, results = dataset(people[weeks.isin(first_weeks)]), []
    for start, week in people.groupby(weeks):
        due = start + pd.Timedelta(days=6) + pd.DateOffset(months=7) <= pd.Timestamp(as_of)
        results += [(start.date(), *row) for row in fairness(week, due)]
        if start > first_weeks.max():
            snapshot = Report([DataDriftPreset()]).run(dataset(week), reference)
            results += [
                (start.date(), "", found["config"]["column"], "", "drift", found["value"])
                for found in snapshot.dict()["metrics"]
                if "column" in found["config"]
            ]
    columns = ["period", "model", "attribute", "group", "metric", "value"]
    pd.DataFrame(results, columns=columns).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
