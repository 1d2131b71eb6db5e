"""Where an object is and where it has just been, in a form that can be compared with others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.geometry import frame_at, lon_lat, to_frame
from flink_job.kernels import F32, F64, I64, Bools, kernel
from flink_job.predictors.paths import SAMPLE_S, Paths, in_metres, seen_from
from flink_job.tracks.tracks import Points, history_start

LAGS_S = (10, 30, 60, 120, 180, 240, 360, 600, 900)
_RESTING_S, _RESTING_M = 600, 40


class States(NamedTuple):
    time_s: I64
    lon: F64
    lat: F64
    xyz_m: F32
    came_m: F32  # [state, lag, east and north]: the move since then, or since the track began
    known_s: F32  # how far back the track goes
    interval_s: F32  # since the report before

    def take(self, rows: NDArray | slice) -> "States":
        return States._make(column[rows] for column in self)

    def speed_mps(self) -> F32:
        """Over the last half minute."""
        return np.hypot(*self.came_m[:, 1].T) / np.clip(self.known_s, 1e-3, LAGS_S[1])

    def resting(self) -> Bools:
        """Still for so long that no analogue can say when it will leave."""
        return _resting(self.came_m, self.known_s)


@kernel
def _resting(came_m: F32, known_s: F32) -> Bools:
    resting = np.empty(len(known_s), np.bool_)
    for i in range(len(known_s)):
        resting[i] = known_s[i] >= _RESTING_S
        for k in range(len(LAGS_S)):
            resting[i] &= came_m[i, k, 0] ** 2 + came_m[i, k, 1] ** 2 < _RESTING_M**2
    return resting


@kernel
def _blank(count: int) -> States:
    return States(
        np.empty(count, np.int64),
        np.empty(count),
        np.empty(count),
        np.empty((count, 3), np.float32),
        np.empty((count, len(LAGS_S), 2), np.float32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
    )


@kernel
def track_states(points: Points, last: I64) -> States:
    _, time_ms, lon, lat, _ = points
    out = _blank(len(last))
    for i, end in enumerate(last):
        first, frame = history_start(points, end), frame_at(lon[end], lat[end])
        out.time_s[i], out.lon[i], out.lat[i] = time_ms[end] // 1000, lon[end], lat[end]
        out.xyz_m[i, 0], out.xyz_m[i, 1], out.xyz_m[i, 2] = in_metres(frame[0])
        out.known_s[i] = (time_ms[end] - time_ms[first]) / 1000
        out.interval_s[i] = (time_ms[end] - time_ms[max(end - 1, first)]) / 1000
        row, early, late = end, (0.0, 0.0), (0.0, 0.0)
        for k, lag_s in enumerate(LAGS_S):
            then_ms, was = max(time_ms[end] - lag_s * 1000, time_ms[first]), row
            while time_ms[row] > then_ms:
                row -= 1
            if row < was:
                late = early if row + 1 == was else to_frame(frame, lon[row + 1], lat[row + 1])
                early = to_frame(frame, lon[row], lat[row])
            share = (then_ms - time_ms[row]) / (time_ms[row + 1] - time_ms[row]) if row < end else 0
            out.came_m[i, k, 0] = -early[0] - share * (late[0] - early[0])
            out.came_m[i, k, 1] = -early[1] - share * (late[1] - early[1])
    return out


def path_states(paths: Paths, samples: I64) -> States:
    return _path_states(paths.start_s, paths.offsets, paths.xyz_m, samples)


@kernel
def _path_states(start_s: I64, offsets: I64, xyz_m: F32, samples: I64) -> States:
    """`samples` ascend."""
    out, path = _blank(len(samples)), 0
    for i, at in enumerate(samples):
        while offsets[path + 1] <= at:
            path += 1
        first = offsets[path]
        out.time_s[i] = start_s[path] + (at - first) * SAMPLE_S
        out.known_s[i], out.interval_s[i] = min((at - first) * SAMPLE_S, LAGS_S[-1]), SAMPLE_S
        out.xyz_m[i, 0], out.xyz_m[i, 1], out.xyz_m[i, 2] = xyz_m[at, 0], xyz_m[at, 1], xyz_m[at, 2]
        point = np.float64(xyz_m[at, 0]), np.float64(xyz_m[at, 1]), np.float64(xyz_m[at, 2])
        out.lon[i], out.lat[i] = lon_lat(point)
        frame = frame_at(out.lon[i], out.lat[i])
        x, y = seen_from(frame, xyz_m, first, at, float(at))
        for k, lag_s in enumerate(LAGS_S):
            east, north = seen_from(frame, xyz_m, first, at, at - lag_s / SAMPLE_S)
            out.came_m[i, k, 0], out.came_m[i, k, 1] = x - east, y - north
    return out


class Likeness(NamedTuple):
    """What counts when states are compared, besides the place. 1 is a minute's way."""

    last_minute: float
    last_4_minutes: float
    last_10_minutes: float

    def keys(self, states: States, minute_m: float) -> F32:
        """Points whose Euclidean distances are those between the states."""
        return _keys(states, self, minute_m)


@kernel
def _keys(states: States, weights: Likeness, minute_m: float) -> F32:
    keys = np.empty((len(states.lon), 9), np.float32)
    for i in range(len(keys)):
        for axis in range(3):
            keys[i, axis] = states.xyz_m[i, axis] / minute_m
        for k, lag in enumerate((2, 5, 7)):
            for axis in range(2):
                keys[i, 3 + 2 * k + axis] = states.came_m[i, lag, axis] * weights[k] / minute_m
    return keys
