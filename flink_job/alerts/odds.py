"""A logistic model that goes on learning from outcomes as they come."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flink_job.kernels import F64, Bools, kernel

_DRIFT = 2e-5  # the share of its first doubt that returns with each case, so that it never sets


class Odds(NamedTuple):
    """A normal belief about the weights."""

    weights: F64
    covariance: F64

    @staticmethod
    def about(weights: ArrayLike, spreads: ArrayLike) -> "Odds":
        return Odds(np.array(weights, np.float64), np.diag(np.square(spreads, dtype=np.float64)))

    def chances(self, rows: F64) -> F64:
        return logistic(self.weights, rows)

    def taught(self, rows: F64, came_true: Bools, worth: float, first: "Odds") -> "Odds":
        """A case is `worth` less than 1 where many tell of the same event."""
        if not len(rows):
            return self
        weights, covariance = self.weights.copy(), self.covariance.copy()
        _teach(weights, covariance, first.covariance, rows, came_true, worth)
        return Odds(weights, covariance)


@kernel
def logistic(weights: F64, rows: F64) -> F64:
    """Two decimals are all that a calibration can vouch for."""
    chances = np.empty(len(rows))
    for row in range(len(rows)):
        percent = np.rint(100 / (1 + np.exp(-(rows[row] * weights).sum())))
        chances[row] = min(max(percent, 1), 99) / 100
    return chances


@kernel
def _teach(
    weights: F64, covariance: F64, first: F64, rows: F64, came_true: Bools, worth: float
) -> None:
    """One step of Newton's method for each case: an extended Kalman filter."""
    size, lean = len(weights), np.empty(len(weights))
    for case, row in enumerate(rows):
        chance = 1 / (1 + np.exp(-(row * weights).sum()))
        for a in range(size):
            lean[a] = (covariance[a] * row).sum()
        # The floor keeps one surprise from moving a sure belief too far.
        curvature = worth * max(chance * (1 - chance), 0.02)
        damping = 1 / (1 + curvature * (lean * row).sum())
        for a in range(size):
            weights[a] += lean[a] * damping * worth * (came_true[case] - chance)
            for b in range(size):
                covariance[a, b] -= lean[a] * lean[b] * damping * curvature
                covariance[a, b] += _DRIFT * worth * (first[a, b] - covariance[a, b])
