"""Parquet and GeoParquet files."""

import io
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import pyarrow as pa

from flink_job.reading.layouts import find_layout
from flink_job.reading.shapes import Contents
from flink_job.reading.tables import leaves, read_tables
from flink_job.settings import Settings

_BATCH_ROWS = 100_000


def is_parquet(stream: io.BufferedReader) -> bool:
    return stream.peek(5).startswith(b"PAR1\x15")


def read_parquet(stream: io.BufferedReader, scratch: Path, settings: Settings) -> Contents:
    from pyarrow.parquet import ParquetFile

    with ExitStack() as stack:
        seekable: IO[bytes] = stream
        if not (isinstance(stream.raw, io.FileIO) and stream.seekable()):
            seekable = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
            shutil.copyfileobj(stream, seekable)
        file = ParquetFile(seekable, buffer_size=1 << 20)
        types = dict(leaves(file.schema_arrow))
        binary = tuple(name for name, kind in types.items() if "binary" in str(kind))
        layout = find_layout(tuple(types), settings, points=binary)
        batches = file.iter_batches(_BATCH_ROWS, columns=layout.columns, use_threads=False)
        yield from read_tables("Parquet", layout, map(pa.table, batches), settings)
