"""What an input says of its own values, in a column's name or in a column beside it."""

import math
import re
from datetime import datetime
from typing import NamedTuple

COARSE_M = 50  # a smaller error is the noise that every receiver has
LONG_RANGE_ERROR_M = 262  # AIS type 27 has tenths of a minute: this is the diagonal of a cell

_SIDE = "(dir|direction|hem|hemi|hemisphere|ref|indicator)"
# By the name without its letter case, punctuation, and unit in brackets.
COLUMNS = {
    "north_south": rf"(ns|nors|northsouth){_SIDE}?|(gps)?lat(itude)?(ns|{_SIDE})|hemisphere",
    "east_west": rf"(ew|we|eorw|eastwest){_SIDE}?|(gps)?(lon|long|lng|longitude)(ew|{_SIDE})",
    "zone": r"tz(name|id)?|timezone|(utc|gmt|tz|timezone)offset(h|hours|min|minutes|s|seconds)?",
    "valid": r"(is|gps|fix|position|location)?valid(ity|fix)?"
    r"|(gps|has)?fix(type|quality)?|gpsquality",
    "status": "(gps|fix|gpsfix)status",
    "outlier": r"(is|(manually|algorithm|import)marked)?outlier",
    "accuracy": r"(eobs)?(gps|position|location|horizontal)?accuracy(estimate)?(m|meters|metres)?"
    r"|(position|location|horizontal)error(numerical|m)?",
    "message_type": r"(ais)?(msg|message)type",
}
NO_FIX = "v|void|invalid|none|no[ _-]?fix"  # as a status, 0 means a good fix to some receivers
INVALID = rf"false|f|no|n|0(\.0)?|{NO_FIX}"
TRUE = r"true|t|yes|y|1(\.0)?"
# AIS messages that are no vessel's position, and the MMSIs of aids to navigation.
OTHER_MESSAGES = r"([4-9]|1[0-7]|2[0-6])(\.0)?"
AID_TO_NAVIGATION = r"99[2-7]\d{6}"

_PER_DEGREE = {
    "rad|radians?": math.pi / 180,
    "e7": 1e7,
    "e6|udeg|microdeg(ree)?s?": 1e6,
    "e5": 1e5,
    "mas": 3.6e6,
    "semicircles?": 2**31 / 180,
}
UNITS = "|".join(_PER_DEGREE)
DEGREES = "deg|degs|degrees?|decimal|dd|wgs84|positive"
_ABBREVIATIONS = "(?:[acemnp]|a[cekw]|nz)[sd]t|[cemw]es?t|[bhijk]st|msk|sgt|hkt|brt|lt"
_METRES = {"km": 1000.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_MS = {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000}


class Axis(NamedTuple):
    per_degree: float = 1.0
    is_negative: bool = False


def axis_of(name: str) -> Axis:
    """From a name such as `latitudeE7`, `lon (rad)` or `Longitude (°W)`."""
    rest = re.sub(r"^.*?(longitude|latitude|long|lon|lng|lat|\(|\[)", "", name.lower(), count=1)
    words = re.findall(r"[a-z]+\d*", rest.replace("e-", "e"))
    words = [word for word in words if not re.fullmatch(DEGREES, word)]
    units = [size for unit, size in _PER_DEGREE.items() for w in words if re.fullmatch(unit, w)]
    is_negative = rest != name.lower() and words in (["w"], ["west"], ["s"], ["south"])
    return Axis(units[0] if units else 1.0, is_negative)


def metres_per_unit(name: str) -> float:
    return _METRES.get(re.findall("[a-z]+", name.lower())[-1], 1.0)


def zone_of(name: str) -> str | None:
    """From a name such as `time_utc`, `Time (UTC+2)`, `time [Europe/Oslo]` or `Time (local)`."""
    patterns = (
        r"(?i)(?:utc|gmt|\(|\[) ?([+\-\u2212] ?\d\d?(?::?\d\d|\.\d+)?)",
        r"(?i)(^utc|^gmt|(?:utc|gmt)(?![a-z]))",
        r"\b((?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[\w/-]+)",
        rf"(?i)[(\[ _]({_ABBREVIATIONS})(?:\b|_)",
        r"(?i)(local)",
    )
    return next((found[1] for each in patterns if (found := re.search(each, name))), None)


def count_of(name: str) -> tuple[int, datetime] | None:
    """The unit in milliseconds and the origin, from a name such as `seconds since 2000-01-01`."""
    found = re.search(
        rf"({'|'.join(_MS)})s?[ _]since[ _](\d{{4}}-\d\d-\d\d(?:[t ]\d\d:\d\d(?::\d\d)?)?)",
        name.lower(),
    )
    try:
        return (_MS[found[1]], datetime.fromisoformat(found[2])) if found else None
    except ValueError:
        return None
