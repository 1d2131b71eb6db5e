"""Damped dead reckoning. It needs no training and is safe on any data."""

import math

import numpy as np

from flink_job.kernels import F32, kernel
from flink_job.predictors.base import Cases, Prediction, Predictor, recent_legs

_TURN_DAMPING = 3.0
_NOISE = 0.08  # a steady ship's speed varies by this share from leg to leg


class Kinematic(Predictor):
    """An object keeps its velocity, but one that is slowing or turning runs out of way."""

    description = "kinematic"

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        moves_m = damped_moves(recent_legs(cases.points, cases.last, 2), ahead_s)
        return Prediction.single(moves_m, np.zeros(len(moves_m), np.bool_))


@kernel
def damped_moves(legs: F32, ahead_s: F32) -> F32:
    """Moves from the last two of each case's `recent_legs`."""
    moves_m = np.zeros((len(legs), ahead_s.shape[1], 2), np.float32)
    for i in range(len(legs)):
        east, north, seconds = legs[i, -1, 0], legs[i, -1, 1], legs[i, -1, 2]
        old_east, old_north, old_seconds = legs[i, -2, 0], legs[i, -2, 1], legs[i, -2, 2]
        length, old_length = math.hypot(east, north), math.hypot(old_east, old_north)
        if length == 0:
            continue
        braking, damping = 1e-9, 1e-9  # per second: shares of the last leg's velocity
        if old_length > 0:
            apart_s = (seconds + old_seconds) / 2
            turning = 1 - (east * old_east + north * old_north) / (length * old_length)
            slowing = old_length / old_seconds * seconds / length - 1
            braking += slowing / apart_s if slowing > _NOISE else 0.0
            damping += max(0.0, _TURN_DAMPING * turning) / apart_s
        # The leg's mean velocity is that of its middle; the object has slowed since.
        share = max(0.0, 1 - braking * seconds / 2)
        for j in range(ahead_s.shape[1]):
            # Steady braking, not decay: else two boats that are meeting would be seen to pass.
            moving_s = min(-math.expm1(-damping * ahead_s[i, j]) / damping, share / braking)
            way = (share - braking * moving_s / 2) * moving_s / seconds
            moves_m[i, j, 0], moves_m[i, j, 1] = east * way, north * way
    return moves_m
