"""What `import fairwatch` offers. It leaves the caller's umask, environment and logging alone."""

from fairwatch.api.frames import measure
from fairwatch.api.monitor import Monitor
from fairwatch.pipeline.status import Status
from fairwatch.pipeline.summary import AlertSummary, Summary

__all__ = ["AlertSummary", "Monitor", "Status", "Summary", "measure"]
