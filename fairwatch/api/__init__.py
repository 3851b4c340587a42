"""What `import fairwatch` offers. It leaves the caller's umask, environment and logging alone."""

from fairwatch.api.frames import measure
from fairwatch.api.monitor import Monitor
from fairwatch.domain.ledger import LedgerEntry
from fairwatch.domain.load import Load
from fairwatch.pipeline.check import Checked
from fairwatch.pipeline.erase import Forgotten
from fairwatch.pipeline.gate import Gate
from fairwatch.pipeline.models import Explained, ModelState
from fairwatch.pipeline.preview import Preview
from fairwatch.pipeline.status import Status
from fairwatch.pipeline.summary import AlertSummary, Summary

__all__ = [
    "AlertSummary",
    "Checked",
    "Explained",
    "Forgotten",
    "Gate",
    "LedgerEntry",
    "Load",
    "ModelState",
    "Monitor",
    "Preview",
    "Status",
    "Summary",
    "measure",
]
