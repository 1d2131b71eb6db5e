"""The scores as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from flink_job.evaluation.trial import Row

_TITLES = {
    "position_error_m": (
        "Position error",
        "In metres, for objects at 2 kn or more whose track goes on to the longest horizon.",
    ),
    "similarity": (
        "Similarity",
        "Median (quartiles) over the predicted clusters; 1 is best. A forecast inherits its past "
        "and a missed cluster costs nothing, so read it against the baselines.",
    ),
    "new_groups": (
        "New groups",
        "Clusters that start after the issue time, matched one to one at a Jaccard index of 0.5 or "
        "more. The lead runs from the first forecast that found a group to its start.",
    ),
    "nged": (
        "Evolution graphs",
        "Normalised graph edit distance; 0 is best. Where some cases are upper bounds, so are the "
        "figures marked ≤.",
    ),
    "alerts": (
        "Alerts",
        "Precision is the share of the alerts that were confirmed, and recall the share of the "
        "observed new groups that had one. The lead runs from an alert to its group's start.",
    ),
    "warnings": (
        "Warnings",
        "Alerts against the listed meetings or, without a list, the observed new groups. Recall is "
        "the share of those that had an alert this far ahead. The start's error is a median.",
    ),
    "calibration": (
        "Calibration",
        "The error is the mean gap between probability and outcome over ten bins; with few cases, "
        "chance alone makes it large. The Brier score should be below that of always saying the "
        "mean.",
    ),
    "weights": (
        "Sensitivity to λ",
        "Median overall similarity under these weights of spatial : temporal : membership.",
    ),
    "forecasts": ("Forecasts", "How many were scored, and the share left to `kinematic`."),
}
_HEADINGS = {
    "horizon_min": "minutes ahead",
    "lead_min": "lead in minutes",
    "f1": "F1",
    "start_error_min": "start's error in minutes",
}


def markdown(evaluation: Mapping[str, Any]) -> str:
    parts = [
        "# Evaluation",
        f"Forecasts issued from {evaluation['from']} to {evaluation['until']}.",
        *(f"**Warning:** {warning}." for warning in evaluation["warnings"]),
    ]
    for name, (title, meaning) in _TITLES.items():
        if rows := evaluation["tables"].get(name):
            parts += [f"## {title}", meaning, table(rows)]
    return "\n\n".join(parts) + "\n"


def table(rows: Sequence[Row]) -> str:
    rows = sorted(rows, key=lambda row: row.get("horizon_min", 0))
    lines = [
        [_HEADINGS.get(key, key.replace("_", " ")) for key in rows[0]],
        ["---", *["--:"] * (len(rows[0]) - 1)],
        *([_cell(row, key) for key in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(row: Row, key: str) -> str:
    value = row[key]
    if isinstance(value, dict):
        q1, median, q3 = (number(value[name]) for name in ("q1", "median", "q3"))
        return median if value["median"] is None else f"{median} ({q1}–{q3})"
    bounded = row.get("upper_bounds") and key in ("min", "median", "max") and value
    return value if isinstance(value, str) else "≤ " * bool(bounded) + number(value)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 10 or value == int(value) else f"{value:.3g}"
