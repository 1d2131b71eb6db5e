"""Quantities and times as users type and read them."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

KNOT_MPS = 1852 / 3600
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Quantity:
    """A kind of quantity, with the size of each of its units in the base unit."""

    name: str
    units: dict[str, float]

    def parse(self, text: str) -> float:
        match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z/]+)\s*", text.lower())
        if not match or match[2] not in self.units:
            raise ValueError(f"give a {self.name} with its unit ({', '.join(self.units)})")
        return float(match[1]) * self.units[match[2]]

    def format(self, value: float) -> str:
        """The value in the largest unit that makes it whole, else in the first unit."""
        for unit, size in sorted(self.units.items(), key=lambda item: -item[1]):
            if value and math.isclose(value / size, round(value / size), rel_tol=1e-12):
                return f"{round(value / size)}{unit}"
        unit, size = next(iter(self.units.items()))
        return f"{value / size:.12g}{unit}"


DISTANCE = Quantity("distance", {"m": 1, "km": 1000, "nmi": 1852})
DURATION = Quantity("duration", {"s": 1000, "min": 60_000, "h": 3_600_000, "d": 86_400_000})
SPEED = Quantity("speed", {"kn": KNOT_MPS, "km/h": 1 / 3.6, "m/s": 1})


def parse_time(text: str) -> int:
    """Epoch milliseconds from epoch seconds or ISO 8601, which is UTC unless it says otherwise."""
    if re.fullmatch(r"\d{9,}(\.\d+)?", text):
        return round(float(text) * 1000)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("give a time such as 2020-12-06T13:30:00Z, or epoch seconds") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)


def datetime_of(time_ms: int) -> datetime:
    """To the second, as all outputs have it. Steps may reach past the years 1 to 9999."""
    seconds = min(max(int(time_ms) // 1000, -62_135_596_800), 253_402_300_799)
    return _EPOCH + timedelta(seconds=seconds)


def format_time(time_ms: int) -> str:
    return datetime_of(time_ms).isoformat()[:19] + "Z"
