"""Read report files of any size and row order, and hand them on in time order."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from flink_job.errors import UserError
from flink_job.reading import outcome
from flink_job.reading.formats import Formats
from flink_job.reading.layouts import UnknownLayout
from flink_job.reading.loading import REPORT_COLUMNS, Loader, connect, reports_of
from flink_job.reading.review import Review
from flink_job.reading.shapes import Contents
from flink_job.reading.sources import Source, failures_of, printable, sources
from flink_job.reading.text import texts_of
from flink_job.reading.wanted import check_kinds
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason, Rejects, Reports
from flink_job.units import format_time

OPENING_ROWS = 10_000  # of a stream, to be checked as a file is

_BATCH_ROWS = 200_000
_BATCH_BYTES = 128 << 20


@dataclass(frozen=True)
class Input:
    """Rows that have been read: `batches` of those with an id and a time, and `rejects`."""

    rows: int
    objects: int
    first_ms: int
    last_ms: int
    notes: tuple[str, ...]  # how the files were read, a line for each way
    _database: duckdb.DuckDBPyConnection
    _batch_rows: int

    def batches(self, from_ms: int = NO_TIME, until_ms: int = -NO_TIME) -> Iterator[Reports]:
        """In time order, from the one time to just before the other."""
        return self._passing(f"time_ms >= {from_ms:d} AND time_ms < {until_ms:d}")

    def _passing(self, test: str) -> Iterator[Reports]:
        columns = f"id, time_ms, {REPORT_COLUMNS}"
        query = f"SELECT {columns} FROM reports WHERE reason = 0 AND {test} ORDER BY time_ms"
        return map(reports_of, self._fetch(query))

    def rejects(self) -> Iterator[Rejects]:
        """In an order that depends on their content alone."""
        for batch in self._fetch("SELECT reason, raw FROM reports WHERE reason <> 0 ORDER BY ALL"):
            reason = batch["reason"].to_numpy().copy()
            yield Rejects(reason, np.full(len(reason), NO_TIME), texts_of(batch["raw"]))

    def facts(self, paths: Sequence[str]) -> dict[str, Any]:
        """How a run's summary begins."""
        return {
            "version": version("comove"),
            "inputs": list(paths),
            "read_as": self.notes,
            "objects": self.objects,
            "first_report": format_time(self.first_ms) if self.objects else None,
            "last_report": format_time(self.last_ms) if self.objects else None,
        }

    def _fetch(self, query: str) -> Iterator[pa.RecordBatch]:
        with _room_to_sort(), self._database.cursor() as cursor:
            yield from cursor.sql(query).to_arrow_reader(self._batch_rows)

    def __enter__(self) -> "Input":
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()


class Rows(str):
    """Stands as the only path for rows that come from no file. Its text names them in messages."""

    read: Callable[[Settings], Contents]

    def __new__(cls, name: str, read: Callable[[Settings], Contents]) -> "Rows":
        rows = super().__new__(cls, name)
        rows.read = read
        return rows


def read_input(
    paths: Sequence[str], settings: Settings, scratch: Path, *, checks_tracks: bool = True
) -> Input:
    """Read files, folders and archives. What does not fit in memory goes to `scratch`.

    `checks_tracks` refuses an input of which cleaning would lose much under these settings.
    """
    if paths and isinstance(rows := paths[0], Rows):
        return _read(
            lambda loader: loader.add(rows, "", rows.read(settings)),
            settings,
            scratch,
            checks_tracks,
            threads=settings.parallelism,
        )
    return _read(
        lambda loader: _load(paths, loader, settings, scratch), settings, scratch, checks_tracks
    )


def check_opening(name: str, contents: Contents, settings: Settings) -> None:
    """Raise a `UserError` if the first rows of a stream show that it would be misread."""
    scratch = Path(tempfile.gettempdir())  # they are too few to spill
    with _read(lambda loader: loader.add(name, "", contents), settings, scratch, is_whole=False):
        pass


def _read(
    load: Callable[[Loader], list[str] | None],
    settings: Settings,
    scratch: Path,
    checks_tracks: bool = True,
    is_whole: bool = True,
    threads: int | None = None,
) -> Input:
    """`load` returns the files that it left out."""
    with ExitStack() as on_failure, _room_to_sort():
        database = on_failure.enter_context(connect(scratch, threads))
        loader = Loader(database, settings)
        left_out = load(loader)
        loader.flush()
        review = Review(database, loader.files, settings)
        review.check(is_whole)
        notes = [review.note(shape, k) for shape, k in loader.shapes.items() if shape.description]
        if left_out:
            notes.append(f"left out, as holding no reports: {_some(left_out)}")
        time_ms = f"""CASE WHEN shape IN {(-1, -1, *review.month_first_shapes())}
            THEN month_first_ms ELSE day_first_ms END"""
        database.execute(f"""
            CREATE VIEW reports AS SELECT *, {time_ms} AS time_ms,
                CASE WHEN verdict <> 0 AND (time_ms IS NULL OR NOT is_static) THEN verdict
                    WHEN time_ms IS NULL THEN {Reason.BAD_TIME:d}
                    WHEN {outcome.rolled_over_sql(database, time_ms)} THEN {Reason.WEEK_ROLLOVER:d}
                    ELSE 0 END::UTINYINT AS reason
            FROM loaded
        """)
        [(rows, longest, objects, first_ms, last_ms)] = database.execute("""
            FROM (SELECT count(*), greatest(max(size), 1) FROM loaded), (
                SELECT count(DISTINCT id) FILTER (NOT is_static),
                    coalesce(min(time_ms), 0), coalesce(max(time_ms), 0)
                FROM reports WHERE reason = 0)
        """).fetchall()
        batch_rows = min(_BATCH_ROWS, _BATCH_BYTES // longest)
        notes = list(dict.fromkeys(notes))
        source = Input(rows, objects, first_ms, last_ms, tuple(notes), database, batch_rows)
        if not settings.id_column:
            # A stream's opening may be too short for a large fleet to report twice.
            least_span_ms = settings.step_ms if is_whole else settings.max_gap_ms
            outcome.check_ids(database, loader.shapes, least_span_ms)
        if checks_tracks:
            outcome.check_tracks(source._passing, rows, settings)
        if checks_tracks and is_whole:
            check_kinds(database, settings)
        on_failure.pop_all()
    return source


def _load(paths: Sequence[str], loader: Loader, settings: Settings, scratch: Path) -> list[str]:
    left_out: list[str] = []
    formats = Formats(settings, scratch)
    with closing(sources(paths, left_out)) as streams:
        for source in streams:
            try:
                with failures_of(source.path):
                    if contents := formats.contents(source, owner := _owner(source)):
                        loader.add(source.name, owner, contents)
                    else:
                        left_out.append(source.name)
            except UnknownLayout as problem:
                raise UserError(printable(f"{source.name} {problem}")) from None
    if not loader.files:
        detail = f"; empty or of another kind: {_some(left_out)}" if left_out else ""
        raise UserError(printable(f"found no reports in {_some(paths)}{detail}"))
    return left_out


def _owner(source: Source) -> str:
    """The file's name, or for GeoLife's 042/Trajectory/20081023025304.plt the user's."""
    path = Path(os.path.normpath(Path.cwd() / source.path))
    if path.parent.name.lower() == "trajectory":
        return printable(path.parent.parent.name)
    return printable(Path(re.sub(r"(?i)\.(gz|zst)$", "", path.name)).stem)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


@contextmanager
def _room_to_sort() -> Iterator[None]:
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"no room to sort the input; free some disk space ({cause})") from None
