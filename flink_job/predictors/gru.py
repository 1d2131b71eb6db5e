"""GRU-FLP: a recurrent network over an object's last few legs."""

import numpy as np

from flink_job.kernels import F32, Bools
from flink_job.predictors.base import Cases, Prediction, Predictor, recent_legs
from flink_job.predictors.bundle import FILES, Bundle
from flink_job.predictors.kinematic import damped_moves
from flink_job.predictors.network import Network

LEGS = 6
_STILL_MPS = 0.1


class Gru(Predictor):
    def __init__(self, bundle: Bundle) -> None:
        self._network = Network(bundle.folder / FILES["gru"])
        self._top_speed_mps = bundle.top_speed_mps
        self._reach_s = bundle.reach_s
        self.description = f"gru on {self._network.device}"

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        legs = recent_legs(cases.points, cases.last, LEGS)
        applies = (legs[:, -2, 2] > 0) & (last_speed_mps(legs) <= self._top_speed_mps)
        applies &= ahead_s.max(axis=1, initial=0) <= self._reach_s
        moves_m = np.zeros((*ahead_s.shape, 2), np.float32)
        moves_m[~applies] = damped_moves(legs[~applies], ahead_s[~applies])
        if (asked := applies & ~_lies_still(legs)).any():
            moves_m[asked] = self._network(legs=legs[asked], ahead_s=ahead_s[asked])
        return Prediction.single(moves_m, ~applies)


def _lies_still(legs: F32) -> Bools:
    """Nothing in such legs says when it will leave, or where to."""
    moved = legs[..., 0] ** 2 + legs[..., 1] ** 2 > (_STILL_MPS * legs[..., 2]) ** 2
    return moved.sum(axis=1) == 0


def last_speed_mps(legs: F32) -> F32:
    return np.hypot(legs[:, -1, 0], legs[:, -1, 1]) / legs[:, -1, 2].clip(1e-3)
