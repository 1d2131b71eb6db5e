"""Which reader takes a file: the one that `--format` names, or else the one its content shows."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from flink_job.reading.delimited import read_delimited
from flink_job.reading.geojson import is_geojson, read_geojson
from flink_job.reading.gpx import is_gpx, read_gpx
from flink_job.reading.json_records import is_json, read_json
from flink_job.reading.layouts import UnknownLayout
from flink_job.reading.nmea import is_nmea, read_nmea
from flink_job.reading.parquet import is_parquet, read_parquet
from flink_job.reading.shapes import Contents
from flink_job.reading.sources import Source
from flink_job.reading.text import MAX_LINE_BYTES, pieces
from flink_job.settings import Settings

_SIGNS_OF_POSITIONS = re.compile(
    r"\d[.,]\d{3,9}\d{0,9}[^\d\n]{1,20}\d{1,3}[.,]\d{3}|\b(lat|latitude|coordinates)\b",
    re.IGNORECASE,
)
_FOREIGN = {
    "KML": r"(?s)\s*<.{0,500}\bkml\b",
    "XML or HTML": r"\s*<[?!\w][^,;\t\n]*>\s*(<|$)",
    "a GeoPackage or another SQLite database": r"SQLite format 3\0",
    "a shapefile": r"\0\0'\n",
    "FlatGeobuf": r"fgb\x03",
}


class Formats:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings, self._scratch = settings, scratch
        self._track_names: set[str] = set()

    def contents(self, source: Source, owner: str) -> Contents | None:
        """None for an empty file, and for one in a folder that shows no sign of positions."""
        settings = self._settings
        if is_parquet(source.stream) and settings.format in (None, "parquet"):
            return read_parquet(source.stream, self._scratch, settings)
        if settings.format == "parquet" or is_parquet(source.stream):
            raise UnknownLayout(f"is not in the --format {settings.format}")
        rest = pieces(source.stream, settings.encoding)
        first = next(rest, "")
        text, head = chain([first], rest), first[:MAX_LINE_BYTES]
        if not head.strip() and len(first) < MAX_LINE_BYTES:
            return None
        name = settings.format or _format_of(head)
        try:
            contents = self._read(name, head, text, owner)
            return chain(list(islice(contents, 1)), contents)  # by then the layout is known
        except UnknownLayout as problem:
            if name == "csv" and not settings.format and is_nmea(head):
                return read_nmea(text, settings)
            for foreign, start in _FOREIGN.items():
                if name == "csv" and re.match(start, head):
                    advice = "convert it to CSV, GeoJSON, GeoParquet or GPX, as ogr2ogr can"
                    raise UnknownLayout(f"is {foreign}; {advice}") from None
            if "\0" in head:
                raise UnknownLayout(
                    f"is not {settings.encoding} text; save it as CSV, or add a flag such as"
                    " --encoding utf-16"
                ) from None
            # Zones and waypoints have coordinates, and yet are no reports.
            is_map = name in ("gpx", "geojson") and not problem.layout.time
            if (
                source.found
                and problem.found < 3
                and (is_map or not _SIGNS_OF_POSITIONS.search(head))
            ):
                return None
            raise

    def _read(self, name: str, head: str, text: Iterable[str], owner: str) -> Contents:
        settings = self._settings
        match name:
            case "gpx":
                return read_gpx(text, owner, self._track_names, settings)
            case "geojson" if re.search(r'"features"\s*:', head):
                return read_geojson(text, settings)
            case "json" | "geojson":
                return read_json(head, text, settings)
            case "nmea":
                return read_nmea(text, settings)
        return read_delimited(head, text, settings)


def _format_of(head: str) -> str:
    """NMEA is tried only where no header is found, since a table may have a column of it."""
    tests = {"gpx": is_gpx, "geojson": is_geojson, "json": is_json}
    return next((name for name, test in tests.items() if test(head)), "csv")
