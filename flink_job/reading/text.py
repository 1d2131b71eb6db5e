"""From a stream of bytes to batches of lines, and from Arrow's texts to the job's."""

import io
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flink_job.kernels import Ids
from flink_job.tracks.reports import Texts

MAX_LINE_BYTES = 65_536
PIECE_CHARS = 1 << 22


def pieces(stream: io.BufferedReader, encoding: str) -> Iterator[str]:
    """The text, cut anywhere. Stray bytes become escapes, so that ids that differ still do."""
    text = io.TextIOWrapper(stream, encoding, errors="backslashreplace")
    while piece := text.read(PIECE_CHARS):
        yield piece.replace("\ufeff", "")  # files joined with `cat` have one each


def lines(text: Iterable[str]) -> Iterator[pa.Array]:
    """Of a line beyond the limit, enough is kept to tell that it is."""
    rest = ""
    for piece in text:
        whole, found, rest = (rest + piece).rpartition("\n")
        rest = rest[: MAX_LINE_BYTES + 1]
        if found:
            yield pc.split_pattern(pa.array([whole]), "\n").flatten()
    if rest:
        yield pa.array([rest])


def texts_of(column: pa.Array) -> Texts:
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1].astype(np.int64)
    return Texts(bounds - bounds[0], np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]].copy())


def ids_of(column: pa.Array) -> Ids:
    offsets, data = texts_of(column)
    lengths = np.diff(offsets)
    rows = np.zeros((len(column), lengths.max()), np.uint8)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = data
    return rows.view(f"S{rows.shape[1]}").ravel()
