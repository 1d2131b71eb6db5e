"""From Kafka's messages to reports, a batch at a time, by the rules of the file reader.

A file shows its layout at the top. A topic does not, so each message is asked for every usual key.
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flink_job.reading.json_records import pointer_to
from flink_job.reading.layouts import LAYOUTS, ROLES, Layout
from flink_job.reading.loading import Loader, connect
from flink_job.reading.reader import ids_of, texts_of
from flink_job.reading.shapes import Contents, Shape, literal, shape_of
from flink_job.reading.text import MAX_LINE_BYTES
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason, Rejects, Reports

_USUAL_KEYS = {
    "id": ("id", "mmsi"),
    "time": ("time", "timestamp"),
    "lon": ("lon", "longitude"),
    "lat": ("lat", "latitude"),
}
# A packet is a key prefix, these numbers in this many digits, and the message.
_HEADER = {"`partition`": 7, "`offset`": 18, "GREATEST(EXTRACT(EPOCH FROM `timestamp`), 0)": 12}
_BATCH_BYTES = 16 << 20

# A date that can be read two ways is not guessed, nor is an id that was not UTF-8.
_REPORTS = f"""
    SELECT CASE WHEN verdict <> 0 THEN verdict WHEN contains(id, chr(65533)) THEN {Reason.BAD_ID:d}
            WHEN ms IS NULL OR day_first_ms <> month_first_ms THEN {Reason.BAD_TIME:d}
            ELSE 0 END::UTINYINT AS reason,
        CASE WHEN reason = 0 THEN id ELSE '-' END AS name,
        CASE WHEN reason = 0 THEN ms ELSE {NO_TIME} END AS time_ms, lon, lat, raw
    FROM (SELECT *, coalesce(day_first_ms, month_first_ms) AS ms FROM loaded) ORDER BY file
"""


class Messages(NamedTuple):
    """A run of one partition's messages."""

    partition: int
    next_offset: int
    reports: Reports  # in the partition's order
    rejects: Rejects


def packet_sql(key_prefix: str) -> str:
    """Flink SQL for a message's packet. It is valid UTF-8, and a tombstone is an empty message."""
    numbers = (f"LPAD(CAST({sql} AS STRING), {digits}, '0')" for sql, digits in _HEADER.items())
    text = f"COALESCE(SUBSTRING(DECODE(message, 'UTF-8'), 1, {MAX_LINE_BYTES + 1}), '')"
    return f"CAST(CONCAT({key_prefix}, {', '.join(numbers)}, {text}) AS BYTES)"


class MessageReader:
    def __init__(self, settings: Settings, prefix_bytes: int = 0) -> None:
        self._edges = np.cumsum([prefix_bytes, *_HEADER.values()]).tolist()
        self._max_ahead_ms, self._shape = settings.max_ahead_ms, _shape(settings)
        self._database = connect(Path(tempfile.gettempdir()))  # a batch is too small to spill
        self._database.execute("SET threads = 1")
        self._loader = Loader(self._database, settings)

    def close(self) -> None:
        self._database.close()

    def read(self, packets: Sequence[bytes]) -> Iterator[Messages]:
        whole = pa.array(packets, pa.large_binary())
        runs = np.cumsum(pc.binary_length(whole).to_numpy()) // _BATCH_BYTES
        for rows in np.split(np.arange(len(whole)), np.flatnonzero(np.diff(runs)) + 1):
            yield from self._read(whole[rows[0] : rows[-1] + 1])

    def _read(self, packets: pa.Array) -> Iterator[Messages]:
        partition, offset, sent_s = (
            pc.binary_slice(packets, start, end).cast(pa.string()).cast(pa.int64()).to_numpy()
            for start, end in pairwise(self._edges)
        )
        texts = pc.binary_slice(packets, self._edges[-1], 1 << 30).cast(pa.string())
        reports, reason = self._parse(texts)
        ahead = (sent_s > 0) & (reports.time_ms > (sent_s + 1) * 1000 + self._max_ahead_ms)
        reason[ahead] = Reason.FUTURE
        for number in np.unique(partition).tolist():
            own = partition == number
            usable = reports.take(np.flatnonzero(own & (reason == 0)))
            rejects = reports.rejected(reason * own)
            yield Messages(number, int(offset[own].max()) + 1, usable, rejects)

    def _parse(self, texts: pa.Array) -> tuple[Reports, np.ndarray]:
        chunk = pa.table({"raw": texts, "place": np.arange(len(texts), dtype=np.int32)})
        self._database.begin()
        try:
            self._loader.add("", "", Contents(self._shape, iter([chunk])))
            self._loader.flush()
            table = self._database.sql(_REPORTS).to_arrow_table()
        finally:
            self._loader.files.clear()
            self._database.rollback()
        reason, name, time_ms, lon, lat, raw = (each.combine_chunks() for each in table.columns)
        time_ms, lon, lat, reason = (x.to_numpy().copy() for x in (time_ms, lon, lat, reason))
        return Reports(ids_of(name), time_ms, lon, lat, texts_of(raw)), reason


def _shape(settings: Settings) -> Shape:
    layout = _layout(settings)
    listed = ", ".join(literal(pointer_to(name.split("."))) for name in layout.columns)
    rows = rf"""
        SELECT place AS file, raw, CASE WHEN regexp_matches(raw, '^\s*\{{') AND json_valid(raw)
            THEN json_extract_string(raw, [{listed}]) END AS f
        FROM chunk
    """

    def value(name: str) -> str:
        text = f"f[{layout.columns.index(name) + 1}]"
        return f"nullif({text}, '0')" if "mmsi" in name.lower() else text

    return shape_of("JSON", layout, rows, value, "f IS NOT NULL")


def _layout(settings: Settings) -> Layout:
    layout = next(known for known in LAYOUTS if known.name == "aisstream")
    for role in ROLES:
        flag = getattr(settings, f"{role}_column")
        keys = (flag,) if flag else (*_USUAL_KEYS[role], *getattr(layout, role))
        layout = replace(layout, **{role: keys})  # type: ignore[arg-type]
    date, plus, clock = (settings.time_column or "").partition("+")
    return replace(layout, date=(date,), time=(clock,)) if plus else layout
