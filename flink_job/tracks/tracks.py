"""The recent accepted reports of many objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flink_job.arrays import first_above, narrowed
from flink_job.kernels import F32, F64, I32, I64, U8, Bools, Ids, kernel

HISTORY_MS = 15 * 60_000  # how far a predictor may look back from an object's last report


class Points(NamedTuple):
    """Accepted reports. Those of object i are rows `offsets[i]:offsets[i + 1]`, oldest first."""

    offsets: I64
    time_ms: I64
    lon: F64
    lat: F64
    joined: Bools  # a segment leads here from the row before: no gap and no jump lies between

    @staticmethod
    def chained(parts: Sequence["Points"]) -> "Points":
        """The objects of each part in turn."""
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        columns = zip(*(part[1:] for part in parts), strict=True)
        return Points(np.cumsum(lengths), *map(np.concatenate, columns))

    def take(self, objects: I64) -> "Points":
        return _take(self, objects)


class Jumps(NamedTuple):
    """Per object, its latest run of rejected jumps that agree with each other, and the last one."""

    run: I32
    time_ms: I64
    lon: F64
    lat: F64
    since_ms: I64  # the time of the run's first

    @staticmethod
    def none(objects: int) -> "Jumps":
        return Jumps(
            np.zeros(objects, np.int32),
            np.zeros(objects, np.int64),
            np.zeros(objects),
            np.zeros(objects),
            np.zeros(objects, np.int64),
        )


class Quality(NamedTuple):
    """Per object, what is known of its fixes."""

    stale: U8  # above 0 while its feed is known to send old fixes under new times
    error_m: F32  # of its last accepted report

    @staticmethod
    def none(objects: int) -> "Quality":
        return Quality(np.zeros(objects, np.uint8), np.zeros(objects, np.float32))


class Tracks(NamedTuple):
    ids: Ids  # ascending
    points: Points
    jumps: Jumps
    quality: Quality

    @staticmethod
    def none() -> "Tracks":
        times, degrees = np.empty(0, np.int64), np.empty(0)
        points = Points(np.zeros(1, np.int64), times, degrees, degrees, np.empty(0, np.bool_))
        return Tracks(np.empty(0, "S1"), points, Jumps.none(0), Quality.none(0))

    def still_needed(self, heard_since_ms: int) -> "Tracks":
        """Without the objects silent since before then, and the rows that nothing will read."""
        objects, points = _still_needed(self.points, heard_since_ms)
        if len(objects) == len(self.ids):
            return self._replace(points=points)
        jumps = Jumps._make(each[objects] for each in self.jumps)
        quality = Quality._make(each[objects] for each in self.quality)
        return Tracks(narrowed(self.ids[objects]), points, jumps, quality)


@kernel
def history_start(points: Points, last: int) -> int:
    """The first row that a predictor may use along with row `last`."""
    first = last
    while points.joined[first] and points.time_ms[last] - points.time_ms[first - 1] <= HISTORY_MS:
        first -= 1
    return first


@kernel
def _take(points: Points, objects: I64) -> Points:
    offsets = np.zeros(len(objects) + 1, np.int64)
    for k, i in enumerate(objects):
        offsets[k + 1] = offsets[k] + points.offsets[i + 1] - points.offsets[i]
    rows = np.empty(offsets[-1], np.int64)
    for k, i in enumerate(objects):
        for at in range(offsets[k], offsets[k + 1]):
            rows[at] = points.offsets[i] + at - offsets[k]
    _, time_ms, lon, lat, joined = points
    return Points(offsets, time_ms[rows], lon[rows], lat[rows], joined[rows])


@kernel
def _still_needed(points: Points, heard_since_ms: int) -> tuple[I64, Points]:
    offsets, time_ms, lon, lat, joined = points
    objects = np.empty(len(offsets) - 1, np.int64)
    kept = Points(
        np.zeros(len(offsets), np.int64),
        np.empty_like(time_ms),
        np.empty_like(lon),
        np.empty_like(lat),
        np.empty_like(joined),
    )
    count = size = 0
    for i in range(len(objects)):
        low, high = offsets[i], offsets[i + 1]
        if high == low or time_ms[high - 1] < heard_since_ms:
            continue
        # Slices that are not final yet lie after `heard_since_ms` and need the row before them.
        bracket = max(low, first_above(time_ms, low, high, heard_since_ms) - 1)
        first = min(bracket, history_start(points, high - 1))
        for row in range(first, high):
            kept.time_ms[size], kept.lon[size], kept.lat[size] = time_ms[row], lon[row], lat[row]
            kept.joined[size] = joined[row] and row > first
            size += 1
        objects[count] = i
        count += 1
        kept.offsets[count] = size
    return objects[:count], Points(
        kept.offsets[: count + 1],
        kept.time_ms[:size],
        kept.lon[:size],
        kept.lat[:size],
        kept.joined[:size],
    )
