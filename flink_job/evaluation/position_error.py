"""How far predicted positions are from the true ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from flink_job.evaluation.trial import Row, Trial, quartiles, ratio
from flink_job.geometry import arc_m, unit_vector
from flink_job.kernels import F32, F64, kernel
from flink_job.predictors.base import UNDER_WAY_MPS, Cases, last_velocity_mps


class PositionError:
    """A case is an object under way, heard within half of max-gap, and known up to the horizon.

    Objects at rest would flatter every predictor. All predictors and horizons get the same cases.
    """

    def __init__(self, horizons: Sequence[int]) -> None:
        self._horizons = np.array(horizons)
        self._errors_m = [np.empty((0, len(horizons)), np.float32)]

    def add(self, trial: Trial) -> None:
        forecast, settings = trial.forecast, trial.settings
        ids, last, points = Cases.latest(trial.tracks)
        wanted = np.hypot(*last_velocity_mps(points, last).T) >= UNDER_WAY_MPS
        wanted &= forecast.issued_ms - points.time_ms[last] <= settings.max_gap_ms / 2
        columns = forecast.scene.ids.searchsorted(ids[wanted])
        true = trial.truth.places(trial.objects[columns], trial.issued, trial.last)
        goes_on = ~np.isnan(true[..., 0]).any(axis=0)
        index = np.ix_(settings.lag_slices - 1 + self._horizons, columns[goes_on])
        lon, lat, _ = forecast.predicted.positions.pick(index)
        true = np.ascontiguousarray(true[self._horizons][:, goes_on])
        self._errors_m.append(_distances_m(lon, lat, true))

    def rows(self) -> Iterator[tuple[str, int, Row]]:
        for horizon, errors_m in zip(self._horizons, np.concatenate(self._errors_m).T, strict=True):
            mean = ratio(errors_m.sum(dtype=np.float64), len(errors_m), 1)
            row = {"cases": len(errors_m), "mean": mean, **quartiles(errors_m, 1)}
            yield "position_error_m", int(horizon), row


@kernel
def _distances_m(lon: F64, lat: F64, true: F64) -> F32:
    distances_m = np.empty((lon.shape[1], len(lon)), np.float32)
    for k in range(len(lon)):
        for i in range(lon.shape[1]):
            there = unit_vector(true[k, i, 0], true[k, i, 1])
            distances_m[i, k] = arc_m(unit_vector(lon[k, i], lat[k, i]), there)
    return distances_m
