"""Fit the probabilities of forecasts and alerts on a period that the predictors have not seen."""

import dataclasses
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from flink_job.alerts.probability import FILE_NAME, FORMAT, Calibration, fitted_for
from flink_job.alerts.zones import Zones
from flink_job.evaluation.outcomes import Outcomes, Sample
from flink_job.settings import Settings
from flink_job.settings.method import PREDICTORS
from flink_job.stages.alert import AlertRules
from flink_job.stages.engine import Engine
from flink_job.tracks.reports import Reports

MIN_CASES = 50
_MAX_FORECASTS, _ENOUGH_ALERTS = 3000, 20_000
_RIDGE = 50.0  # on standardised features; a day offers only some hundred alerts

Batches = Callable[[], Iterable[Reports]]


def calibrate(batches: Batches, period_ms: range, settings: Settings, folder: Path) -> int:
    """Write the calibration of each predictor of the model in `folder`. Returns the cases."""
    entries = [
        _entry(batches, period_ms, dataclasses.replace(settings, model=str(folder), predictor=name))
        for name in PREDICTORS
    ]
    text = json.dumps({"format": FORMAT, "calibrations": entries}, indent=1)
    (folder / FILE_NAME).write_text(text + "\n", encoding="utf-8")
    return entries[0]["cases"]["forecasts"] if entries[0]["forecasts"] else 0


def _entry(batches: Batches, period_ms: range, settings: Settings) -> dict[str, Any]:
    """One fit serves every horizon, so it is made on the longest and on a short one."""
    runs = [
        _outcomes(batches(), period_ms, dataclasses.replace(settings, horizon_ms=horizon_ms))
        for horizon_ms in (settings.horizon_ms, max(settings.horizon_ms // 3, settings.step_ms))
    ]
    samples = {
        name: Sample._make(
            map(np.concatenate, zip(*(getattr(run, name) for run in runs), strict=True))
        )
        for name in Calibration._fields
    }
    return {
        "fitted_for": fitted_for(settings),
        "cases": {name: len(sample.came_true) for name, sample in samples.items()},
        **{name: logistic_weights(sample) for name, sample in samples.items()},
    }


def _outcomes(batches: Iterable[Reports], period_ms: range, settings: Settings) -> Outcomes:
    # Withdrawals come sooner than confirmations, so the period's last alerts would mislead.
    issued_ms = range(period_ms.start, period_ms.stop - settings.horizon_ms - settings.lag_ms)
    outcomes, forecasts = Outcomes(AlertRules(settings, Calibration(), Zones()), issued_ms), 0
    for step in Engine(settings, rules=outcomes.rules).run(batches):
        outcomes.add(step)
        forecasts += step.forecast is not None
        if forecasts >= _MAX_FORECASTS or outcomes.alerts_decided >= _ENOUGH_ALERTS:
            break
    return outcomes


def logistic_weights(sample: Sample) -> list[float] | None:
    """By Newton's method. The first feature is the constant, which is all but unpenalised."""
    rows, came_true = sample
    if len(came_true) < MIN_CASES:
        return None
    penalty = np.diag(_RIDGE * np.where(rows.var(axis=0) > 1e-9, rows.var(axis=0), 1))
    penalty[0, 0] = 1e-3
    weights = np.zeros(rows.shape[1])
    for _ in range(25):
        chance = expit(rows @ weights)
        curvature = (rows.T * chance * (1 - chance)) @ rows + penalty
        weights += np.linalg.solve(curvature, rows.T @ (came_true - chance) - penalty @ weights)
    return weights.round(6).tolist()
