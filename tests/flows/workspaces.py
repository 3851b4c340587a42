"""Workspaces in real time, since `serve` has no --as-of."""

from datetime import UTC, datetime, timedelta

from tests.notify.workspaces import add_days, configure


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def not_soon():
    """A nightly schedule that will not fire during the test."""
    return f"0 {days_ago(0.5).hour} * * *"


def filled(folder, more=""):
    add_days(configure(folder, more, not_soon()), days_ago(20).date(), 20, gap=0)
    return folder
