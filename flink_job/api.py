"""comove from Python: the job's own logic on files and DataFrames, with no JVM.

`import comove` gives the same names. Settings are keyword arguments named as the flags are:
`distance="500m"`, `min_size=2`.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from flink_job.errors import UserError
from flink_job.notebook.arguments import (
    Destination,
    frame_of,
    given_settings,
    inputs_of,
    is_files,
    time_of,
)
from flink_job.notebook.progress import Progress, showing
from flink_job.notebook.results import Evaluation, Results, Run, frames_of
from flink_job.output.lines import step_chunks, unused_chunks
from flink_job.output.results import output_folder, run_files_in, write_results
from flink_job.output.rows import Row, reject_rows, rows_of
from flink_job.output.spool import SpoolReader, SpoolWriter
from flink_job.predictors.trained import over_trained
from flink_job.reading import frames
from flink_job.reading.live import LiveReader, placed
from flink_job.reading.outcome import FEWEST_ROWS, rolled_over
from flink_job.reading.reader import OPENING_ROWS, Input, check_opening, read_input
from flink_job.reading.shapes import Shape
from flink_job.settings import FILE_FLAGS, OUTPUT_FORMATS, TRANSPORT_FLAGS, Settings
from flink_job.stages.clock import Partition, admit, last_closed, reached
from flink_job.stages.engine import Engine, Step
from flink_job.tracks.reports import DAY_MS, NO_TIME, Reason, Rejects, Reports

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

NOAA_SAMPLE = Path(__file__).parent / "sample" / "noaa_hour.csv.gz"

Moment = str | date | float | None


def run(
    reports: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    output_format: str = "jsonl",
    progress: bool | Progress = True,
    **settings: object,
) -> Run:
    """Everything that `comove run` would find.

    `reports` is a path or a list of them, a DataFrame, a GeoDataFrame, or MovingPandas'
    trajectories. Without `out`, the run's folder lasts as long as what is returned.
    """
    if output_format not in OUTPUT_FORMATS:
        raise UserError(f"output_format={output_format!r}: choose from {', '.join(OUTPUT_FORMATS)}")
    destination = Destination(out)
    with _scratch() as scratch, showing(progress) as show:
        chosen, paths = _settings(given_settings(settings, scratch), reports), inputs_of(reports)
        engine = Engine(chosen)
        names = run_files_in(destination.path, output_format, paths)
        show("Reading", 0)
        with (
            output_folder(destination.path, names, overwrite) as folder,
            read_input(paths, chosen, folder.scratch) as source,
        ):
            rejects = list(source.rejects())
            with closing(SpoolWriter(folder.scratch)) as spool:
                for part, each in enumerate(rejects):
                    spool.write_all(unused_chunks(each, part))
                rows = _rows(rejects, _spooled(engine, source, spool, show), chosen)
            facts = source.facts(paths) | {
                "predictor": engine.predictor.description,
                "probabilities": True,
            }
            write_results(
                folder, SpoolReader(folder.scratch).chunks(), chosen, facts, output_format
            )
    return Run(**frames_of(rows), _destination=destination)


def train(
    reports: Any,
    out: str | Path,
    *,
    until: Moment = None,
    predictor: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool | Progress = True,
    **settings: object,
) -> Path:
    """As `comove train`. Returns the model's folder, for `model=`."""
    from flink_job.predictors.bundle import FILES
    from flink_job.training.train import train as train_model

    if predictor not in (None, *FILES):
        raise UserError(f"predictor={predictor!r}: choose from {', '.join(FILES)}")
    with _scratch() as scratch:
        chosen = _settings({"horizon": "30min", **given_settings(settings, scratch)}, reports)
        train_model(
            inputs_of(reports),
            Path(out),
            chosen,
            until_ms=time_of("until", until),
            predictor=predictor,
            seed=seed,
            overwrite=overwrite,
            say=lambda text: _say(progress, text),
        )
    return Path(out)


def evaluate(
    reports: Any,
    *,
    out: str | Path | None = None,
    since: Moment = None,
    until: Moment = None,
    events: str | Path | None = None,
    overwrite: bool = False,
    progress: bool | Progress = True,
    **settings: object,
) -> Evaluation:
    """As `comove evaluate`, with `since` for `--from`."""
    from flink_job.evaluation.evaluate import evaluate as evaluate_files

    destination = Destination(out)
    with _scratch() as scratch, showing(progress) as show:
        found = evaluate_files(
            inputs_of(reports),
            destination.path,
            _settings(over_trained(given_settings(settings, scratch)), reports),
            from_ms=time_of("since", since),
            until_ms=time_of("until", until),
            events=None if events is None else str(events),
            overwrite=overwrite,
            progress=show,
        )
    tables = {name: pd.json_normalize(rows) for name, rows in found["tables"].items()}
    return Evaluation(tables, found["settings"], found["warnings"], destination)


class Stream:
    """Results step by step, for reports that come over time.

    Time moves on as it does for one Kafka partition, but the order within a push does not count.
    Reports for a closed step are rejected as late.
    """

    def __init__(self, **settings: object) -> None:
        with _scratch() as scratch:
            self.settings = _settings({"tracks": False, **given_settings(settings, scratch)})
            self._engine = Engine(self.settings)
        if self.settings.tracks:
            raise UserError("tracks are for the map of a whole run; ask for positions=True instead")
        self._reader = LiveReader(self.settings, self.settings.slots)
        self._clock, self._waiting = Partition.at(0), Reports.none()
        self._closed_ms, self._finished = NO_TIME, False
        self._opening: list[tuple[Shape, pa.Table]] = []
        self._checked_rows = 0

    def push(self, reports: pd.DataFrame) -> Results:
        """The results of the steps that these reports close."""
        rejects = self._admit(reports, is_last=False)
        closed_ms = int(last_closed(reached([self._clock]), self.settings))
        self._closed_ms = max(self._closed_ms, closed_ms)
        waiting = self._released(self._closed_ms)
        due = waiting.time_ms <= self._closed_ms
        ready, self._waiting = (waiting.take(np.flatnonzero(rows)) for rows in (due, ~due))
        return _results(rejects, self._engine.run_until(ready, self._closed_ms), self.settings)

    def finish(self, reports: pd.DataFrame | None = None) -> Results:
        """End the input, perhaps with some last reports, and get the remaining results."""
        rejects = self._admit(reports, is_last=True)
        self._finished = True
        self._reader.close()
        return _results(rejects, self._engine.run([self._released(-NO_TIME)]), self.settings)

    def _admit(self, frame: pd.DataFrame | None, is_last: bool) -> list[Rejects]:
        if self._finished:
            raise UserError("this stream has finished; make a new one")
        parts = [] if frame is None else list(frames.read_frame(frame_of(frame), self.settings))
        self._check(parts, is_last)
        firsts = np.cumsum([0, *(len(chunk) for _, chunk in parts)]).tolist()
        reports, reasons = self._reader.read(
            (shape, placed(chunk, firsts[k])) for k, (shape, chunk) in enumerate(parts)
        )
        days = reports.time_ms // DAY_MS
        reasons[np.isin(days, rolled_over(np.unique(days)))] = Reason.WEEK_ROLLOVER
        usable = np.flatnonzero(reasons == 0)
        in_order = reports.take(usable[np.argsort(reports.time_ms[usable], kind="stable")])
        self._clock, timely, untimely = admit(self._clock, in_order, self._closed_ms, self.settings)
        self._waiting = Reports.joined([self._waiting, timely])
        return [untimely, reports.rejected(reasons)]

    def _check(self, parts: list[tuple[Shape, pa.Table]], is_last: bool) -> None:
        """Each time the rows so far have doubled, up to a limit. A refused push leaves no trace."""
        if self._checked_rows >= OPENING_ROWS:
            return
        opening = self._opening + [(shape, chunk[:OPENING_ROWS]) for shape, chunk in parts[:1]]
        rows = sum(len(chunk) for _, chunk in opening)
        if rows >= max(2 * self._checked_rows, FEWEST_ROWS) or (
            is_last and rows > self._checked_rows
        ):
            check_opening(frames.NAME, iter(opening), self.settings)
            self._checked_rows = rows
        self._opening = opening if self._checked_rows < OPENING_ROWS else []

    def _released(self, until_ms: int) -> Reports:
        """The waiting reports, with those up to this time that the clock was in doubt about."""
        self._clock, held = self._clock.release(until_ms)
        return Reports.joined([self._waiting, held])


def _settings(given: dict[str, object], reports: Any = None) -> Settings:
    chosen = Settings.parse(given)
    refused = {*TRANSPORT_FLAGS, "shards"} - set(FILE_FLAGS if is_files(reports) else ())
    chosen.refuse(sorted(refused), "on files" if is_files(reports) else "on a DataFrame")
    return chosen


def _spooled(engine: Engine, source: Input, spool: SpoolWriter, show: Progress) -> Iterator[Step]:
    span_ms = max(source.last_ms - source.first_ms, 1)
    for step in engine.run(source.batches()):
        spool.write_all(step_chunks(step, engine.settings))
        show("Running", min((step.observed.now_ms - source.first_ms) / span_ms, 1))
        yield step


def _rows(
    rejects: list[Rejects], steps: Iterable[Step], settings: Settings
) -> dict[str, list[Row]]:
    rows = rows_of(steps, settings)
    rows["rejects"][:0] = (row for each in rejects for row in reject_rows(each))
    return rows


def _results(rejects: list[Rejects], steps: Iterable[Step], settings: Settings) -> Results:
    return Results(**frames_of(_rows(rejects, steps, settings)))


def _say(progress: bool | Progress, text: str) -> None:
    """Training tells its stages, but not how far it has come."""
    if callable(progress):
        progress(text, 0)
    elif progress:
        print(text, file=sys.stderr)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="comove-") as folder:
        yield Path(folder)
