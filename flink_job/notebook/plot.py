"""A still picture of a run's events."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

from flink_job.output.event_table import shown_names
from flink_job.output.event_tracks import Event, Geometry

_NAMED, _NAMES_EACH, _MOST_POINTS = 8, 3, 200_000


def draw(
    events: Sequence[tuple[Event, Geometry, list[str]]],
    slices: Iterable[Mapping[str, Any]],
    ax: Any = None,
) -> Any:
    ax = ax or plt.subplots(figsize=(10, 7), layout="constrained")[1]
    traffic = _traffic(slices)
    ax.plot(*traffic.T, ".", color="0.8", markersize=1, zorder=0, rasterized=True)
    longest = sorted(events, key=lambda each: -each[0]["duration_s"])
    for k, (event, geometry, owners) in enumerate(longest[:_NAMED]):
        names = shown_names(event)
        more = f" and {len(names) - _NAMES_EACH} more" * (len(names) > _NAMES_EACH)
        label = f"{event['start']:%d %b %H:%M}  {', '.join(names[:_NAMES_EACH])}{more}"
        ax.plot(event["lon"], event["lat"], "o", color=f"C{k}", label=label, zorder=3)
        ax.add_collection(LineCollection(geometry["coordinates"] if owners else [], color=f"C{k}"))
    rest = longest[_NAMED:]
    lines = [line for _, geometry, owners in rest if owners for line in geometry["coordinates"]]
    ax.add_collection(LineCollection(lines, color="0.4", linewidth=0.7, zorder=1))
    ax.plot(*([event[axis] for event, *_ in rest] for axis in ("lon", "lat")), ".", color="0.4")
    if events:
        for text in ax.legend(
            loc="upper left", bbox_to_anchor=(1, 1), fontsize="small"
        ).get_texts():
            text.set_parse_math(False)  # names are users' text
    ax.set(xlabel="longitude", ylabel="latitude", title=f"Events: {len(events):,}")
    ax.autoscale_view()
    ax.set_aspect(1 / max(math.cos(math.radians(np.mean(ax.get_ylim()))), 0.05), "datalim")
    return ax


def _traffic(slices: Iterable[Mapping[str, Any]]) -> np.ndarray:
    """All positions, or those of every second, fourth, eighth slice."""
    kept: list[np.ndarray] = []
    every = 1
    count = 0
    for number, line in enumerate(slices):
        if number % every == 0:
            kept.append(np.column_stack((line["lon"], line["lat"])))
            count += len(kept[-1])
        if count > _MOST_POINTS:
            kept, every = kept[::2], 2 * every
            count = sum(map(len, kept))
    return np.concatenate([np.empty((0, 2)), *kept])
