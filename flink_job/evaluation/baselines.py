"""Forecasts that need no skill, to show how much of a score comes for free."""

import numpy as np

from flink_job.clusters.scene import Scene
from flink_job.kernels import F32
from flink_job.predictors.base import Cases, Prediction, Predictor, last_velocity_mps
from flink_job.stages.engine import Engine
from flink_job.stages.predict import Predicted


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
