"""The kinds of data and drift alert. Each module here lists its own in `KINDS`."""

from fairwatch.alerts.kind import AlertKind
from fairwatch.support.registry import by_name, kinds_in

KINDS: dict[str, AlertKind] = by_name(lambda kind: kind.name, kinds_in(__name__))
