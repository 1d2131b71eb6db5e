"""The tracks of a GPX file, read by gpxpy. Waypoints and routes are plans, not reports."""

import re
from collections.abc import Iterable

import pyarrow as pa

from flink_job.reading.layouts import FILE_NAME, Layout, UnknownLayout
from flink_job.reading.shapes import Contents
from flink_job.reading.tables import read_tables
from flink_job.settings import Settings

_COLUMNS = ("name", "time", "lon", "lat", "fix")


def is_gpx(head: str) -> bool:
    return bool(re.match(r"\s*(<[?!].*?>\s*)*+<(\w+:)?gpx\b", head, re.DOTALL))


def read_gpx(text: Iterable[str], owner: str, taken: set[str], settings: Settings) -> Contents:
    """`taken` holds the names of earlier files' tracks: many devices give all the same one."""
    import gpxpy

    try:
        tracks = gpxpy.parse("".join(text)).tracks
    except (gpxpy.gpx.GPXException, ValueError) as error:
        cause = str(error).splitlines()[0][:100]
        raise UnknownLayout(f"cannot be read as GPX ({cause})", 4) from None
    if not tracks:
        raise UnknownLayout("is GPX without a track; waypoints and routes are not read")
    names = [
        (track.name or "").strip() or (f"{owner} {k + 1}" if len(tracks) > 1 else owner)
        for k, track in enumerate(tracks)
    ]
    names = [f"{name} ({owner})" if name in taken else name for name in names]
    taken.update(names)
    rows = [
        (name, at.time and at.time.isoformat(), at.longitude, at.latitude, at.type_of_gpx_fix)
        for name, track in zip(names, tracks, strict=True)
        for at in track.walk(only_points=True)
    ]
    table = pa.table({name: [row[k] for row in rows] for k, name in enumerate(_COLUMNS)})
    named = FILE_NAME if settings.id_column == FILE_NAME else "name"
    layout = Layout("", (named,), ("time",), ("lon",), ("lat",), qualifiers=(("valid", "fix"),))
    return read_tables("GPX", layout, [table], settings)
