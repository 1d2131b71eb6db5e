"""The lines of an output as a Parquet file, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

from flink_job.errors import UserError

_TEXT, _NUMBER, _WHOLE, _TIME = pa.string(), pa.float64(), pa.int64(), pa.timestamp("s", "UTC")
_TEXTS, _NUMBERS, _TIMES = map(pa.list_, (_TEXT, _NUMBER, _TIME))
_SIDE = pa.list_(pa.struct({"id": _TEXT, "members": _TEXTS}))
_CLUSTER = {
    **{"type": _TEXT, "id": _TEXT, "members": _TEXTS, "start": _TIME, "end": _TIME},
    **{"centre": _NUMBERS, "bounds": _NUMBERS, "speed_mps": _NUMBER, "crowded": pa.bool_()},
}
_COLUMNS = {
    "clusters": {**_CLUSTER, "cause": _TEXT},
    "forecasts": {"issued": _TIME, **_CLUSTER, "probability": _NUMBER},
    "transitions": {
        **{"issued": _TIME, "time": _TIME, "type": _TEXT, "event": _TEXT},
        **{"before": _SIDE, "after": _SIDE, "centre": _NUMBERS},
    },
    "alerts": {
        **{"id": _TEXT, "issued": _TIME, "status": _TEXT, "members": _TEXTS},
        **dict.fromkeys(("start", "start_earliest", "start_latest"), _TIME),
        **{"centre": _NUMBERS, "lead_s": _WHOLE, "probability": _NUMBER, "why": _TEXT},
    },
    "positions": {"issued": _TIME, "id": _TEXT, "time": _TIME, "lon": _NUMBER, "lat": _NUMBER},
    "tracks": {"issued": _TIME, "time": _TIME, "line": _TEXT},  # its lines are of two shapes
    "rejects": {"reason": _TEXT, "time": _TIME, "report": _TEXT},
    "events": {
        **{"id": _TEXT, "start": _TIME, "end": _TIME, "duration_s": _WHOLE, "size": _WHOLE},
        **dict.fromkeys(("members", "names", "kinds"), _TEXTS),
        **{"lengths_m": _NUMBERS, "joined": _TIMES, "left": _TIMES},
        **dict.fromkeys(("lon", "lat", "end_lon", "end_lat"), _NUMBER),
        **{"zone": _TEXT, "closest_m": _NUMBER, "median_speed_mps": _NUMBER, "cause": _TEXT},
        **{"alert": _TEXT, "lead_s": _WHOLE},
    },
}
_GROUP_BYTES = 32 << 20  # of lines


class ParquetLines:
    """Takes whole lines, and holds no more than a row group of them."""

    def __init__(self, path: Path, output: str) -> None:
        self._schema, self._lines = pa.schema(_COLUMNS[output]), bytearray()
        self._file = path.open("wb")
        self._writer = pq.ParquetWriter(
            self._file, self._schema, compression="zstd", write_page_checksum=True
        )

    def write(self, lines: bytes) -> None:
        self._lines += lines
        if len(self._lines) >= _GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        with self._file, self._writer:
            self._flush()

    def _flush(self) -> None:
        lines, self._lines = self._lines, bytearray()
        if lines:
            self._writer.write_table(self._table(lines))

    def _table(self, lines: bytearray) -> pa.Table:
        if "line" in self._schema.names:
            texts = lines.splitlines()
            heads = (text[: text.index(b"Z", text.index(b'"time"')) + 2] + b"}" for text in texts)
            times = _parsed(b"\n".join(heads), pa.schema(list(self._schema)[:2]))
            return times.append_column("line", pa.array(texts, pa.binary()).cast(_TEXT))
        table = _parsed(lines, self._schema)
        if (at := self._schema.get_field_index("crowded")) >= 0:
            table = table.set_column(at, "crowded", table["crowded"].fill_null(False))
        return table


def _parsed(lines: bytes | bytearray, schema: pa.Schema) -> pa.Table:
    return pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
    )


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(file, page_checksum_verification=True)
        except (pa.ArrowException, OSError):
            raise UserError(f"{path} is damaged; restore it or run again") from None


def row_count(path: Path) -> int:
    with _opened(path) as rows:
        return rows.metadata.num_rows


def json_blocks(path: Path) -> Iterator[bytes]:
    """The rows as JSON Lines, many lines at a time."""
    with _opened(path) as rows, duckdb.connect(config={"threads": 1}) as database:
        for group in range(rows.num_row_groups):
            table = rows.read_row_group(group).combine_chunks()
            if "line" not in table.column_names:
                columns = {name: _with_texts(table[name].chunk(0)) for name in table.column_names}
                found = database.from_arrow(pa.table(columns)).set_alias("r")
                table = found.select("to_json(r)::VARCHAR AS line").to_arrow_table()
            yield b"\n".join([*table["line"].cast(pa.binary()).to_pylist(), b""])


def _with_texts(column: pa.Array) -> pa.Array:
    """Times as the lines spell them."""
    if pa.types.is_timestamp(column.type):
        naive = column.cast(pa.timestamp("s")).cast(_TEXT)
        return pc.binary_join_element_wise(pc.replace_substring(naive, " ", "T"), "Z", "")
    if pa.types.is_list(column.type) and pa.types.is_timestamp(column.type.value_type):
        return pa.ListArray.from_arrays(column.offsets, _with_texts(column.values))
    return column
