"""comove for notebooks: the job's own logic on pandas DataFrames, with no JVM.

Settings are keyword arguments named as the flags are: `distance="500m"`, `min_size=2`.
"""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from flink_job.errors import UserError
from flink_job.output.rows import Row, reject_rows, rows_of
from flink_job.reading import frames
from flink_job.reading.live import LiveReader, placed
from flink_job.reading.outcome import FEWEST_ROWS, rolled_over
from flink_job.reading.reader import OPENING_ROWS, check_opening, read_contents
from flink_job.reading.shapes import Shape
from flink_job.settings import TRANSPORT_FLAGS, Settings
from flink_job.stages.clock import Partition, admit, last_closed, reached
from flink_job.stages.engine import Engine, Step
from flink_job.tracks.reports import DAY_MS, NO_TIME, Reason, Rejects, Reports

__all__ = ["Results", "Stream", "UserError", "run"]

_CLUSTER = ["id", "type", "members", "start", "end", "centre", "bounds", "speed_mps", "crowded"]
_COLUMNS = {
    "clusters": [*_CLUSTER, "cause"],
    "forecasts": ["issued", *_CLUSTER, "probability"],
    "transitions": ["issued", "time", "type", "event", "before", "after", "centre"],
    "alerts": [
        "id",
        "issued",
        "status",
        "members",
        "start",
        "start_earliest",
        "start_latest",
        "centre",
        "lead_s",
        "probability",
        "why",
    ],
    "positions": ["issued", "id", "time", "lon", "lat"],
    "rejects": ["reason", "time", "report"],
}
_TIMES = ("issued", "time", "start", "end")


@dataclass(frozen=True)
class Results:
    """A row for each line of the output of that name. Times are pandas timestamps in UTC."""

    clusters: pd.DataFrame
    forecasts: pd.DataFrame
    transitions: pd.DataFrame
    alerts: pd.DataFrame
    positions: pd.DataFrame
    rejects: pd.DataFrame  # `report` is the row's label in the index of the input


def run(reports: pd.DataFrame, **settings: object) -> Results:
    """Everything that `comove run` would find in these rows, read and checked as a file's are."""
    chosen = _settings(settings)
    engine, contents = Engine(chosen), frames.read_frame(reports, chosen)
    with (
        tempfile.TemporaryDirectory(prefix="comove-") as scratch,
        read_contents(frames.NAME, contents, chosen, Path(scratch)) as source,
    ):
        return _results(list(source.rejects()), engine.run(source.batches()), chosen)


class Stream:
    """Results step by step, for reports that come over time.

    Time moves on as it does for one Kafka partition, but the order within a push does not count.
    Reports for a closed step are rejected as late.
    """

    def __init__(self, **settings: object) -> None:
        self.settings = _settings(settings)
        self._engine = Engine(self.settings)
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
        parts = [] if frame is None else list(frames.read_frame(frame, self.settings))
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


def _settings(given: dict[str, object]) -> Settings:
    chosen = Settings.parse({"tracks": False, **given})
    chosen.refuse((*TRANSPORT_FLAGS, "shards"), "on a DataFrame")
    if chosen.tracks:
        raise UserError("tracks are for the map of comove run; ask for positions=True instead")
    return chosen


def _results(rejects: list[Rejects], steps: Iterable[Step], settings: Settings) -> Results:
    rows = rows_of(steps, settings)
    rows["rejects"][:0] = (row for each in rejects for row in reject_rows(each))
    return Results(**{name: _frame_of(rows[name], name) for name in _COLUMNS})


def _frame_of(rows: list[Row], output: str) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=_COLUMNS[output])
    kinds = dict.fromkeys(_TIMES, "datetime64[s, UTC]") | {"crowded": bool, "probability": float}
    return frame.astype({name: kind for name, kind in kinds.items() if name in frame})
