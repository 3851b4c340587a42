"""The names under which counts are divided once more."""

BAND, STRATUM, REASON, AGAINST = "band", "stratum", "reason", "against"
TIER, FINAL, SUPPORT = "tier", "final", "support"
"""The splits: by score band, stratum, reason for being unscored, another model's decision, group
A/B/C, the caseworker's decision and the support received. `column_split` names the others."""
MODEL_SPLITS = (BAND, STRATUM, REASON, AGAINST, TIER, FINAL, SUPPORT)
OFFICE, COMMON = "@office", "@common"
"""Attributes that are not configured: the caseworkers' office, and who is scored by every model."""

ODD, ODD_KINDS = "@odd", ("zero", "off the scale")
"""Another one, which is counted by day: the scores that may have failed."""


def column_split(feature: str) -> str:
    return f"column:{feature}"
