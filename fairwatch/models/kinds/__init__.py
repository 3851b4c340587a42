"""The kinds of model. Each module here lists its own in `KINDS`, and needs no other mention."""

from fairwatch.models.kind import ModelKind
from fairwatch.support.registry import by_name, kinds_in

KINDS: dict[str, type[ModelKind]] = by_name(
    lambda kind: kind.__struct_config__.tag, kinds_in(__name__)
)
