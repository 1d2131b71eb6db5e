"""Typed columns. Only a report's are read, and they stand for the row in the rejects."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from flink_job.reading.layouts import Layout, UnknownLayout
from flink_job.reading.shapes import CHUNK, Contents, literal, shape_of
from flink_job.settings import Settings


def leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """The dotted name and the type of each column, and of each within a struct."""
    for field in fields:
        kind = getattr(field.type, "storage_type", field.type)
        if pa.types.is_struct(kind):
            yield from leaves(kind, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, kind


def read_tables(
    kind: str, layout: Layout, tables: Iterable[pa.Table], settings: Settings, raw: str = ""
) -> Contents:
    """`raw` names a column that stands for the row instead."""
    names = layout.columns
    pairs = ", ".join(f"{literal(name)}, c{k}" for k, name in enumerate(names))
    text = f"c{len(names)}" if raw else f"json_object({pairs})::VARCHAR"
    rows = f"SELECT *, {text} AS raw FROM {CHUNK}"
    shape = shape_of(kind, layout, rows, lambda name: f"c{names.index(name)}", settings)
    qualifiers = {name for _, name in layout.qualifiers}
    for table in map(_flat, tables):
        texts = {}
        for k, name in enumerate([*names, raw] if raw else names):
            try:
                texts[f"c{k}"] = _text(table[name], layout.has_points and name in layout.lon)
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                if name not in qualifiers:
                    problem = f"has {table[name].type} in {name}, not text or numbers"
                    raise UnknownLayout(problem, 4) from None
                texts[f"c{k}"] = pa.nulls(len(table), pa.string())
        yield shape, pa.table(texts)


def _flat(table: pa.Table) -> pa.Table:
    while True:
        plain = [each.cast(getattr(each.type, "storage_type", each.type)) for each in table.columns]
        table = pa.table(plain, table.column_names)
        if not any(map(pa.types.is_struct, table.schema.types)):
            return table
        table = table.flatten()


def _text(column: pa.ChunkedArray, has_points: bool) -> pa.ChunkedArray | pa.Array:
    """As a CSV file would have it, so that one set of rules reads both."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if has_points and "binary" in str(column.type):
        return pa.array([each and each.hex() for each in column.to_pylist()], pa.string())
    if pa.types.is_timestamp(column.type) and column.type.tz:
        in_utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(in_utc, "Z", "")
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):  # what pandas makes of whole numbers with one missing
            column = column.cast(pa.int64())
    return column.cast(pa.string())
