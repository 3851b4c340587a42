"""Models that close a gap by giving up on the task."""

from fairwatch.domain.fitted import Caution

EXTREME_SHARE = 0.05
CHANCE_AUC = 0.55
MANY_BY_LOT = 0.1


def cautions_for(selection_rate: float, auc: float) -> list[Caution]:
    """A figure that is NaN gives none."""
    found = []
    if selection_rate < EXTREME_SHARE or 1 - selection_rate < EXTREME_SHARE:
        found.append(Caution("extreme_share", float(selection_rate)))
    if auc < CHANCE_AUC:
        found.append(Caution("chance", float(auc)))
    return found
