"""What each kind of input is turned into: chunks of rows, and SQL that picks a report from one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from flink_job.reading import descriptions, qualifiers
from flink_job.reading.layouts import FILE_NAME, ROLES, Layout
from flink_job.reading.sources import printable
from flink_job.settings import Settings
from flink_job.settings.reading import NUMERIC_TIMES
from flink_job.tracks.reports import Reason

Value = Callable[[str], str]  # from a column's name to the SQL for its text


@dataclass(frozen=True)
class Shape:
    """Rows of one shape are loaded together, however many files they come from.

    `query` selects from `CHUNK`, a table that has the columns `file` and `owner` added. It yields
    `file`, `raw`, `verdict` (a `Reason`, or 0), the texts `id`, `time`, `lon` and `lat`, and what
    the row says of them and of its object. `is_static` marks a message that only describes that.
    """

    description: str  # empty if its rows lack a part of a report
    query: str
    layout: Layout
    has_zone: bool


Contents = Iterator[tuple[Shape, pa.Table]]
_NOTHING = "NULL::VARCHAR"
CHUNK = "\0chunk"  # no literal holds this


def literal(text: str) -> str:
    return "('" + printable(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def unless(readable: str) -> str:
    """The verdict on a row's form."""
    return f"CASE WHEN {readable} THEN 0 ELSE {Reason.UNREADABLE:d} END"


def shape_of(
    kind: str, layout: Layout, rows: str, value: Value, settings: Settings, verdict: str = "0"
) -> Shape:
    """`value` and `verdict` are in terms of the query `rows`."""

    def first(*columns: str) -> str:
        texts = ["owner" if name == FILE_NAME else f"tidy({value(name)})" for name in columns]
        return f"coalesce({', '.join(texts)})" if texts else _NOTHING

    def says(qualifier: str, pattern: str) -> str:
        names = layout.qualifying(qualifier)
        tests = (f"regexp_full_match(lower({first(name)}), '{pattern}') IS TRUE" for name in names)
        return f"({' OR '.join(tests) or 'false'})"

    named, static = first(*layout.id), ["false"]
    others = [says("geometry_type", "(multi|line|polygon|geometrycollection).*")]
    errors = [
        f"decimal_number({first(name)}) * {qualifiers.metres_per_unit(name)}"
        for name in layout.qualifying("accuracy")
    ]
    if layout.kind:
        listed = f"regexp_full_match(lower({first(*layout.kind)}), {literal(layout.kinds)})"
        others.append(listed if layout.kinds_are_dropped else f"NOT {listed}")
        static += [] if layout.kinds_are_dropped else others[-1:]
        errors.append(_long_range(f"{first(*layout.kind)} = 'LongRangeAisBroadcastMessage'"))
    if layout.has_mmsi:
        named = f"mmsi({named})"
        is_aid = f"regexp_full_match({first(*layout.id)}, '{qualifiers.AID_TO_NAVIGATION}')"
        others.append(says("message_type", qualifiers.OTHER_MESSAGES))
        static.append(others[-1])
        if layout.kinds_are_dropped or not layout.kind:  # a stated type beats the MMSI
            others.append(f"{is_aid} AND NOT {says('message_type', r'\d+(\.0)?')}")
        errors.append(_long_range(says("message_type", r"27(\.0)?")))
    elif layout.has_icao:
        named = f"lower({named})"
    lon, lat = first(*layout.lon), first(*layout.lat)
    if layout.has_points:
        lon, lat = (f"point_coordinates({lon})[{k}]" for k in (1, 2))
    east, north = (
        qualifiers.axis_of(each[0]) if each else qualifiers.Axis()
        for each in (layout.lon, layout.lat)
    )
    stated = next(filter(None, map(qualifiers.zone_of, (*layout.time[:1], *layout.date))), None)
    zone = _zone(stated, first(*layout.qualifying("zone")[:1]), settings)
    date, time = first(*layout.date), first(*layout.time)
    digits = (
        f"CASE WHEN {date} IS NOT NULL THEN clock_digits({time}) END" if layout.date else "NULL"
    )
    is_bare_type = layout.has_mmsi and "type" in layout.qualifying("kind")
    texts = descriptions.stated_sql(
        lambda what: [*map(first, layout.qualifying(what))], is_bare_type
    )
    is_static = f"({' OR '.join(static)}) AND coalesce({', '.join(texts.values())}) IS NOT NULL"
    if layout.has_mmsi or settings.mmsi:
        texts = descriptions.with_devices(texts, first(*layout.id))
    attributes = map("{} AS {}".format, texts.values(), descriptions.COLUMNS)
    query = f"""
        SELECT file, raw, {named} AS id, {_time(layout, date, time, settings)} AS time,
            {zone} AS zone, ({digits})::UTINYINT AS clock_digits, {lon} AS lon, {lat} AS lat,
            {east.per_degree!r}::DOUBLE AS lon_unit, {north.per_degree!r}::DOUBLE AS lat_unit,
            {east.is_negative} OR {says("east_west", "w|west")} AS is_west,
            {north.is_negative} OR {says("north_south", "s|south")} AS is_south,
            {says("valid", qualifiers.INVALID)} OR {says("status", qualifiers.NO_FIX)}
                OR {says("outlier", qualifiers.TRUE)} AS is_void,
            greatest({", ".join(["0", *errors])})::DOUBLE AS error_m,
            {", ".join(attributes)}, ({is_static}) IS TRUE AS is_static,
            CASE WHEN {verdict} <> 0 THEN {verdict}
                WHEN {" OR ".join(others)} THEN {Reason.NOT_A_POSITION:d} ELSE 0 END AS verdict
        FROM ({rows})
    """
    is_whole = all(getattr(layout, role) for role in ROLES)
    description = printable(layout.describe(kind)) if is_whole else ""
    return Shape(description, query, layout, zone != _NOTHING)


def _long_range(test: str) -> str:
    return f"CASE WHEN {test} THEN {qualifiers.LONG_RANGE_ERROR_M} END"


def _zone(stated: str | None, column: str, settings: Settings) -> str:
    """The name of the time's column beats a column of zones, which may only say where it was."""
    if stated and stated.upper() in ("UTC", "GMT") and settings.time_zone == "UTC":
        return _NOTHING
    is_vague = stated and stated.isalpha() and stated.upper() not in ("UTC", "GMT")
    if stated and is_vague and column != _NOTHING:
        return f"coalesce({column}, {literal(stated)})"
    return literal(stated) if stated else column


def _time(layout: Layout, date: str, time: str, settings: Settings) -> str:
    form = settings.time_format
    if form in NUMERIC_TIMES or not layout.time:
        return time
    if not form and (count := qualifiers.count_of(layout.time[0])):
        unit_ms, origin = count
        since = f"to_milliseconds(round(decimal_number({time}) * {unit_ms}))"
        return f"coalesce(try(TIMESTAMP '{origin}' + {since})::VARCHAR, {time})"
    if not layout.date:
        return time
    if not form:
        return f"dated({date}, {time})"
    # Saved as a number, a clock has lost its leading zeros.
    width = 6 if form.endswith("%H%M%S") else 4 if form.endswith("%H%M") else 0
    clock = (
        f"CASE WHEN clock_digits({time}) < {width} THEN lpad({time}, {width}, '0') ELSE {time} END"
    )
    is_clock = rf"regexp_matches({time}, '^\d\d?:\d\d') OR clock_digits({time}) > 0"
    is_clock = "true" if settings.time_column else is_clock
    return f"CASE WHEN {is_clock} THEN {date} || ' ' || {clock} ELSE {time} END"
