"""SQL that reads a time, however it is spelled.

DuckDB's own detection leaves `13.03.2021 16:05`, `2 Mar 2021 16:05`, `20210302160500` and
aisstream's times unread, and does not say when a date could be read in two ways.
"""

import functools
from enum import IntEnum

import duckdb

from flink_job.reading.shapes import literal
from flink_job.settings import Settings
from flink_job.settings.reading import NUMERIC_TIMES, UTC_OFFSET
from flink_job.tracks.reports import DAY_MS

_FIRST_MS, _LAST_MS = -62_135_596_800_000, 253_402_300_799_999  # of the years 1 to 9999
_MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6, "excel": 864e5}
_EXCEL_1970 = 25_569
_GPS_ERA_MS = 315_532_800_000  # 1980: a smaller number counts something else


class Spelling(IntEnum):
    S = 1
    MS = 2
    US = 3
    NS = 4
    EXCEL = 5
    WITH_OFFSET = 6
    LOCAL = 7
    DATE_ONLY = 8
    # These give no time.
    SMALL_NUMBER = 9
    CLOCKS_CHANGED = 10
    UNKNOWN_ZONE = 11


_ISO = r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?Z?"
_COMPACT = r"((?:19|20)\d\d)([01]\d)([0-3]\d)[T _]?([0-2]\d)([0-5]\d)([0-5]\d)?"
_DAY = r"((?:19|20)\d\d)([01]\d)([0-3]\d)"
_ROUNDED = r"\d(\.\d{1,5})?E\+1\d"  # all that a spreadsheet leaves of epoch milliseconds
_PARTS = ("a", "b", "c", "hour", "minute", "second", "half", "utc", "sign", "hours", "minutes")
_WRITTEN = (
    r"^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?"
    r"(\d{4}|\d\d?|[A-Z]{3,9})[-/. ]+(\d\d?|[A-Z]{3,9})[-/., ]+(\d{4}|\d\d?)"
    r"(?:[T ,_]+([01]?\d|2[0-4]):([0-5]\d)(?::((?:[0-5]\d|60)(?:[.,]\d+)?))? ?([AP]M)?"
    r" ?(Z|UTC|GMT)? ?(?:([+-])([01]?\d):?([0-5]\d)?(?: [A-Z]{3,5})?)?)?$"
)
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"

MACROS = rf"""
    CREATE MACRO clock_digits(time) AS CASE WHEN regexp_full_match(time, '\d{{1,6}}(\.\d+)?')
        THEN strlen(split_part(time, '.', 1)) END;
    CREATE MACRO plain_date(date) AS regexp_replace(
        regexp_replace(date, '^{_DAY}$', '\1-\2-\3'), '[T ]00:00(:00(\.0+)?)?$', '');
    CREATE MACRO dated(date, time) AS CASE WHEN regexp_matches(time, '^\d\d?:\d\d')
            THEN plain_date(date) || ' ' || time
        WHEN date IS NOT NULL AND clock_digits(time) > 0 THEN plain_date(date) || ' ' ||
            regexp_replace('00000' || time, '^\d*(\d\d)(\d\d)(\d\d(\.\d+)?)$', '\1:\2:\3')
        ELSE time END;
    -- Hours and minutes, or a number: of hours up to 14, of minutes up to 840, else of seconds.
    CREATE MACRO offset_ms(text) AS CASE WHEN text IN ('', 'Z') THEN 0
        WHEN regexp_full_match(text, '[+-]?\d\d?:[0-5]\d(:00)?|[+-](0\d|1[0-4])(00|30|45)')
            THEN (1 - 2 * prefix(text, '-')::INT) * 60000 * (
                60 * regexp_extract(text, '(\d\d?):?(\d\d)', 1)::INT
                + regexp_extract(text, '(\d\d?):?(\d\d)', 2)::INT)
        WHEN abs(TRY_CAST(text AS DOUBLE)) <= 14 THEN (text::DOUBLE * 3600000)::INT
        WHEN abs(TRY_CAST(text AS DOUBLE)) <= 840 THEN (text::DOUBLE * 60000)::INT
        WHEN abs(TRY_CAST(text AS DOUBLE)) <= 50400 THEN (text::DOUBLE * 1000)::INT END;
    CREATE MACRO midnight_ms(year, month, day) AS
        epoch_ms(TRY_CAST(year || '-' || month || '-' || day AS DATE));
    CREATE MACRO month_named(name) AS list_position({_MONTHS.split()}, name[:3])::VARCHAR;
    CREATE MACRO whole_ms(ms) AS TRY_CAST(floor(ms + 0.0005) AS BIGINT);
"""


def with_times(rows: str, settings: Settings, date_order: str | None, has_zone: bool) -> str:
    """Adds `spelling`, and the column `time` read as `day_first_ms` and `month_first_ms`.

    The two differ only for a date such as 01/02/2024 when no order is given. With `has_zone`, the
    column `zone` beats the settings.
    """
    form = settings.time_format
    if form in NUMERIC_TIMES:
        origin = _EXCEL_1970 if form == "excel" else 0
        ms = f"(decimal_number(time) - {origin}) * {_MS_PER_UNIT[form]:e}"
        rows = _one_reading(rows, f"whole_ms({ms}{' + 0.5' * bool(origin)})", form.upper())
    elif form:
        spelling = "WITH_OFFSET" if "%z" in form.lower() else "LOCAL"
        rows = _one_reading(rows, f"epoch_ms(try_strptime(time, {literal(form)}))", spelling)
    else:
        rows = _any_spelling(rows, settings.date_order or date_order)
    if settings.time_zone == "UTC" and not has_zone:
        day_first, month_first = (_in_range(name, 0) for name in ("dmy", "mdy"))
        return (
            f"SELECT *, {day_first} AS day_first_ms, {month_first} AS month_first_ms FROM ({rows})"
        )
    is_unknown = "false"
    if has_zone:
        offset = "regexp_replace(replace(upper(zone), '−', '-'), '^(UTC|GMT)| ', '', 'g')"
        rows = f"""
            SELECT *, offset_ms(offset_text) AS zone_ms,
                CASE WHEN list_contains({_zone_names()}, zone) THEN zone END AS zone_name
            FROM (SELECT *, {offset} AS offset_text FROM ({rows}))
        """
        if settings.time_zone == "UTC":
            is_unknown = "zone IS NOT NULL AND zone_ms IS NULL AND zone_name IS NULL"
    is_local = f"spelling IN ({Spelling.EXCEL:d}, {Spelling.LOCAL:d}, {Spelling.DATE_ONLY:d})"

    def in_utc(ms: str) -> str:
        local = _from_flag(ms, settings.time_zone)
        if has_zone:
            local = f"""CASE WHEN {is_unknown} THEN NULL
                WHEN zone_ms IS NOT NULL THEN {ms} - zone_ms
                WHEN zone_name IS NOT NULL THEN {_from_zone(ms, "zone_name")} ELSE {local} END"""
        return _in_range(ms, DAY_MS, f"CASE WHEN {is_local} THEN {local} ELSE {ms} END")

    return f"""
        SELECT * REPLACE (CASE WHEN coalesce(day_first_ms, month_first_ms) IS NOT NULL
                OR {_in_range("coalesce(dmy, mdy)", DAY_MS)} IS NULL THEN spelling
            WHEN {is_unknown} THEN {Spelling.UNKNOWN_ZONE:d}
            ELSE {Spelling.CLOCKS_CHANGED:d} END AS spelling)
        FROM (
            SELECT *, {in_utc("dmy")} AS day_first_ms, {in_utc("mdy")} AS month_first_ms
            FROM ({rows}))
    """


def _one_reading(rows: str, ms: str, spelling: str) -> str:
    return f"SELECT *, {ms} AS dmy, dmy AS mdy, {Spelling[spelling]:d} AS spelling FROM ({rows})"


def _any_spelling(rows: str, order: str | None) -> str:
    """Numbers and plain ISO 8601 take a short cut; only the rest is taken apart."""
    rows = f"""
        SELECT *, CASE WHEN NOT contains(time, ':')
                AND NOT regexp_full_match(time, '{_COMPACT}|{_DAY}|{_ROUNDED}')
                THEN decimal_number(time) END AS number,
            CASE WHEN contains(time, ':') AND regexp_full_match(time, '{_ISO}')
                THEN epoch_us(TRY_CAST(time AS TIMESTAMP)) END AS iso_us
        FROM ({rows})
    """
    spread = rf"regexp_replace(upper(time), '^{_COMPACT}', '\1-\2-\3 \4:\5:\6')"
    whole = rf"CASE WHEN contains(time, ':') THEN upper(time) ELSE rtrim({spread}, ':') END"
    rows = f"""
        SELECT *, CASE WHEN number IS NULL AND iso_us IS NULL THEN regexp_extract(
            regexp_replace({whole}, '^{_DAY}($| )', '\\1-\\2-\\3\\4'),
            '{_WRITTEN}', {list(_PARTS)}) END AS p
        FROM ({rows})
    """
    # 01/02/03 could also begin with the year, so a short year needs the order to be given.
    short = "CASE WHEN p.c < '69' THEN '20' ELSE '19' END || p.c" if order else "NULL"
    rows = f"""
        SELECT *, CASE strlen(p.c) WHEN 4 THEN p.c WHEN 2 THEN {short} END AS year,
            CASE WHEN p.hour = '' THEN 0 WHEN p.hour <> '' THEN
                (CASE p.half WHEN '' THEN p.hour::INT WHEN 'AM' THEN p.hour::INT % 12
                    ELSE p.hour::INT % 12 + 12 END * 60 + p.minute::INT
                - CASE p.sign WHEN '' THEN 0 WHEN '+' THEN 1 ELSE -1 END
                    * (('0' || p.hours)::INT * 60 + ('0' || p.minutes)::INT)) * 60000
                + whole_ms(replace('0' || p.second, ',', '.')::DOUBLE * 1000) END AS clock_ms,
            CASE WHEN number < {_GPS_ERA_MS // 1000} OR number BETWEEN 1e11 AND {_GPS_ERA_MS}
                    THEN {Spelling.SMALL_NUMBER:d}
                WHEN abs(number) < 1e11 THEN {Spelling.S:d}
                WHEN abs(number) < 1e14 THEN {Spelling.MS:d}
                WHEN abs(number) < 1e17 THEN {Spelling.US:d}
                WHEN number IS NOT NULL THEN {Spelling.NS:d}
                WHEN suffix(time, 'Z') OR p.utc <> '' OR p.sign <> '' THEN {Spelling.WITH_OFFSET:d}
                WHEN p.hour = '' THEN {Spelling.DATE_ONLY:d}
                ELSE {Spelling.LOCAL:d} END AS spelling
        FROM ({rows})
    """
    units = ", ".join(f"{ms:e}" for ms in _MS_PER_UNIT.values())
    rows = f"""
        SELECT *, CASE WHEN number IS NOT NULL THEN whole_ms(number * [{units}][spelling])
            WHEN iso_us IS NOT NULL THEN whole_ms(iso_us / 1000)
            WHEN p.a >= 'A' THEN midnight_ms(year, month_named(p.a), p.b) + clock_ms
            WHEN strlen(p.a) = 4
                THEN midnight_ms(p.a, coalesce(month_named(p.b), p.b), p.c) + clock_ms
            WHEN p.b >= 'A' THEN midnight_ms(year, month_named(p.b), p.a) + clock_ms END AS plain_ms
        FROM ({rows})
    """
    readings = {
        name: f"""coalesce(plain_ms, CASE WHEN strlen(p.a) <= 2 AND p.b < 'A'
            THEN midnight_ms(year, {month_and_day}) + clock_ms END)"""
        for name, month_and_day in (("dmy", "p.b, p.a"), ("mdy", "p.a, p.b"))
    }
    if order:
        return f"SELECT *, {readings[order]} AS dmy, dmy AS mdy FROM ({rows})"
    return f"SELECT *, {readings['dmy']} AS dmy, {readings['mdy']} AS mdy FROM ({rows})"


def _in_range(ms: str, margin_ms: int, value: str = "") -> str:
    bounds = f"{_FIRST_MS + margin_ms} AND {_LAST_MS - margin_ms}"
    return f"CASE WHEN {ms} BETWEEN {bounds} THEN {value or ms} END"


def _from_flag(ms: str, zone: str) -> str:
    if offset := UTC_OFFSET.fullmatch(zone):
        return f"{ms} - ({offset[1]}{(int(offset[2]) * 60 + int(offset[3])) * 60_000})"
    return ms if zone == "UTC" else _from_zone(ms, literal(zone))


def _from_zone(ms: str, zone: str) -> str:
    """Around a change of the clocks, a time may have two meanings or none.

    It is read with the offsets of the days before and after, and kept if just one instant fits.
    """

    def offset_at(instant: str) -> str:
        return f"(epoch_ms(timezone({zone}, make_timestamptz(({instant}) * 1000))) - ({instant}))"

    early, late = (f"{ms} - {offset_at(f'{ms} {sign} {DAY_MS}')}" for sign in "-+")
    fits = [f"({instant} + {offset_at(instant)} = {ms})" for instant in (early, late)]
    return f"""CASE WHEN {early} = {late} THEN {early} WHEN {fits[0]} = {fits[1]} THEN NULL
        WHEN {fits[0]} THEN {early} ELSE {late} END"""


@functools.cache
def _zone_names() -> str:
    """As an SQL list. An abbreviation is none: it may mean several zones, or half the year."""
    with duckdb.connect() as database:
        found = database.execute("SELECT name FROM pg_timezone_names() WHERE name LIKE '%/%'")
        return f"string_split({literal(' '.join(name for (name,) in found.fetchall()))}, ' ')"
