"""comove for notebooks: the job's own logic on pandas DataFrames, with no JVM.

Settings are keyword arguments named as the flags are: `distance="500m"`, `min_size=2`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from flink_job.errors import UserError
from flink_job.kernels import I64
from flink_job.output.rows import Row, reject_rows, rows_of
from flink_job.settings import Settings
from flink_job.stages.clock import last_closed
from flink_job.stages.engine import Engine, Step
from flink_job.tracks.reports import MAX_ID_BYTES, NO_TIME, Reason, Rejects, Reports, Texts, step_of

__all__ = ["Results", "Stream", "UserError", "run"]

_INPUT = ["id", "time", "lon", "lat"]
_CLUSTER = ["id", "type", "members", "start", "end", "centre", "bounds", "speed_mps", "crowded"]
_COLUMNS = {
    "clusters": [*_CLUSTER, "cause"],
    "forecasts": ["issued", *_CLUSTER, "probability"],
    "transitions": ["issued", "time", "type", "event", "before", "after", "centre"],
    "alerts": ["id", "issued", "status", "members", "start", "centre", "lead_s", "probability"],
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
    """Everything that `comove run` finds in reports with the columns id, time, lon and lat."""
    return Stream(**settings).finish(reports)


class Stream:
    """Results step by step, for reports that come over time.

    A step is closed once a report more than `lateness` after it has been pushed. Reports for a
    closed step are rejected as late.
    """

    def __init__(self, **settings: object) -> None:
        self.settings = Settings.parse({"tracks": False, **settings})
        self._engine = Engine(self.settings)
        self._waiting, self._closed_ms, self._finished = Reports.none(), NO_TIME, False

    def push(self, reports: pd.DataFrame) -> Results:
        """The results of the steps that these reports close."""
        rejects = self._admit(reports)
        latest_ms = int(self._waiting.time_ms.max(initial=NO_TIME))
        self._closed_ms = max(self._closed_ms, int(last_closed(latest_ms, self.settings)))
        due = self._waiting.time_ms <= self._closed_ms
        ready, self._waiting = (self._waiting.take(np.flatnonzero(rows)) for rows in (due, ~due))
        return self._results(rejects, self._engine.run_until(ready, self._closed_ms))

    def finish(self, reports: pd.DataFrame | None = None) -> Results:
        """End the input, perhaps with some last reports, and get the remaining results."""
        rejects = self._admit(pd.DataFrame(columns=_INPUT) if reports is None else reports)
        self._finished = True
        return self._results(rejects, self._engine.run([self._waiting]))

    def _admit(self, frame: pd.DataFrame) -> Rejects:
        if self._finished:
            raise UserError("this stream has finished; make a new one")
        reports, reasons = _reports_of(frame)
        late = step_of(reports.time_ms, self.settings.step_ms) <= self._closed_ms
        reasons[late & (reasons == 0)] = Reason.LATE
        self._waiting = Reports.joined([self._waiting, reports.take(np.flatnonzero(reasons == 0))])
        return reports.rejected(reasons)

    def _results(self, rejects: Rejects, steps: Iterable[Step]) -> Results:
        rows = rows_of(steps, self.settings)
        rows["rejects"][:0] = reject_rows(rejects)
        return Results(**{name: _frame_of(rows[name], name) for name in _COLUMNS})


def _reports_of(frame: pd.DataFrame) -> tuple[Reports, np.ndarray]:
    """All rows as reports, and for each a `Reason` if it has no id or time."""
    if missing := [name for name in _INPUT if name not in frame.columns]:
        raise UserError(
            f"the reports have no column {', '.join(missing)}; rename yours to {_INPUT}"
        )
    # Whole floats are what pandas makes of a column of numeric ids with one missing.
    codes, distinct = pd.factorize(frame["id"].convert_dtypes())
    names = [str(name).strip().encode(errors="replace") for name in distinct]
    names = [b"" if len(name) > MAX_ID_BYTES or b"\0" in name else name for name in names]
    ids, time_ms = np.array([*names, b""])[codes], _milliseconds(frame["time"])
    lon, lat = (
        pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        for name in ("lon", "lat")
    )
    labels = Texts.of([str(label).encode(errors="replace") for label in frame.index])
    reasons = np.select([ids == b"", time_ms == NO_TIME], [Reason.BAD_ID, Reason.BAD_TIME])
    return Reports(ids, time_ms, lon, lat, labels), reasons.astype(np.uint8)


def _milliseconds(column: pd.Series) -> I64:
    """From timestamps, ISO 8601 text or epoch seconds. Times without a zone are UTC."""
    if pd.api.types.is_numeric_dtype(column):
        values = (column.to_numpy(float, na_value=np.nan) * 1000).round()
    else:
        times = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
        values = np.where(times.isna(), np.nan, times.dt.as_unit("ms").array.asi8)
    usable = (values >= -62_135_596_800_000) & (values < 253_370_764_800_000)  # years 1 to 9998
    if len(column) and not usable.any():
        raise UserError(
            f"cannot read a time such as {column.iloc[0]!r}; "
            "give timestamps, ISO 8601 text or epoch seconds"
        )
    return np.where(usable, values, NO_TIME).astype(np.int64)


def _frame_of(rows: list[Row], output: str) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=_COLUMNS[output])
    kinds = dict.fromkeys(_TIMES, "datetime64[s, UTC]") | {"crowded": bool, "probability": float}
    return frame.astype({name: kind for name, kind in kinds.items() if name in frame})
