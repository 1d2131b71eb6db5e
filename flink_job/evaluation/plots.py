"""The main scores against the horizon, and the reliability curve, as SVG."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flink_job.evaluation.trial import Row

# Okabe and Ito's colours, with a marker and a dash each for those who cannot tell them apart.
_STYLES = {
    "auto": ("#0072B2", "o-"),
    "gru": ("#E69F00", "s-"),
    "routes": ("#009E73", "^-"),
    "kinematic": ("#CC79A7", "D-"),
    "dead reckoning": ("#D55E00", "x--"),
    "plain rule": ("#000000", "*"),
    "nothing changes": ("#555555", "+:"),
}


class _Plot(NamedTuple):
    table: str
    title: str
    value: Callable[[Row], float | None]


PLOTS = {
    "position-error.svg": _Plot(
        "position_error_m", "Mean position error in metres (lower is better)", lambda r: r["mean"]
    ),
    "similarity.svg": _Plot(
        "similarity",
        "Median overall similarity (higher is better)",
        lambda row: row["overall"]["median"],
    ),
    "new-groups.svg": _Plot("new_groups", "F1 on new groups (higher is better)", lambda r: r["f1"]),
    "nged.svg": _Plot(
        "nged", "Median nGED, or its upper bound (lower is better)", lambda row: row["median"]
    ),
}
_RELIABILITY = "reliability.svg"
_MIN_CASES = 20  # a bin of fewer shows only chance
_WARNINGS = "warnings.svg"
FILES = (*PLOTS, _RELIABILITY, _WARNINGS)


def draw(tables: Mapping[str, Sequence[Row]], folder: Path) -> None:
    for file, (table, title, value) in PLOTS.items():
        rows = tables[table]
        if all(value(row) is None for row in rows):
            continue
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        axes = figure.subplots()
        _draw_lines(axes, rows, "horizon_min", value)
        axes.set(xlabel="minutes ahead", xticks=sorted({row["horizon_min"] for row in rows}))
        axes.set_ylim(bottom=0)
        _save(figure, title, folder / file)
    if rows := [row for row in tables.get("reliability", ()) if row["cases"] >= _MIN_CASES]:
        figure = Figure(figsize=(6.4, 3.2), layout="constrained")
        subjects = sorted({row["of"] for row in rows}, reverse=True)
        [panels] = figure.subplots(1, len(subjects), sharey=True, squeeze=False)
        for axes, of in zip(panels, subjects, strict=True):
            axes.plot([0, 1], [0, 1], color="#999999", linewidth=0.8)
            points = [row for row in rows if row["of"] == of]
            _draw_lines(axes, points, "probability", lambda row: row["came_true"])
            axes.set(xlabel=f"probability of {of}", xlim=(0, 1), ylim=(0, 1))
        _save(figure, "Share that came true (the diagonal is best)", folder / _RELIABILITY)
    _draw_warnings(tables.get("warnings", ()), folder / _WARNINGS)


def _draw_warnings(rows: Sequence[Row], file: Path) -> None:
    if rows := [row for row in rows if None not in (row["precision"], row["recall"])]:
        figure = Figure(figsize=(8, 2.8), layout="constrained")
        leads_min = sorted({row["lead_min"] for row in rows})
        for axes, lead_min in zip(figure.subplots(1, 3, sharey=True), leads_min, strict=True):
            points = [row for row in rows if row["lead_min"] == lead_min]
            _draw_lines(axes, points, "recall", lambda row: row["precision"])
            axes.set(xlabel=f"recall, {lead_min} min ahead", xlim=(0, 1), ylim=(0, 1))
        _save(figure, "Precision of alerts against recall (up and right is better)", file)


def _draw_lines(
    axes: Axes, rows: Sequence[Row], across: str, value: Callable[[Row], float | None]
) -> None:
    for name in dict.fromkeys(row["predictor"] for row in rows):
        own = [row for row in rows if row["predictor"] == name]
        colour, line = _STYLES[name]
        x, y = [row[across] for row in own], np.array(list(map(value, own)), float)
        axes.plot(x, y, line, color=colour, label=name, markersize=5, clip_on=False)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _save(figure: Figure, title: str, file: Path) -> None:
    figure.suptitle(title, x=0.02, ha="left", fontsize=11)
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside right center", frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": file.name}):
        figure.savefig(file, metadata={"Date": None, "Title": title})
