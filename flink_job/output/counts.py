"""The figures that the stages put in their `COUNTS` chunks, for the summary and the status."""

from collections import Counter
from typing import Any

# A level is measured anew at each step. Any other figure is added up.
LEARNING = ("remembered_reports", "recent_error_m", "reckoning_error_m")
LEVELS = ("live_objects", "live_clusters", *LEARNING)

_USUAL = ("issue_times", "predictions", "fallbacks", "crowded_slices")
_STATUSES = ("raised", "updated", "confirmed", "withdrawn")


def accounts(counts: Counter[str]) -> dict[str, Any]:
    """The sums as users see them. A figure that a stage adds appears under its own name."""
    reasons = {
        key.removeprefix("rejected."): count
        for key, count in sorted(counts.items())
        if key.startswith("rejected.")
    }
    read, rejected = counts["read"], sum(reasons.values())
    others = sorted(key for key in counts.keys() - {"read", *LEVELS} if "." not in key)
    return {
        "reports": {"read": read, "used": read - rejected, "rejected": rejected},
        "rejected_by_reason": reasons,
        "alerts": {status: counts[f"alerts.{status}"] for status in _STATUSES},
        **{key: counts[key] for key in (*_USUAL, *others)},
    }
