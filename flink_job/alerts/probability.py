"""What the probabilities of forecasts and alerts go by, and where they start."""

import math

import numpy as np

from flink_job.alerts import traits as trait
from flink_job.alerts.odds import Odds, logistic
from flink_job.kernels import F64, I64, kernel
from flink_job.settings import Settings

_USUAL_MS = 900_000  # the unit of times ahead

# Fitted on 5 December 2020 in New York Harbor, in the order of `_forecast_features`.
_FORECAST_WEIGHTS = np.array([
    -2.649, 0.565, -0.846, 0.114, 6.614, 6.686, 0.093, 1.502, -0.690, -0.659,
    0.746, 0.163, 0.202, 1.420, -0.260, -0.099, -4.870, 1.068, 0.220,
])  # fmt: skip

# Set by hand, near what 1–5 December 2020 in New York Harbor teaches.
# For each of `_alert_features`: its weight, and how unsure that is. Savepoints keep this order.
_ALERT_PRIOR = {
    "always": (-1.5, 1.0),
    "support": (2.7, 1.0),
    "exact support": (0.3, 1.0),
    "on the best path": (0.85, 0.5),
    "no futures were drawn": (1.7, 1.0),
    "lead": (0.3, 0.7),
    "begun": (0.3, 0.7),
    "size": (1.5, 0.5),
    "miss": (-1.0, 0.5),
    "closeness": (0.0, 1.0),
    "closing": (1.5, 1.0),
    "sides closing": (3.5, 1.5),
    "slowest": (0.0, 0.5),
    "fastest": (0.0, 0.5),
    "raised": (-0.3, 0.4),
}
ALERT_ODDS = Odds.about(*np.transpose(list(_ALERT_PRIOR.values())))
RAISED = list(_ALERT_PRIOR).index("raised")
_ALERT_FEATURES = len(_ALERT_PRIOR)


def first_probabilities(traits: F64, issued_ms: int, settings: Settings) -> F64:
    """Of forecast clusters, before the stream's calibration."""
    horizon_ms = settings.horizon_slices * settings.step_ms
    rows = _forecast_features(traits, issued_ms, horizon_ms, float(settings.distance_m))
    return logistic(_FORECAST_WEIGHTS, rows)


def alert_features(traits: F64, issued_ms: int | I64, settings: Settings) -> F64:
    """With `RAISED` at 0."""
    lead = (traits[:, trait.START_MS] - issued_ms) / settings.horizon_ms
    sizes = (float(settings.distance_m), settings.min_size)
    return _alert_features(traits, lead, *sizes, settings.between is not None)


@kernel
def _alert_features(traits: F64, lead: F64, distance_m: float, min_size: int, sides: bool) -> F64:
    rows = np.empty((len(traits), _ALERT_FEATURES))
    for k, group in enumerate(traits):
        closing = group[trait.CLOSENESS] * group[trait.CLOSING]
        values = (
            1.0,
            math.sqrt(group[trait.SUPPORT]),
            group[trait.EXACTLY],
            group[trait.ON_BEST_PATH],
            1 - group[trait.DRAWN],
            math.sqrt(max(lead[k], 0.0)),
            1.0 * (lead[k] <= 0),
            math.log(group[trait.SIZE] / min_size),
            math.log1p(group[trait.MISS_M] / distance_m) * math.sqrt(group[trait.SUPPORT]),
            group[trait.CLOSENESS],
            closing,
            group[trait.CLOSING] * sides,
            group[trait.DRAWN] * (math.log1p(group[trait.SLOWEST_MPS]) - 1),
            group[trait.DRAWN] * (math.log1p(group[trait.FASTEST_MPS]) - 2),
            0.0,
        )
        for column, value in enumerate(values):
            rows[k, column] = value
    return rows


@kernel
def _forecast_features(traits: F64, issued_ms: int, horizon_ms: int, distance_m: float) -> F64:
    rows = np.empty((len(traits), len(_FORECAST_WEIGHTS)))
    for row in range(len(traits)):
        start = (traits[row, trait.START_MS] - issued_ms) / _USUAL_MS
        end = max(0.0, (traits[row, trait.END_MS] - issued_ms) / _USUAL_MS)
        lead, size = max(0.0, start), math.log(traits[row, trait.SIZE])
        company = math.log1p(traits[row, trait.NEIGHBOURS])
        values = (
            1.0,
            lead,
            math.sqrt(lead),
            1.0 * (start <= 0),
            math.sqrt(min(1.0, max(0.0, -start))),
            math.sqrt(max(0.0, end - lead)),
            1.0 * (traits[row, trait.END_MS] >= issued_ms + horizon_ms),
            size,
            math.log1p(traits[row, trait.WIDTH_M] / distance_m),
            math.log1p(traits[row, trait.SPEED_MPS]),
            traits[row, trait.OBSERVED],
            traits[row, trait.CONNECTED],
            traits[row, trait.CONNECTED] * size,
            company,
            company * lead,
            company * traits[row, trait.CONNECTED],
            traits[row, trait.MISS_CHANCE],
            traits[row, trait.MISS_CHANCE] * math.sqrt(lead),
            traits[row, trait.MISS_CHANCE] * company,
        )
        for column, value in enumerate(values):
            rows[row, column] = value
    return rows
