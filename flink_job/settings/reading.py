"""How input files are read."""

import io
import re
import zoneinfo
from dataclasses import dataclass

from flink_job.errors import UserError
from flink_job.settings.forms import SWITCH, Form, choice, setting

NUMERIC_TIMES = ("s", "ms", "us", "ns", "excel")
FORMATS = ("csv", "json", "geojson", "parquet", "gpx", "nmea")
UTC_OFFSET = re.compile(r"([+-])(0\d|1[0-4]):?([0-5]\d)")


def _column(text: str) -> str:
    if not text.strip():
        raise ValueError("give a column's name, or its number counted from 1")
    return text.strip()


def _time_format(text: str) -> str:
    if text.strip().lower() in NUMERIC_TIMES:
        return text.strip().lower()
    if not re.search("%[YyGc]", text):
        raise ValueError(f"give {', '.join(NUMERIC_TIMES)} or a pattern such as '%d.%m.%Y %H:%M'")
    return text


def _time_zone(text: str) -> str:
    if UTC_OFFSET.fullmatch(text := text.strip()) or text == "UTC":
        return text
    names = {name.lower(): name for name in zoneinfo.available_timezones()}
    if text.lower() not in names:
        raise ValueError("give a zone such as Europe/Athens, or an offset such as +02:00")
    return names[text.lower()]


def _encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError:
        raise ValueError("give an encoding such as utf-8, utf-16 or cp1252") from None
    return text


_COLUMN = Form("NAME|N", _column)


@dataclass(frozen=True)
class ReadingSettings:
    TITLE = "reading reports"

    format: str | None = setting(
        None, "format", choice(*FORMATS), "format of the files; default: from their content"
    )
    id_column: str | None = setting(
        None, "id-column", _COLUMN, "column of the object's id; @file takes the file's name"
    )
    time_column: str | None = setting(
        None, "time-column", _COLUMN, "column of the time; DATE+CLOCK joins two"
    )
    lon_column: str | None = setting(None, "lon-column", _COLUMN, "column of the longitude")
    lat_column: str | None = setting(None, "lat-column", _COLUMN, "column of the latitude")
    mmsi: bool = setting(False, "mmsi", SWITCH, "know buoys and aircraft by an id of any column")
    time_format: str | None = setting(
        None,
        "time-format",
        Form("FORMAT", _time_format),
        "s, ms, us or ns since 1970, excel, or a pattern such as '%d.%m.%Y %H:%M'",
    )
    date_order: str | None = setting(
        None, "date-order", choice("dmy", "mdy"), "whether 01/02/2024 has the day or month first"
    )
    time_zone: str = setting(
        "UTC", "time-zone", Form("ZONE", _time_zone), "zone of the times that carry no offset"
    )
    encoding: str = setting("utf-8", "encoding", Form("NAME", _encoding), "encoding of text files")

    def check(self) -> None:
        if self.time_format and self.date_order:
            raise UserError("--time-format already fixes the order of a date; drop --date-order")
