"""Compile every kernel before a job needs it: `python -m flink_job.runtime.warm_up`."""

import numpy as np

from flink_job.output.lines import step_chunks
from flink_job.settings import Settings
from flink_job.stages.engine import Engine
from flink_job.tracks.reports import Reports, Texts

_ANYONE = (("unknown",), ("unknown",))


def warm_up(settings: Settings) -> None:
    """Run a tiny scene through all the stages: three boats that part, and one repeated report."""
    settings = Settings(
        horizon_ms=60_000,
        positions=True,
        min_size=min(settings.min_size, 3),
        model=settings.model,
        predictor=settings.predictor,
        skip_berths=settings.skip_berths,
        between=settings.between and _ANYONE,
    )
    minute, boat = np.divmod(np.array([0, *range(24)]), 3)
    lon = 1 + minute * 0.004 * (1 + boat)
    ids, raw = boat.astype("S1"), Texts.of([b""] * len(boat))
    reports = Reports(ids, minute * 60_000, lon, np.ones(len(boat)), raw)
    for step in Engine(settings).run([reports]):
        list(step_chunks(step, settings))


if __name__ == "__main__":
    warm_up(Settings(model="harbour", min_size=2))
