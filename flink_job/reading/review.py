"""Judge the loaded rows as a whole: settle the order of dates, and refuse what was misread."""

from collections import Counter

import duckdb

from flink_job.errors import UserError
from flink_job.reading.outcome import FEWEST_ROWS
from flink_job.reading.shapes import Shape
from flink_job.reading.text import MAX_LINE_BYTES
from flink_job.reading.times import Spelling
from flink_job.settings import Settings
from flink_job.tracks.reports import MAX_ID_BYTES, Reason

_HAS_TIME = "verdict = 0 AND coalesce(day_first_ms, month_first_ms) IS NOT NULL"
_FINITE = "NOT isnan(lon) AND NOT isnan(lat)"
_NO_TIME = "verdict = 0 AND day_first_ms IS NULL AND month_first_ms IS NULL"
_IS_MISSING = "(lon = 181 OR lat = 91 OR lon = lat)"  # as AIS says it, or twice a number like 999
_ROWS_THAT = {
    "count": f"verdict <> {Reason.NOT_A_POSITION:d}",
    "timed": _HAS_TIME,
    "day_first": "verdict = 0 AND day_first_ms IS NOT NULL AND month_first_ms IS NULL",
    "month_first": "verdict = 0 AND day_first_ms IS NULL AND month_first_ms IS NOT NULL",
    "two_ways": "verdict = 0 AND day_first_ms <> month_first_ms",
    "in_1970": f"{_HAS_TIME} AND day_first_ms BETWEEN -864e5 AND 365 * 864e5",
    "digits": "verdict = 0 AND clock_digits > 0",
    "few_digits": "verdict = 0 AND clock_digits <= 4",
    "odd_digits": f"{_NO_TIME} AND clock_digits > 0 AND spelling < {Spelling.SMALL_NUMBER:d}",
    "voided": "verdict = 0 AND voided",
    "date_only": f"{_HAS_TIME} AND spelling = {Spelling.DATE_ONLY:d}",
    "placed": f"verdict = 0 AND {_FINITE} AND (lon <> 0 OR lat <> 0)",
    "swapped": "verdict = 0 AND abs(lon) <= 90 AND abs(lat) > 90 AND abs(lat) <= 180 AND lat <> 91",
    "upright": "verdict = 0 AND abs(lat) <= 90 AND abs(lon) > 90 AND abs(lon) <= 180",
    "unreadable": f"verdict = {Reason.UNREADABLE:d}",
    "too_long": f"verdict = {Reason.TOO_LONG:d}",
    "bad_id": f"verdict = {Reason.BAD_ID:d}",
    "bad_time": f"{_NO_TIME} AND spelling < {Spelling.SMALL_NUMBER:d}",
    "small_number": f"{_NO_TIME} AND spelling = {Spelling.SMALL_NUMBER:d}",
    "clocks_changed": f"{_NO_TIME} AND spelling = {Spelling.CLOCKS_CHANGED:d}",
    "unknown_zone": f"{_NO_TIME} AND spelling = {Spelling.UNKNOWN_ZONE:d}",
    "garbled": f"{_HAS_TIME} AND garbled",
    "impossible": f"{_HAS_TIME} AND {_FINITE} AND (abs(lon) > 180 OR abs(lat) > 90)"
    f" AND NOT {_IS_MISSING}",
}
_FAULTS = {
    "unreadable": "have the wrong number of fields, broken JSON or a wrong checksum",
    "too_long": f"are longer than {MAX_LINE_BYTES:,} bytes",
    "bad_id": f"have no id, MMSI 0 or an id of over {MAX_ID_BYTES} bytes (see --id-column)",
    "bad_time": "have no time that can be read (see --time-column, --time-format, --date-order)",
    "small_number": "have a number that would be a time before 1980 (name the right column with"
    " --time-column, or add --time-format excel for a spreadsheet's days, or --time-format s)",
    "clocks_changed": "have a local time that came twice or never, as the clocks changed for"
    " daylight saving (give times with their offset, or the offset itself as --time-zone)",
    "unknown_zone": "have a time that is said to be local, or in a zone known only by its"
    " abbreviation (add --time-zone, such as Europe/Berlin or +00:00)",
    "garbled": "have a coordinate that is not a number of degrees"
    " or a point (see --lon-column, --lat-column)",
    "impossible": "lie beyond longitude 180 or latitude 90 "
    "(coordinates must be in degrees, as in EPSG:4326)",
}
_UNITS = {
    Spelling.S: "epoch seconds",
    Spelling.MS: "epoch milliseconds",
    Spelling.US: "epoch microseconds",
    Spelling.NS: "epoch nanoseconds",
    Spelling.WITH_OFFSET: "times with an offset",
}


class Review:
    def __init__(
        self, database: duckdb.DuckDBPyConnection, files: list[str], settings: Settings
    ) -> None:
        self._database, self._files, self._settings = database, files, settings
        counts = ", ".join(f"count(*) FILTER ({test})" for test in _ROWS_THAT.values())
        self._counts: dict[int, Counter[str]] = {}
        self._spellings: dict[int, list[int]] = {}
        for shape, spelling, *row in database.execute(
            f"SELECT shape, spelling, {counts} FROM loaded GROUP BY ALL ORDER BY ALL"
        ).fetchall():
            tally = dict(zip(_ROWS_THAT, row, strict=True))
            self._counts.setdefault(shape, Counter()).update(tally)
            if tally["timed"]:
                self._spellings.setdefault(shape, []).append(spelling)

    def check(self, is_whole: bool) -> None:
        """Raise a `UserError` for an input that is ambiguous or mostly of no use.

        A stream may also carry other things, so its opening need only hold some report.
        """
        for shape, counts in self._counts.items():
            self._check_times(shape, counts)
            self._check_axes(shape, counts)
        total = sum(self._counts.values(), Counter[str]())
        faulty, count = sum(total[fault] for fault in _FAULTS), total["count"]
        misread = faulty - sum(total[fault] for fault in ("unreadable", "too_long", "bad_id"))
        is_useless = 2 * faulty > count if is_whole else 10 * faulty > 9 * count and misread
        if is_useless or (faulty and faulty == count) or 3 * total["clocks_changed"] > count:
            worst = max(_FAULTS, key=lambda fault: total[fault])
            raise UserError(
                f"{faulty:,} of {count:,} rows cannot be used: {total[worst]:,}"
                f" {_FAULTS[worst]}, such as {self._example(worst)}"
            )
        if is_whole and total["voided"] and not total["placed"]:
            raise UserError(
                f"every position is marked as invalid, such as {self._example('voided')};"
                " if the column that says so means something else, rename it"
            )

    def month_first_shapes(self) -> list[int]:
        return [shape for shape, counts in self._counts.items() if counts["month_first"]]

    def note(self, shape: Shape, number: int) -> str:
        """How the files of this shape were read."""
        counts, settings = self._counts.get(number, Counter()), self._settings
        local = f"times in {settings.time_zone}"
        ways = [_UNITS.get(Spelling(each), local) for each in self._spellings.get(number, [])]
        order = settings.date_order or shape.layout.date_order
        if counts["day_first"] or order == "dmy":
            ways.append("day first")
        elif counts["month_first"] or order == "mdy":
            ways.append("month first")
        return shape.description + (f" ({', '.join(dict.fromkeys(ways))})" if ways else "")

    def _check_times(self, shape: int, counts: Counter[str]) -> None:
        choose = "add --date-order dmy or --date-order mdy"
        if counts["day_first"] and counts["month_first"]:
            raise UserError(
                f"the day comes first in {self._example('day_first', shape)} and the month in"
                f" {self._example('month_first', shape)}; {choose}, and the others are rejected"
            )
        if counts["two_ways"] and not (counts["day_first"] or counts["month_first"]):
            raise UserError(
                f"the date could have the day or the month first in"
                f" {self._example('two_ways', shape)}; {choose}"
            )
        if self._settings.time_format:
            return
        digits = counts["digits"]
        if digits and (counts["few_digits"] == digits or 10 * counts["odd_digits"] > digits):
            raise UserError(
                f"the time of day may not be HHMMSS in {self._example('digits', shape)};"
                " add a flag such as --time-format '%Y%m%d %H%M', or name another --time-column"
            )
        if not counts["timed"]:
            return
        if 2 * counts["in_1970"] > counts["timed"] >= FEWEST_ROWS:
            raise UserError(
                f"the times lie in 1970, as in {self._example('in_1970', shape)}; name the right"
                " column with --time-column or, if they are meant, give their --time-format"
            )
        if counts["date_only"] == counts["timed"]:
            raise UserError(
                f"the dates have no time of day, as in {self._example('date_only', shape)};"
                " add --time-column DATE+CLOCK, or --time-format if whole days are meant"
            )

    def _check_axes(self, shape: int, counts: Counter[str]) -> None:
        """Only a longitude beyond 90 gives a swap away, and a wide area may have few of them."""
        swapped, placed = counts["swapped"], counts["placed"]
        if 2 * swapped <= placed:
            if 10 * swapped <= placed or swapped <= 10 * counts["upright"]:
                return
            query = f"SELECT count(DISTINCT id) FROM loaded WHERE {_where('swapped', shape)}"
            if self._database.execute(query).fetchall()[0][0] < 10:  # a few broken receivers
                return
        raise UserError(
            f"longitude and latitude look swapped: {swapped:,} of {placed:,} rows have a latitude"
            f" beyond 90, such as {self._example('swapped', shape)}; name the right columns with"
            " --lon-column and --lat-column"
        )

    def _example(self, rows: str, shape: int | None = None) -> str:
        [(file, raw)] = self._database.execute(
            f"SELECT file, raw FROM loaded WHERE {_where(rows, shape)} ORDER BY ALL LIMIT 1"
        ).fetchall()
        return f"{raw[:160]!r} of {self._files[file]}"


def _where(rows: str, shape: int | None) -> str:
    return _ROWS_THAT[rows] + ("" if shape is None else f" AND shape = {shape}")
