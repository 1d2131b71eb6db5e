"""Find and forecast the objects that move together: `comove.run(reports).events`."""

from flink_job.api import (
    NOAA_SAMPLE,
    Evaluation,
    Results,
    Run,
    Stream,
    UserError,
    evaluate,
    run,
    train,
)

__all__ = [
    "NOAA_SAMPLE",
    "Evaluation",
    "Results",
    "Run",
    "Stream",
    "UserError",
    "evaluate",
    "run",
    "train",
]
