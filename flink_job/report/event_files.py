"""A finished run's events for other programs: as a workbook, and as GeoJSON with their tracks."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import orjson

from flink_job.errors import UserError
from flink_job.output.event_table import COLUMNS, cells_of, read_events
from flink_job.output.event_tracks import observed_slices, with_tracks
from flink_job.report.static import finished_run, replacing

_MOST_ROWS, _MOST_CHARACTERS = 1_048_575, 32_767  # Excel's limits, less the header
_WIDTHS = defaultdict(lambda: 12, id=19, start=20, end=20, members=30, names=45, kinds=25, zone=20)


def write_workbook(folder: Path) -> Path:
    """Each value is written as what it is, so no text can become a formula or a number."""
    import xlsxwriter

    with finished_run(folder) as summary:
        if "events" not in summary["lines"]:
            raise UserError(f"{folder} holds no events; run again, without --no-events")
        if summary["lines"]["events"] > _MOST_ROWS:
            raise UserError(f"a sheet holds at most {_MOST_ROWS:,} events; use events.csv")
        with (
            replacing(path := folder / "events.xlsx") as file,
            xlsxwriter.Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book,
        ):
            sheet = book.add_worksheet("events")
            time, text = (book.add_format({"num_format": x}) for x in ("yyyy-mm-dd hh:mm:ss", "@"))
            for k, column in enumerate(COLUMNS):
                sheet.set_column(k, k, max(_WIDTHS[column], len(column) + 4))
            sheet.write_row(0, 0, COLUMNS, book.add_format({"bold": True}))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, summary["lines"]["events"], len(COLUMNS) - 1)
            for row, event in enumerate(read_events(folder), 1):
                for k, (column, value) in enumerate(cells_of(event).items()):
                    if column in ("start", "end"):
                        sheet.write_datetime(row, k, datetime.fromisoformat(value), time)
                    elif isinstance(value, str):
                        sheet.write_string(row, k, _fitting(value), text)
                    elif value is not None:
                        sheet.write_number(row, k, value)
    return path


def _fitting(text: str) -> str:
    if text.startswith("<r>"):  # the library would take it for the XML of formatted text
        text = f" {text}"
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def event_features(folder: Path) -> Iterator[bytes]:
    events = list(read_events(folder))
    for event, geometry, owners in with_tracks(events, observed_slices(folder)):
        properties = {**event, "tracks_of": owners}
        yield orjson.dumps({"type": "Feature", "geometry": geometry, "properties": properties})
