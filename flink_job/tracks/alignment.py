"""Where each object is on the slices: interpolated between its reports, predicted after them.

reports   o------o---------o          o
slices       |       |       |       |       |
          between  between  (gap)  (gap)  predicted
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from flink_job.arrays import first_above, side_by_side
from flink_job.geometry import arc_m, between, frame_at, from_frame, lon_lat, unit_vector
from flink_job.kernels import F32, F64, I32, I64, Bools, kernel
from flink_job.settings import Settings
from flink_job.tracks.tracks import Points


class Positions(NamedTuple):
    """Indexed [slice, object], or [object] for one slice. NaN where an object is not known."""

    lon: F64
    lat: F64
    speed_mps: F32

    @staticmethod
    def unknown(*shape: int) -> "Positions":
        return Positions(
            np.full(shape, np.nan), np.full(shape, np.nan), np.full(shape, np.nan, np.float32)
        )

    @staticmethod
    def gathered(count: int, parts: Sequence["Positions"], numbers: Sequence[I32]) -> "Positions":
        """The parts in one of so many objects, with each part's at its `numbers`."""
        if not parts:
            return Positions.unknown(count)
        columns = zip(*parts, strict=True)
        return Positions._make(side_by_side(each, numbers, count, np.nan) for each in columns)

    def pick(self, index: Any) -> "Positions":
        return Positions(*(np.ascontiguousarray(column[index]) for column in self))

    def moving(self, settings: Settings) -> Bools:
        """Who takes part in a slice."""
        moving = self.speed_mps >= np.float32(settings.min_speed_mps)
        if settings.speed_ceiling_mps is not None:
            moving &= self.speed_mps < np.float32(settings.speed_ceiling_mps)
        return moving

    def stopped(self, settings: Settings) -> Bools:
        return self.speed_mps < np.float32(settings.min_speed_mps)


def align(points: Points, first_ms: int, step_ms: int, slices: int) -> Positions:
    """Positions on `slices` slices from `first_ms`, as far as the reports surround them."""
    positions = Positions.unknown(slices, len(points.offsets) - 1)
    _interpolate(points, first_ms, step_ms, positions)
    return positions


@kernel
def _interpolate(points: Points, first_ms: int, step_ms: int, out: Positions) -> None:
    offsets, time_ms, lon, lat, joined = points
    for i in range(len(offsets) - 1):
        low, high = offsets[i], offsets[i + 1]
        row, measured = first_above(time_ms, low, high, first_ms) - 1, -1
        a = b = (0.0, 0.0, 0.0)
        for k in range(len(out.lon)):
            now = first_ms + k * step_ms
            if high == low or now > time_ms[high - 1]:
                break
            while row + 1 < high and time_ms[row + 1] <= now:
                row += 1
            if row < low:
                continue
            exact, leads_on = time_ms[row] == now, row + 1 < high and joined[row + 1]
            if not (exact or leads_on):
                continue
            out.lon[k, i], out.lat[k, i], out.speed_mps[k, i] = lon[row], lat[row], 0
            start = row if leads_on else row - 1
            one, other = (lon[start], lat[start]), (lon[start + 1], lat[start + 1])
            if not joined[start + 1] or one == other:
                continue
            if start != measured:
                a, b, measured = unit_vector(*one), unit_vector(*other), start
            elapsed_ms = time_ms[start + 1] - time_ms[start]
            out.speed_mps[k, i] = arc_m(a, b) * 1000 / elapsed_ms
            if not exact:
                share = (now - time_ms[start]) / elapsed_ms
                out.lon[k, i], out.lat[k, i] = lon_lat(between(a, b, share))


@kernel
def add_predictions(
    out: Positions, points: Points, first_slice: I64, ahead_s: F32, moves_m: F32
) -> None:
    """Fill each object's slices from `first_slice` on with moves from its last report.

    A predicted position has the speed of the leg that starts at it, or else ends at it.
    """
    slices = len(out.lon)
    for i in range(len(first_slice)):
        last = points.offsets[i + 1] - 1
        here = points.lon[last], points.lat[last]
        frame = frame_at(*here)
        legs = slices - first_slice[i]
        for j in range(legs):
            k, end = first_slice[i] + j, min(j + 1, legs - 1)
            east, north = np.float64(moves_m[i, j, 0]), np.float64(moves_m[i, j, 1])
            place = from_frame(here, frame, east, north) if east or north else here
            out.lon[k, i], out.lat[k, i] = place
            east, north, elapsed_s = moves_m[i, end, 0], moves_m[i, end, 1], ahead_s[i, end]
            if end > 0:
                east -= moves_m[i, end - 1, 0]
                north -= moves_m[i, end - 1, 1]
                elapsed_s -= ahead_s[i, end - 1]
            out.speed_mps[k, i] = np.sqrt(east * east + north * north) / elapsed_s
