"""What steps and runs report. It holds aggregates only, so Prefect and logs may keep it."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from fairwatch.domain.verdict import Standing


@dataclass(frozen=True)
class AlertSummary:
    id: str
    level: Literal["watch", "breach"]
    headline: str
    opened: date
    resolved: date | None
    closed: bool
    """It ended although the gap or the data did not come back."""
    acknowledged: bool
    silenced_until: date | None


@dataclass(frozen=True)
class StepResult:
    loaded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """By the file, model or channel that they concern."""
    report: Path | None = None


@dataclass
class Summary:
    """How a run, a training or an audit ended."""

    name: str
    simulated: bool
    as_of: date
    loaded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Empty if all went well."""
    open_alerts: list[AlertSummary] | None = None
    """The most pressing first. None if alerts were not looked at."""
    verdicts: dict[Standing, int] = field(default_factory=dict)
    """How many comparisons are in breach, to watch, unknown and within their limit."""
    report: Path | None = None
    """The page, if it is up to date."""
    exit_status: int = 0

    @property
    def breaches(self) -> list[AlertSummary]:
        return [alert for alert in self.open_alerts or () if alert.level == "breach"]

    def add(self, result: StepResult) -> None:
        self.loaded += result.loaded
        self.notes += result.notes
        self.report = result.report or self.report
        for problem in result.problems.values():
            self.fail(problem)

    def fail(self, problem: str, exit_status: int = 1) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
        self.exit_status = max(self.exit_status, exit_status)
