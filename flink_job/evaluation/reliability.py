"""How far the probabilities and the alerts can be trusted."""

from collections.abc import Iterator

import numpy as np

from flink_job.evaluation.outcomes import Outcomes
from flink_job.evaluation.trial import Row, quartiles, ratio
from flink_job.kernels import F64, Bools

BINS = 10


def outcome_rows(outcomes: Outcomes) -> Iterator[tuple[str, Row]]:
    """The table and the figures of each row."""
    decided, leads_min = len(outcomes.alerts), np.array(outcomes.leads_s) / 60
    alerts = {
        "alerts": decided,
        "precision": ratio(len(leads_min), decided),
        "new_groups": outcomes.new_groups,
        "recall": ratio(outcomes.new_groups_alerted, outcomes.new_groups),
        "confirmed": len(leads_min),
        "lead_min": quartiles(leads_min, 1),
    }
    yield "alerts", alerts
    samples = {"forecasts": outcomes.forecasts, "alerts": outcomes.alerts}
    for of, sample in samples.items():
        if not sample:
            continue
        said, came_true = map(np.array, zip(*sample, strict=True))
        curve = reliability_curve(said, came_true)
        yield from (("reliability", {"of": of, **point}) for point in curve)
        error = {
            "error": calibration_error(curve),
            "brier": ratio(((said - came_true) ** 2).sum(), len(said)),
            "brier_of_mean": round(float(came_true.var()), 3),
        }
        yield "calibration", {"of": of, "cases": len(said), **error}


def reliability_curve(said: F64, came_true: Bools) -> list[Row]:
    """A point for each tenth of the probabilities that holds a case."""
    bins = (said * BINS + 1e-9).astype(np.int64)
    cases, sums, hits = (np.bincount(bins, each, BINS) for each in (None, said, came_true))
    return [
        {
            "cases": int(cases[k]),
            "probability": ratio(sums[k], cases[k]),
            "came_true": ratio(hits[k], cases[k]),
        }
        for k in np.flatnonzero(cases)
    ]


def calibration_error(curve: list[Row]) -> float | None:
    """The mean, over all cases, of the gap between what was said and what came true."""
    gaps = sum(row["cases"] * abs(row["probability"] - row["came_true"]) for row in curve)
    return ratio(gaps, sum(row["cases"] for row in curve))
