"""The one interface that every predictor has: recent tracks and wanted times in, moves out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.geometry import frame_at, to_frame
from flink_job.kernels import F32, I64, Bools, Ids, kernel
from flink_job.memory.tiles import Visitors
from flink_job.tracks.tracks import Points, Tracks, history_start
from flink_job.units import KNOT_MPS

UNDER_WAY_MPS = 2 * KNOT_MPS  # errors are measured on objects this fast
MIN_LEG_MS = 30_000  # over less time, the noise of a position fix drowns the motion


class Cases(NamedTuple):
    """What to predict from: for each case an object, and the row of its last known report.

    A predictor reads rows from `history_start(points, last)` to `last` and no others, so that
    it sees the same in training, where `points` hold the future too, as in the job.
    """

    ids: Ids
    last: I64
    points: Points

    @staticmethod
    def latest(tracks: Tracks) -> "Cases":
        return Cases(tracks.ids, tracks.points.offsets[1:] - 1, tracks.points)

    def take(self, rows: NDArray | slice) -> "Cases":
        return Cases(self.ids[rows], self.last[rows], self.points)


class Prediction(NamedTuple):
    futures_m: F32  # [case, future, time, east and north], from the last report; the best first
    weights: F32  # [case, future]: how likely each is
    fell_back: Bools  # per case: the model did not apply, and `kinematic` answered
    # [case, time, 3], if the predictor can tell: the chance that the object is under way then, the
    # chance that it is near its best future, and by how many metres that is likely to miss.
    chances: F32 | None = None

    @staticmethod
    def single(moves_m: F32, fell_back: Bools, chances: F32 | None = None) -> "Prediction":
        weights = np.ones((len(moves_m), 1), np.float32)
        return Prediction(moves_m[:, None], weights, fell_back, chances)

    @property
    def moves_m(self) -> F32:
        """Each case's best future."""
        return np.ascontiguousarray(self.futures_m[:, 0])


class Predictor(ABC):
    """A case's answer must not depend on the other cases of its batch."""

    description: str  # its name and where it runs, for the user

    @abstractmethod
    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        """`ahead_s[case, time]` counts from the case's last report."""


class Learning(NamedTuple):
    """How a `Learner` is doing. Those of several regions add up."""

    remembered: int = 0  # reports
    checked: float = 0.0  # recent forecasts that the stream has judged; older ones count less
    error_m: float = 0.0  # summed over those
    reckoned_error_m: float = 0.0  # dead reckoning's


class Learner(Predictor):
    """It learns from the stream, in each region on its own.

    At each step at which its region has visitors, it gets `update` and then `predict`.
    """

    @abstractmethod
    def for_region(self, region: int, stored: Iterable[tuple] = ()) -> "Learner":
        """Another like it, which knows what the latest value of each name in `changes` says."""

    @abstractmethod
    def update(self, visitors: Visitors, now_ms: int) -> None: ...

    @abstractmethod
    def forget(self, now_ms: int) -> int | None:
        """Drop what is too old, as `update` would. Returns when more is due, if any is left."""

    @abstractmethod
    def changes(self) -> dict[str, tuple | None]:
        """The parts of its state that have changed since the last call; None for dropped ones."""

    @abstractmethod
    def learning(self) -> Learning: ...


@kernel
def last_velocity_mps(points: Points, last: I64) -> F32:
    """Between each case's last two reports: what dead reckoning goes by."""
    velocity = np.zeros((len(last), 2), np.float32)
    for i, row in enumerate(last):
        if points.joined[row]:
            frame = frame_at(points.lon[row], points.lat[row])
            east, north = to_frame(frame, points.lon[row - 1], points.lat[row - 1])
            seconds = (points.time_ms[row] - points.time_ms[row - 1]) / 1000
            velocity[i, 0], velocity[i, 1] = -east / seconds, -north / seconds
    return velocity


@kernel
def recent_legs(points: Points, last: I64, count: int) -> F32:
    """[case, leg, (east_m, north_m, seconds)], oldest first, and zero where the track is short.

    A leg spans as many reports as it takes to last `MIN_LEG_MS`, so that feeds of any rate look
    alike. Only a track's sole leg may be shorter.
    """
    legs = np.zeros((len(last), count, 3), np.float32)
    for case, end in enumerate(last):
        first = history_start(points, end)
        frame = frame_at(points.lon[end], points.lat[end])
        east = north = 0.0
        for leg in range(count - 1, -1, -1):
            start = end
            while start > first and points.time_ms[end] - points.time_ms[start] < MIN_LEG_MS:
                start -= 1
            elapsed_ms = points.time_ms[end] - points.time_ms[start]
            if start == end or (elapsed_ms < MIN_LEG_MS and leg < count - 1):
                break
            from_east, from_north = to_frame(frame, points.lon[start], points.lat[start])
            legs[case, leg, 0], legs[case, leg, 1] = east - from_east, north - from_north
            legs[case, leg, 2] = elapsed_ms / 1000
            east, north, end = from_east, from_north, start
    return legs
