"""How likely a forecast cluster or an alert is to come true: a logistic model of a few traits.

The odds depend on the settings and the predictor, so a calibration serves only those it was
fitted for.
"""

import json
import math
from typing import Any, NamedTuple

import numpy as np

from flink_job.alerts.traits import (
    CONNECTED,
    END_MS,
    MISS_CHANCE,
    NEIGHBOURS,
    OBSERVED,
    SIZE,
    SPEED_MPS,
    START_MS,
    WIDTH_M,
)
from flink_job.errors import UserError
from flink_job.kernels import F64, kernel
from flink_job.predictors.bundle import Bundle
from flink_job.settings import Settings
from flink_job.settings.alerting import CALIBRATED

FILE_NAME = "calibration.json"
FORMAT = 1

FEATURES = 19  # stored weights follow the order in `_features`

_USUAL_MS = 900_000  # the unit of times ahead


class Calibration(NamedTuple):
    """Weights of `features`. Either is None if validation offered too few cases."""

    forecasts: F64 | None = None
    alerts: F64 | None = None

    @staticmethod
    def load(settings: Settings) -> "Calibration":
        found = Calibration()
        if settings.model and (path := Bundle.open(settings.model).folder / FILE_NAME).exists():
            try:
                for entry in json.loads(path.read_text(encoding="utf-8"))["calibrations"]:
                    if entry["fitted_for"] == fitted_for(settings):
                        weights = (entry[name] for name in Calibration._fields)
                        found = Calibration._make(w and np.reshape(w, FEATURES) for w in weights)
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{path} is damaged; train the model again") from None
        if settings.min_probability and found.alerts is None:
            raise UserError(
                "--min-probability needs a --model that was trained with these settings "
                "and has seen enough alerts"
            )
        return found


def fitted_for(settings: Settings) -> dict[str, Any]:
    described = settings.describe()
    return {"predictor": settings.predictor or "auto", **{k: described[k] for k in CALIBRATED}}


def probabilities(weights: F64 | None, traits: F64, issued_ms: int, settings: Settings) -> F64:
    """NaN without weights."""
    if weights is None:
        return np.full(len(traits), np.nan)
    return logistic(weights, features(traits, issued_ms, settings))


def logistic(weights: F64, rows: F64) -> F64:
    """Two decimals are all that a calibration can vouch for."""
    odds = (rows * weights).sum(axis=1)
    return np.clip(0.5 + 0.5 * np.tanh(odds / 2), 0.01, 0.99).round(2)


def features(traits: F64, issued_ms: int, settings: Settings) -> F64:
    horizon_ms = settings.horizon_slices * settings.step_ms
    return _features(traits, issued_ms, horizon_ms, float(settings.distance_m))


@kernel
def _features(traits: F64, issued_ms: int, horizon_ms: int, distance_m: float) -> F64:
    rows = np.empty((len(traits), FEATURES))
    for row in range(len(traits)):
        start = (traits[row, START_MS] - issued_ms) / _USUAL_MS
        end = max(0.0, (traits[row, END_MS] - issued_ms) / _USUAL_MS)
        lead, size = max(0.0, start), math.log(traits[row, SIZE])
        company = math.log1p(traits[row, NEIGHBOURS])
        values = (
            1.0,
            lead,
            math.sqrt(lead),
            1.0 * (start <= 0),
            math.sqrt(min(1.0, max(0.0, -start))),
            math.sqrt(max(0.0, end - lead)),
            1.0 * (traits[row, END_MS] >= issued_ms + horizon_ms),
            size,
            math.log1p(traits[row, WIDTH_M] / distance_m),
            math.log1p(traits[row, SPEED_MPS]),
            traits[row, OBSERVED],
            traits[row, CONNECTED],
            traits[row, CONNECTED] * size,
            company,
            company * lead,
            company * traits[row, CONNECTED],
            traits[row, MISS_CHANCE],
            traits[row, MISS_CHANCE] * math.sqrt(lead),
            traits[row, MISS_CHANCE] * company,
        )
        for column, value in enumerate(values):
            rows[row, column] = value
    return rows
