"""How a run, a training or an audit ended."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from fairwatch.domain.alert import Alert
from fairwatch.pipeline.intake import Taken


@dataclass
class Summary:
    """It holds aggregates only."""

    name: str
    simulated: bool
    as_of: date
    loaded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    open_alerts: list[Alert] | None = None
    """None if alerts were not looked at."""
    report: Path | None = None
    """The page, if it is up to date."""
    exit_status: int = 0

    def add(self, taken: Taken) -> None:
        self.loaded += [str(taken)] if taken.loads else []
        self.problems += taken.refused.values()
