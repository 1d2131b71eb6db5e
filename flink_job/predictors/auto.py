"""`auto`: a network blends what like objects did here before with the object's own motion."""

import numpy as np

from flink_job.kernels import F32, F64, kernel
from flink_job.predictors.analogues import Analogues, heading_of, knot_times_s
from flink_job.predictors.base import Cases, Prediction, Predictor, recent_legs
from flink_job.predictors.bundle import Bundle
from flink_job.predictors.kinematic import damped_moves
from flink_job.predictors.network import Network
from flink_job.predictors.paths import Paths
from flink_job.predictors.states import track_states

NETWORK_FILE, PATHS_FILE = "blend.onnx", "tracks.npz"
_MARGIN_S = 300  # the area reaches this far, at the typical speed, beyond all that was seen
_NEAR_S = 120  # a guess at when `kinematic` is as likely wrong as right
_CHUNK = 256  # cases whose evidence stays in the CPU's cache


class Auto(Predictor):
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._network = bundle, Network(bundle.folder / NETWORK_FILE)
        self._paths = Paths.load(bundle.folder / PATHS_FILE)
        xyz_m, margin_m = self._paths.xyz_m, _MARGIN_S * bundle.typical_speed_mps
        self._low_m = np.array([axis.min(initial=np.inf) - margin_m for axis in xyz_m.T])
        self._high_m = np.array([axis.max(initial=-np.inf) + margin_m for axis in xyz_m.T])
        self._knots_s = knot_times_s(bundle.reach_s)
        self._analogues: Analogues | None = None
        self.description = f"auto on {self._network.device}"

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        bundle, states = self._bundle, track_states(cases.points, cases.last)
        legs = recent_legs(cases.points, cases.last, 2)
        moves_m = damped_moves(legs, ahead_s)
        applies = ((states.xyz_m >= self._low_m) & (states.xyz_m <= self._high_m)).all(axis=1)
        applies &= (states.known_s > 0) & (states.speed_mps() <= bundle.top_speed_mps)
        applies &= ahead_s.max(axis=1, initial=0) <= bundle.reach_s
        resting = states.resting()
        moves_m[applies & resting] = 0
        wanted, chances = np.flatnonzero(applies & ~resting), np.ones_like(moves_m)
        chances[~applies, :, 1] = _NEAR_S / (_NEAR_S + ahead_s[~applies])
        chunks = [wanted[start : start + _CHUNK] for start in range(0, len(wanted), _CHUNK)]
        if self._analogues is None:
            # The first call builds the index and loads every kernel, so that no later one stalls.
            self._analogues = Analogues(self._paths, bundle.typical_speed_mps, bundle.reach_s)
            chunks.append(wanted[:0])
        for rows in chunks:
            some = states.take(rows)
            evidence = self._analogues.evidence(cases.ids[rows], some, legs[rows])
            answers = self._network(**evidence._asdict())
            moves, chances[rows] = _between_knots(
                answers, some.came_m, self._knots_s, ahead_s[rows]
            )
            moves_m[rows] = moves * np.float32(bundle.typical_speed_mps)
        return Prediction.single(moves_m, ~applies, chances)


@kernel
def _between_knots(answers: F32, came_m: F32, knots_s: F64, ahead_s: F32) -> tuple[F32, F32]:
    """Moves east and north in seconds at the typical speed, and the chances of a `Prediction`."""
    moves = np.empty((len(ahead_s), ahead_s.shape[1], 2), np.float32)
    chances = np.empty_like(moves)
    for i in range(len(ahead_s)):
        east, north = heading_of(came_m, i)
        for j in range(ahead_s.shape[1]):
            k = 0
            while k < len(knots_s) - 1 and knots_s[k] < ahead_s[i, j]:
                k += 1
            since_s = knots_s[k - 1] if k else 0.0
            share = (ahead_s[i, j] - since_s) / (knots_s[k] - since_s)
            early_s, late_s = (1 - share) * since_s, share * knots_s[k]
            x = early_s * answers[i, k - 1, 0] + late_s * answers[i, k, 0]
            y = early_s * answers[i, k - 1, 1] + late_s * answers[i, k, 1]
            moves[i, j, 0], moves[i, j, 1] = x * east - y * north, x * north + y * east
            for which in range(2):
                early, late = answers[i, max(k - 1, 0), 2 + which], answers[i, k, 2 + which]
                chances[i, j, which] = 1 / (1 + np.exp(np.float32(-early - share * (late - early))))
    return moves, chances
