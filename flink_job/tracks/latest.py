"""The last report of each object. A map shows it until the slices around it are final."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flink_job.arrays import id_digests
from flink_job.geometry import frame_at, to_frame
from flink_job.kernels import F64, I64, Ids, kernel
from flink_job.tracks.tracks import Points, Tracks

MAX_OBJECTS = 5000


class Latest(NamedTuple):
    """Of too many objects, those with the lowest digests: the same however they are sharded."""

    ids: Ids
    values: F64  # a row each: time_ms, lon, lat, and speed_mps and course since the report before

    @staticmethod
    def none() -> "Latest":
        return Latest(np.empty(0, "S1"), np.empty((0, 5)))

    @staticmethod
    def of(tracks: Tracks) -> "Latest":
        objects = _sample(tracks.ids)
        return Latest(tracks.ids[objects], _last_reports(tracks.points, objects))

    @staticmethod
    def joined(parts: Sequence["Latest"]) -> "Latest":
        """In order of id."""
        ids, values = map(np.concatenate, zip(Latest.none(), *parts, strict=True))
        rows = _sample(ids)
        rows = rows[np.argsort(ids[rows])]
        return Latest(ids[rows], values[rows])


def _sample(ids: Ids) -> I64:
    if len(ids) <= MAX_OBJECTS:
        return np.arange(len(ids))
    return np.argpartition(id_digests(ids), MAX_OBJECTS)[:MAX_OBJECTS].copy()


@kernel
def _last_reports(points: Points, objects: I64) -> F64:
    offsets, time_ms, lon, lat, joined = points
    values = np.full((len(objects), 5), np.nan)
    for k, i in enumerate(objects):
        row = offsets[i + 1] - 1
        values[k, 0], values[k, 1], values[k, 2] = time_ms[row], lon[row], lat[row]
        if joined[row]:
            east, north = to_frame(frame_at(lon[row], lat[row]), lon[row - 1], lat[row - 1])
            values[k, 3] = 1000 * math.hypot(east, north) / (time_ms[row] - time_ms[row - 1])
            values[k, 4] = math.degrees(math.atan2(-east, -north)) % 360
    return values
