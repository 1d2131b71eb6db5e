"""From Kafka's messages to reports, a batch at a time, as if they were the lines of a file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flink_job.errors import UserError
from flink_job.reading.json_keys import KeyReader
from flink_job.reading.json_records import read_records
from flink_job.reading.layouts import UnknownLayout
from flink_job.reading.live import LiveReader, placed
from flink_job.reading.outcome import FEWEST_ROWS
from flink_job.reading.reader import check_opening
from flink_job.reading.text import MAX_LINE_BYTES
from flink_job.settings import Settings
from flink_job.tracks.reports import Reason, Rejects, Reports

# A packet is a key prefix, these numbers in this many digits, and the message. The first digit of
# each only pads it.
_HEADER = {"`partition`": 7, "`offset`": 18, "GREATEST(EXTRACT(EPOCH FROM `timestamp`), 0)": 12}
HEADER_BYTES = sum(_HEADER.values())
_BATCH_BYTES = 16 << 20


class Messages(NamedTuple):
    """A run of one partition's messages."""

    partition: int
    next_offset: int
    reports: Reports  # in the partition's order
    rejects: Rejects


def packet_sql(key_prefix: str) -> str:
    """Flink SQL for a message's packet. It is valid UTF-8, and a tombstone is an empty message."""
    # LPAD and SUBSTRING, which count characters, would double the cost of the source.
    numbers = (f"CAST({sql} + {10 ** (digits - 1)} AS STRING)" for sql, digits in _HEADER.items())
    text = f"COALESCE(DECODE(CAST(message AS VARBINARY({MAX_LINE_BYTES + 1})), 'UTF-8'), '')"
    return f"CAST(CONCAT({key_prefix}, {', '.join(numbers)}, {text}) AS BYTES)"


def check_messages(name: str, first: Sequence[bytes], settings: Settings) -> None:
    """Raise a `UserError` if a topic's first messages show that it would be misread."""
    texts = [each[: MAX_LINE_BYTES + 1].decode(errors="replace") for each in first]
    if len(texts) >= FEWEST_ROWS:
        try:
            check_opening(name, read_records([pa.array(texts)], settings, "JSON"), settings)
        except UnknownLayout as problem:
            raise UserError(f"{name} {problem}") from None


def objects_in(first: Sequence[bytes], settings: Settings) -> int:
    """How many report in these messages."""
    header = b"0" * HEADER_BYTES
    texts = [
        header + each[: MAX_LINE_BYTES + 1].decode(errors="replace").encode() for each in first
    ]
    with closing(MessageReader(settings)) as reader:
        runs = list(reader.read(texts)) if texts else []
    return len({each for run in runs for each in run.reports.id.tolist()})


class MessageReader:
    def __init__(self, settings: Settings, prefix_bytes: int = 0) -> None:
        if settings.format not in (None, "json", "geojson"):
            raise UserError(f"--format {settings.format}: messages are JSON; use comove replay")
        self._edges = np.cumsum([prefix_bytes, *_HEADER.values()]).tolist()
        self._max_ahead_ms = settings.max_ahead_ms
        self._keys, self._rows = KeyReader(settings), LiveReader(settings)

    def close(self) -> None:
        self._rows.close()

    def read(self, packets: Sequence[bytes], cuts: Mapping[int, int] = {}) -> Iterator[Messages]:
        """No run spans the offset that `cuts` has for its partition."""
        whole = pa.array(packets, pa.large_binary())
        runs = np.cumsum(pc.binary_length(whole).to_numpy()) // _BATCH_BYTES
        for rows in np.split(np.arange(len(whole)), np.flatnonzero(np.diff(runs)) + 1):
            yield from self._read(whole[rows[0] : rows[-1] + 1], cuts)

    def _read(self, packets: pa.Array, cuts: Mapping[int, int]) -> Iterator[Messages]:
        partition, offset, sent_s = (
            pc.binary_slice(packets, start + 1, end).cast(pa.string()).cast(pa.int64()).to_numpy()
            for start, end in pairwise(self._edges)
        )
        texts = pc.binary_slice(packets, self._edges[-1], 1 << 30).cast(pa.string())
        reports, reason = self._rows.read(self._keys.contents(placed(pa.table({"raw": texts}))))
        ahead = (sent_s > 0) & (reports.time_ms > (sent_s + 1) * 1000 + self._max_ahead_ms)
        reason[ahead] = Reason.FUTURE
        for number in np.unique(partition).tolist():
            early = offset < cuts.get(number, 0)
            for own in filter(np.any, (partition == number) & np.stack((early, ~early))):
                usable = reports.where(own & (reason == 0))
                rejects = reports.rejected(reason * own)
                yield Messages(number, int(offset[own].max()) + 1, usable, rejects)
