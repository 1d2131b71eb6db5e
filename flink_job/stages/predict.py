"""Say where objects are on the slices that are not final yet.

              final   open: between reports, or predicted     predicted
slices   ------ F ----- . ----- . ----- . ----- T ----- . ----- . ----- T + horizon
                |<---------- max-gap ---------->|
"""

from typing import NamedTuple

import numpy as np

from flink_job.alerts.futures import SURE, miss_code
from flink_job.kernels import F32, I64, U8, Ids, kernel
from flink_job.memory.tiles import Visitors
from flink_job.predictors.base import Cases, Learner, Learning, Predictor
from flink_job.settings import Settings
from flink_job.tracks.alignment import Positions, add_predictions, align
from flink_job.tracks.tracks import Points

_UNDER_WAY = 0.62  # a cluster needs all its members, so an even chance would forecast too many


class Predicted(NamedTuple):
    """Some objects on every slice after the final one, up to the horizon."""

    ids: Ids
    positions: Positions
    miss_chance: U8  # [slice, object]: from 0 to 255, the predictor's chance of being wrong
    miss: U8  # by how far it is likely to be, as a place in `MISSES_M`
    going: U8  # from 0 to `SURE`, the chance that it is under way
    predictions: int
    fallbacks: int
    learning: Learning = Learning()


def learn_and_predict(
    visitors: Visitors, now_ms: int, learner: Learner, settings: Settings
) -> Predicted | None:
    """A region's step. There is nothing to predict if all its visitors are in the margins."""
    learner.update(visitors, now_ms)
    ids, points, _, inside = visitors
    if not inside.any():
        return None
    if not inside.all():
        ids, points = ids[inside], points.take(np.flatnonzero(inside))
    return predict(ids, points, now_ms, learner, settings)._replace(learning=learner.learning())


def predict(
    ids: Ids, points: Points, now_ms: int, predictor: Predictor, settings: Settings
) -> Predicted:
    """Call with tracks that `follow` left at `now_ms`, unless there are none."""
    step_ms, slices = settings.step_ms, settings.lag_slices + settings.horizon_slices
    first_ms = now_ms - settings.lag_ms + step_ms
    positions = align(points, first_ms, step_ms, slices)
    cases = Cases(ids, points.offsets[1:] - 1, points)
    heard_ms = points.time_ms[cases.last] - first_ms
    first_slice = heard_ms // step_ms + 1
    wanted = np.minimum(first_slice[:, None] + np.arange(slices - first_slice.min()), slices - 1)
    ahead_s = ((wanted * step_ms - heard_ms[:, None]) / 1000).astype(np.float32)
    prediction = predictor.predict(cases, ahead_s)
    add_predictions(positions, points, first_slice, ahead_s, prediction.moves_m)
    trust, fell_back = np.zeros((3, *positions.lon.shape), np.uint8), prediction.fell_back
    trust[2] = SURE
    if prediction.chances is not None:
        stops_count = settings.min_speed_mps > 0
        _heed(prediction.chances, first_slice, stops_count, positions.speed_mps, trust)
    # An object that is never in a slice matters only to `--positions` and, if it moves, to a map.
    matters = positions.moving(settings)
    if settings.tracks and settings.speed_ceiling_mps is not None:
        matters |= positions.speed_mps >= settings.speed_ceiling_mps
    if not (settings.positions or (shown := matters.any(axis=0)).all()):
        positions = Positions._make(each.compress(shown, axis=1) for each in positions)
        ids, trust = ids[shown], trust.compress(shown, axis=2)
    miss_chance, miss, going = trust
    return Predicted(ids, positions, miss_chance, miss, going, len(fell_back), fell_back.sum())


@kernel
def _heed(chances: F32, first_slice: I64, stops_count: bool, speed_mps: F32, trust: U8) -> None:
    """Stop the objects that may well have halted, and note how far to trust the others."""
    for i, first in enumerate(first_slice):
        for k in range(first, len(speed_mps)):
            under_way, near, miss_m = chances[i, k - first]
            if stops_count and under_way < _UNDER_WAY:
                speed_mps[k, i] = 0
            trust[0, k, i] = 255 * (1 - near * (under_way if stops_count else 1))
            trust[1, k, i], trust[2, k, i] = miss_code(miss_m), SURE * under_way + 0.5
