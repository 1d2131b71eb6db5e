"""Forecasts that need no skill, to show how much of a score comes for free."""

import numpy as np

from flink_job.clusters.scene import Scene
from flink_job.geometry import frame_at, to_frame
from flink_job.kernels import F32, I64, kernel
from flink_job.predictors.base import Cases, Prediction, Predictor
from flink_job.stages.engine import Engine
from flink_job.stages.predict import Predicted
from flink_job.tracks.tracks import Points


class DeadReckoning(Predictor):
    """Each object keeps the velocity between its last two reports."""

    description = "dead reckoning"

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        moves_m = last_velocity_mps(cases.points, cases.last)[:, None] * ahead_s[..., None]
        return Prediction.single(moves_m, np.zeros(len(moves_m), np.bool_))


class Unchanging(Engine):
    """The slice of the issue time, over and over. Speeds stay too, or every cluster would stop."""

    def _predicted(self, now_ms: int) -> tuple[Scene, Predicted]:
        (scene, predicted), lag = super()._predicted(now_ms), self.settings.lag_slices
        known = predicted.positions if lag else scene.positions.pick(np.newaxis)
        slices = np.arange(len(predicted.miss_chance)).clip(max=max(lag - 1, 0))
        return scene, predicted._replace(positions=known.pick(slices))


@kernel
def last_velocity_mps(points: Points, last: I64) -> F32:
    velocity = np.zeros((len(last), 2), np.float32)
    for i, row in enumerate(last):
        if points.joined[row]:
            frame = frame_at(points.lon[row], points.lat[row])
            east, north = to_frame(frame, points.lon[row - 1], points.lat[row - 1])
            seconds = (points.time_ms[row] - points.time_ms[row - 1]) / 1000
            velocity[i, 0], velocity[i, 1] = -east / seconds, -north / seconds
    return velocity
