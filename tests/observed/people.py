"""Simulated people with the decisions that a system issued, and what became of those."""

import numpy as np
import pandas as pd

from tests.policy.cases import APRIL, MODEL

ISSUED = MODEL | {"issued": "chosen"}
FIX = {"from": APRIL, "threshold": 0.8, "reason": "board"}


def applicants(first="2025-01-01", days=90, *, cut=0.5, women=20):
    """100 of each a day, in two offices. Above 0.8 are 20 of each; above 0.5, `women` and 50 men.

    The deciding system selects above `cut`.
    """
    dates = pd.date_range(first, periods=days).strftime("%Y-%m-%d")
    levels = [dates, ["female", "male"], range(100)]
    frame = pd.MultiIndex.from_product(levels, names=["day", "gender", "rank"]).to_frame(False)
    middle = frame["rank"] < np.where(frame.gender == "female", women, 50)
    frame["score"] = np.select([frame["rank"] < 20, middle], [0.9, 0.6], 0.2)
    frame["id"] = frame.day + frame.gender + frame["rank"].astype(str)
    frame["office"] = np.where(frame["rank"] % 2, "Graz", "Linz")
    return frame.assign(outcome=frame["rank"] // 2 % 2, chosen=(frame.score > cut) * 1)


def deliver(monitor, *frames, name="reg1.csv"):
    pd.concat(frames).to_csv(monitor.folder / "inbox" / name, index=False)


def breaches(monitor, **where):
    return monitor.export("alerts", kind="fairness", level="breach", **where)


def letter(monitor, id):
    return " ".join(monitor.call("explain", id, "--letter").stdout.split())
