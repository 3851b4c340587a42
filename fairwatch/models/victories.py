"""Models that close a gap by giving up on the data."""

EXTREME_SHARE = 0.05
CHANCE_AUC = 0.55


def empty_victories(selection_rate: float | None, auc: float | None) -> list[str]:
    """Sentences for users. A figure that is None or NaN gives none."""
    found = []
    if selection_rate is not None and min(selection_rate, 1 - selection_rate) < EXTREME_SHARE:
        who = "nobody" if selection_rate < 0.5 else "everybody"
        found.append(
            f"It selects almost {who} ({selection_rate:.1%}), so a small gap between groups says "
            "little."
        )
    if auc is not None and auc < CHANCE_AUC:
        found.append(
            f"Its scores are little or no better than chance (AUC {auc:.2f}), so a small gap "
            "between groups says little."
        )
    return found
