"""pandas DataFrames, GeoPandas' among them. A row's label stands for it in the rejects."""

import pandas as pd
import pyarrow as pa

from flink_job.errors import UserError
from flink_job.reading.layouts import FILE_NAME, UnknownLayout, find_layout
from flink_job.reading.shapes import Contents
from flink_job.reading.tables import leaves, read_tables
from flink_job.settings import Settings

NAME = "the frame's index"  # messages say "such as '12' of" this

_LABEL = "\tlabel"  # no column's name
_BATCH_ROWS = 200_000


def read_frame(frame: pd.DataFrame, settings: Settings) -> Contents:
    """The named levels of its index count as columns."""
    if settings.id_column == FILE_NAME:
        raise UserError(f"--id-column {FILE_NAME}: a DataFrame has no file; add a column of ids")
    columns: dict[str, pd.Series | pd.Index] = {}
    for label, column in frame.items():
        name = str(label)
        while name in columns:  # spaces tell apart the columns that share a name
            name += " "
        columns[name] = column
    for level, label in enumerate(frame.index.names):
        if label is not None:
            columns.setdefault(str(label), frame.index.get_level_values(level))
    owners = {leaf: name for name, column in columns.items() for leaf in _leaves(name, column)}
    points = tuple(name for name, column in columns.items() if column.dtype.name == "geometry")
    try:
        layout = find_layout(tuple(owners), settings, points=points)
        table = pa.table({owners[leaf]: _array(columns[owners[leaf]]) for leaf in layout.columns})
        table = table.append_column(_LABEL, _labels(frame.index))
        batches = map(pa.table, table.to_batches(_BATCH_ROWS))
        yield from read_tables("DataFrame", layout, batches, settings, _LABEL)
    except UnknownLayout as problem:
        raise UserError(f"the DataFrame {problem}") from None


def _leaves(name: str, column: pd.Series | pd.Index) -> list[str]:
    """A column of dicts has one for each key."""
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        field = pa.field(name, _array(column.dropna()[:1]).type)
        if pa.types.is_struct(field.type):
            return [leaf for leaf, _ in leaves([field.with_type(_array(column).type)])]
    return [name]


def _array(column: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    if column.dtype.name == "geometry":
        import shapely

        return pa.array(shapely.to_wkb(column.to_numpy(), hex=True), pa.string())
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        in_utc = pd.DatetimeIndex(column).tz_convert(None).to_numpy()
        return pa.array(in_utc, pa.timestamp(column.dtype.unit, "UTC"), from_pandas=True)
    try:
        array = pa.array(column, from_pandas=True)
        # Arrow would take a time without a zone to be in that of the others.
        if column.dtype != object or not pa.types.is_timestamp(array.type):
            return array
    except (pa.ArrowException, OverflowError, UnicodeError):  # values of several types
        pass
    return pa.array(list(map(_text, column)), pa.string(), mask=pd.isna(column.to_numpy()))


def _labels(index: pd.Index) -> pa.Array:
    if pd.api.types.is_integer_dtype(index) and not index.hasnans:
        return pa.array(index.to_numpy())
    return pa.array([str(label).encode(errors="replace") for label in index], pa.string())


def _text(value: object) -> bytes:
    is_whole = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if is_whole else str(value)).encode(errors="replace")
