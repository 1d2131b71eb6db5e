"""Parse chunks of rows into one table, which spills to disk when it outgrows its memory."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import PythonUDFType

from flink_job.errors import UserError
from flink_job.objects.attributes import Attributes
from flink_job.reading import descriptions, times
from flink_job.reading.points import point_coordinates
from flink_job.reading.qualifiers import COARSE_M
from flink_job.reading.shapes import CHUNK, Contents, Shape, literal
from flink_job.reading.text import MAX_LINE_BYTES, ids_of, texts_of
from flink_job.settings import Settings
from flink_job.tracks.reports import MAX_ID_BYTES, Reason, Reports

MEMORY_LIMIT = "900MB"
# Beside `id` and `time_ms`, for `reports_of`.
REPORT_COLUMNS = ", ".join(("lon, lat, raw, error_m, is_static", *descriptions.COLUMNS))
_PENDING_BYTES = 24 << 20
_KEPT_OF_LONG_LINE = 1000
_SHAPES_PER_QUERY = 20
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = (
    rf"^([NSEW+\-−]?) ?({_NUMBER})(?:(?: ?[°º] ?|[ :])({_NUMBER})"
    rf"""(?:(?: ?['′’] ?|[ :])({_NUMBER}))?)? ?[°º'′’"″]{{0,2}} ?([NSEW]?)$"""  # noqa: RUF001
)

_SETUP = r"""
    SET TimeZone = 'UTC';
    CREATE MACRO tidy(text) AS CASE WHEN text >= '!' AND text < '~' AND text[-1] BETWEEN '!' AND '~'
        THEN text ELSE nullif(trim(text, ' ' || chr(9) || chr(160) || chr(0)), '') END;
    CREATE MACRO unquoted(text) AS CASE WHEN contains(text, '"') AND trim(text) LIKE '"%"'
        THEN replace(trim(text)[2:-2], '""', '"') ELSE text END;
    CREATE MACRO decimal_number(text) AS CASE WHEN contains(text, ',') OR text >= '−'
        THEN TRY_CAST(replace(replace(text, ',', '.'), '−', '-') AS DOUBLE)
        ELSE TRY_CAST(text AS DOUBLE) END;
    CREATE MACRO is_garbled(text, number) AS number IS NULL AND text IS NOT NULL
        AND lower(text) NOT IN ('na', 'n/a', '#n/a', 'null', 'none', '\n', '-');
    -- An MMSI has nine digits. Stored as a number, it loses up to two zeros.
    CREATE MACRO padded(digits) AS CASE WHEN strlen(digits) IN (7, 8)
        THEN lpad(digits, 9, '0') ELSE digits END;
    -- MMSI 0 is nobody's. One that a spreadsheet has rounded would merge ships.
    CREATE MACRO mmsi(text) AS CASE WHEN regexp_full_match(text, '0*[1-9]\d*') THEN padded(text)
        WHEN regexp_full_match(text, '\d{1,3}([,.\pZ'']\d{3}){2}|\d{4,}[,.]0+')
            THEN padded(regexp_replace(text, '^(\d{4,})[,.]0+$|\D', '\1', 'g'))
        WHEN regexp_full_match(text, '\d[,.]\d{8,}[eE]\+0?\d')
            THEN padded(decimal_number(text)::BIGINT::VARCHAR)
        WHEN NOT regexp_full_match(text, '\d[,.]\d+[eE]\+\d+|0+([,.]0+)?') THEN text END;
    CREATE TABLE loaded (
        shape INTEGER, file INTEGER, verdict UTINYINT, id VARCHAR, spelling UTINYINT,
        day_first_ms BIGINT, month_first_ms BIGINT, lon DOUBLE, lat DOUBLE, garbled BOOLEAN,
        voided BOOLEAN, error_m FLOAT, clock_digits UTINYINT, raw VARCHAR, size INTEGER,
        is_static BOOLEAN, ATTRIBUTES);
""".replace("ATTRIBUTES", ", ".join(f"{name} VARCHAR" for name in descriptions.COLUMNS))


def connect(scratch: Path, threads: int | None = None) -> duckdb.DuckDBPyConnection:
    """A database that opens no file but its own, and loads no extension."""
    database = duckdb.connect(
        config={
            "memory_limit": MEMORY_LIMIT,
            "threads": min(threads or os.cpu_count() or 1, 4),  # each needs a share of the memory
            "temp_directory": str(scratch / "sorting"),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    database.execute("SET enable_external_access = false;" + _SETUP + times.MACROS)
    with suppress(duckdb.InvalidInputException):  # in Jupyter without widgets, where it has none
        database.execute("SET enable_progress_bar = false")
    text = duckdb.sqltypes.VARCHAR
    database.create_function(
        "point_coordinates",
        point_coordinates,
        [text],
        duckdb.list_type(text),
        type=PythonUDFType.ARROW,
    )
    return database


def reports_of(batch: pa.RecordBatch) -> Reports:
    time_ms, lon, lat, error_m = (
        batch[name].to_numpy().copy() for name in ("time_ms", "lon", "lat", "error_m")
    )
    error_m = error_m if error_m.any() else error_m[:0]
    is_static = batch["is_static"].to_numpy(zero_copy_only=False)
    lon[is_static] = lat[is_static] = np.nan
    return Reports(
        *(ids_of(batch["id"]), time_ms, lon, lat, texts_of(batch["raw"]), error_m),
        Attributes.parse([batch[name] for name in descriptions.COLUMNS]),
        is_static if is_static.any() else is_static[:0],
    )


class Loader:
    """Fills the table `loaded`, whose `shape` and `file` are places in `shapes` and `files`."""

    def __init__(self, database: duckdb.DuckDBPyConnection, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.shapes: dict[Shape, int] = {}
        self.files: list[str] = []
        self._pending: dict[Shape, list[pa.Table]] = defaultdict(list)
        self._pending_bytes = 0
        try:
            zone = literal("UTC" if settings.time_zone[0] in "+-" else settings.time_zone)
            database.execute(f"SELECT timezone({zone}, now())::VARCHAR").fetchall()
        except duckdb.Error:
            raise UserError(f"--time-zone {settings.time_zone}: give a city's zone") from None
        try:
            if settings.time_format:
                trial = times.with_times("SELECT '' AS time", settings, None, False)
                database.execute(trial).fetchall()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].rpartition(": ")[2]
            raise UserError(f"--time-format {settings.time_format}: {cause}") from None

    def add(self, name: str, owner: str, contents: Contents) -> None:
        """`owner` is the id for a file that has no column of ids."""
        for shape, chunk in contents:
            place = np.full(len(chunk), len(self.files), np.int32)
            self.hold(shape, chunk.append_column("file", pa.array(place)), owner)
            if self._pending_bytes > _PENDING_BYTES:
                self.flush()
        self.files.append(name)

    def hold(self, shape: Shape, chunk: pa.Table, owner: str) -> None:
        """Keep a chunk that has the column `file` for the next `queries`."""
        self.shapes.setdefault(shape, len(self.shapes))
        self._pending[shape].append(chunk.append_column("owner", pa.repeat(owner, len(chunk))))
        self._pending_bytes += chunk.get_total_buffer_size()

    def flush(self) -> None:
        for query in self.queries():
            self._database.execute(f"INSERT INTO loaded {query}").fetchall()

    def queries(self) -> Iterator[str]:
        """For the held chunks as rows of `loaded`. They are few, since each is slow to plan."""
        pending, self._pending, self._pending_bytes = self._pending, defaultdict(list), 0
        alike = defaultdict(list)
        for k, (shape, chunks) in enumerate(pending.items()):
            self._database.register(f"chunk{k}", pa.concat_tables(chunks).combine_chunks())
            rows = shape.query.replace(CHUNK, f"chunk{k}")
            key = (shape.layout.date_order, shape.has_zone, k // _SHAPES_PER_QUERY)
            alike[key].append(f"SELECT *, {self.shapes[shape]} AS shape FROM ({rows})")
        for (date_order, has_zone, _), parts in alike.items():
            rows = " UNION ALL ".join(parts)
            yield _parsed(times.with_times(rows, self._settings, date_order, has_zone))
        for k in range(len(pending)):
            self._database.unregister(f"chunk{k}")


def _parsed(rows: str) -> str:
    angle = f"{literal(_ANGLE)}, ['side', 'd', 'm', 's', 'letter']"
    rows = f"SELECT *, decimal_number(lon) AS x, decimal_number(lat) AS y FROM ({rows})"
    rows = f"""
        SELECT *, CASE WHEN x IS NULL THEN regexp_extract(upper(lon), {angle}) END AS lon_parts,
            CASE WHEN y IS NULL THEN regexp_extract(upper(lat), {angle}) END AS lat_parts
        FROM ({rows})
    """
    rows = f"""
        SELECT *, coalesce(x, {_degrees("lon_parts", "E", "W")}) / lon_unit AS east,
            coalesce(y, {_degrees("lat_parts", "N", "S")}) / lat_unit AS north,
            strlen(raw) > {MAX_LINE_BYTES} AS too_long,
            id IS NULL OR strlen(id) NOT BETWEEN 1 AND {MAX_ID_BYTES}
                OR contains(id, chr(0)) OR id = '000000000' AS is_bad_id
        FROM ({rows})
    """
    # An id of 0 is a real one, unless it is an MMSI. Longitude 181 is AIS's word for none.
    return f"""
        SELECT shape, file,
            CASE WHEN too_long THEN {Reason.TOO_LONG:d} WHEN verdict <> 0 THEN verdict
                WHEN is_bad_id THEN {Reason.BAD_ID:d} ELSE 0 END AS verdict,
            id, spelling, day_first_ms, month_first_ms,
            CASE WHEN is_void OR east IS NULL THEN 'nan' WHEN is_west THEN -abs(east)
                WHEN east > 180 AND east <= 360 AND east <> 181 AND abs(north) <= 90
                    THEN round(east - 360, 12) ELSE east END AS lon,
            CASE WHEN is_void OR north IS NULL THEN 'nan' WHEN is_south THEN -abs(north)
                ELSE north END AS lat,
            is_garbled(lon, east) OR is_garbled(lat, north) AS garbled,
            is_void AND east <> 0 AND abs(north) <= 90 AS voided,
            CASE WHEN error_m BETWEEN {COARSE_M} AND 1e9 THEN error_m ELSE 0 END::FLOAT AS error_m,
            clock_digits, CASE WHEN too_long THEN raw[:{_KEPT_OF_LONG_LINE}] ELSE raw END AS raw,
            CASE WHEN too_long THEN {_KEPT_OF_LONG_LINE} ELSE strlen(raw) END AS size,
            is_static AND verdict = {Reason.NOT_A_POSITION:d} AND NOT (too_long OR is_bad_id)
                AND coalesce(day_first_ms, month_first_ms) IS NOT NULL AS is_static,
            {", ".join(descriptions.COLUMNS)}
        FROM ({rows})
    """


def _degrees(parts: str, plus: str, minus: str) -> str:
    """From the parts of an angle such as 10°30'15"W."""
    d, m, s = (f"replace('0' || {parts}.{name}, ',', '.')::DOUBLE" for name in "dms")
    side = f"{parts}.side || {parts}.letter"
    sign = f"""CASE WHEN {side} IN ('', '+', '{plus}') THEN 1
        WHEN {side} IN ('-', '−', '{minus}', '-{minus}') THEN -1 END"""
    return f"""CASE WHEN {parts}.d <> '' AND {m} < 60 AND {s} < 60
        THEN ({d} + {m} / 60 + {s} / 3600) * {sign} END"""
