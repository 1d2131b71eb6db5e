"""From report files to a folder of scores. It holds `evaluation.json` once it is finished."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from flink_job.errors import UserError
from flink_job.evaluation import plots
from flink_job.evaluation.meetings import read_meetings
from flink_job.evaluation.scoring import contenders, score
from flink_job.evaluation.tables import markdown
from flink_job.output.results import REPORT, output_folder
from flink_job.predictors.bundle import Bundle
from flink_job.reading import read_input
from flink_job.settings import Settings
from flink_job.units import format_time, parse_time

FORMAT = 1
SCORES, TABLES = "evaluation.json", "tables.md"
_RUN_UP_MS = 2 * 3_600_000  # so that tracks and clusters have a past when scoring begins


def evaluate(
    paths: Sequence[str],
    out: Path,
    settings: Settings,
    *,
    from_ms: int | None = None,
    until_ms: int | None = None,
    events: str | None = None,
    overwrite: bool = False,
    progress: Callable[[str, float], None] = lambda doing, share: None,
) -> dict[str, Any]:
    """Returns what `evaluation.json` holds."""
    if not settings.horizon_ms:
        raise UserError("--horizon must be above 0min, or there is no forecast to evaluate")
    if events and not settings.alerts:
        raise UserError("--events scores alerts, so it cannot go with --no-alerts")
    listed = read_meetings(events, settings) if events else None
    field, step_ms = contenders(settings), settings.step_ms
    with output_folder(out, (SCORES, TABLES, REPORT, *plots.FILES), overwrite) as folder:
        progress("Reading", 0)
        with read_input(paths, settings, folder.scratch) as source:
            if not source.objects:
                raise UserError("the input holds no report with an id and a time")
            first_ms = max(source.first_ms, from_ms or 0)
            last_ms = source.last_ms if until_ms is None else min(source.last_ms, until_ms)
            issued_ms = range(
                first_ms + -first_ms % step_ms, last_ms - settings.horizon_ms + 1, step_ms
            )
            run_up_ms = max(_RUN_UP_MS, settings.memory_ms) + settings.min_duration_ms
            read_from_ms = first_ms - run_up_ms - settings.lag_ms
            batches = partial(source.batches, read_from_ms, last_ms + settings.lag_ms + 1)
            tables = score(batches, field, settings, issued_ms, progress, listed)
            if not tables["forecasts"][0]["issue_times"]:
                period = " to ".join(map(format_time, (source.first_ms, source.last_ms)))
                raise UserError(
                    f"no forecast can be checked: the reports run from {period}; "
                    "they must go on for a whole --horizon between --from and --until"
                )
        evaluation = {
            "format": FORMAT,
            "version": version("comove"),
            "inputs": list(paths),
            "read_as": source.notes,
            "from": format_time(issued_ms[0]),
            "until": format_time(issued_ms[-1]),
            "settings": settings.describe(),
            "warnings": list(_warnings(settings, issued_ms[0], last_ms)),
            "tables": tables,
        }
        plots.draw(tables, folder.scratch)
        (folder.scratch / TABLES).write_text(markdown(evaluation), encoding="utf-8")
        (folder.scratch / SCORES).write_text(json.dumps(evaluation, indent=1) + "\n", "utf-8")
        folder.publish()
    return evaluation


def _warnings(settings: Settings, first_ms: int, last_ms: int) -> Iterator[str]:
    if not settings.model:
        return
    model = Bundle.open(settings.model)
    if first_ms <= parse_time(model.trained_until) and last_ms >= parse_time(model.trained_from):
        yield (
            f"the test period overlaps the model's training period, {model.trained_from} to "
            f"{model.trained_until}, so its scores may be far too good; use a later --from"
        )
