"""One table of inputs that every interface must read alike.

Each case is a convoy of three at 10 kn for ten minutes, spelled or spoilt in its own way. It has
a latitude and ids of its own, so that all can share one job.
"""

import json
import math
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import shapely

from tests.scenes import T0, at, minute

# Berlin is two hours ahead at T0. The lateness covers the sources of one job starting apart.
FLAGS = {"time-zone": "Europe/Berlin", "horizon": "0min", "lateness": "20min"}
WHOLE = [(0, 10)]


class Fix(NamedTuple):
    id: str
    boat: int
    second: int
    lon: float
    lat: float

    def time(self, pattern="%Y-%m-%dT%H:%M:%SZ", **shift):
        moment = datetime.fromtimestamp(T0 + self.second, UTC) + timedelta(**shift)
        return moment.strftime(pattern)

    def local(self, hours):
        return self.time("%Y-%m-%d %H:%M:%S", hours=hours)

    def record(self, without="", **fields):
        plain = {"id": self.id, "time": self.time(), "lon": self.lon, "lat": self.lat}
        return {key: value for key, value in plain.items() if key not in without.split()} | fields

    def moved(self, north_m=0, east_m=0, after_s=0):
        lon, lat = at(east_m, north_m, self.lon, self.lat)
        return self._replace(lon=lon, lat=lat, second=self.second + after_s)

    def ais(self, **fields):
        return self.record("id", mmsi=int(self.id)) | fields


class Case(NamedTuple):
    spell: Callable  # from a fix to its record, or to several
    rejects: dict | None = None
    clusters: list = WHOLE
    refusal: str = ""
    lon: float = -45.0
    every_s: int = 30
    speed_mps: float = 5


def dms(degrees, letter):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return f"{minutes // 60:.0f}°{minutes % 60:02.0f}'{seconds:06.3f}\"{letter}"


def polled(period_s, speed_mps=5):
    """The position is that of the last fix."""
    return lambda f: f.record(
        lon=at(speed_mps * (f.second - f.second % period_s), 0, -45.0, f.lat)[0]
    )


def during(f, start_s, end_s):
    return f.boat == 2 and start_s <= f.second < end_s


def with_extra(extra, plain=Fix.record):
    return lambda f: [plain(f), *([extra(f)] if f.boat == 0 and f.second < 600 else [])]


def point(f):
    return shapely.Point(f.lon, f.lat)


CASES = {
    "plain": Case(Fix.record),
    "other names": Case(
        lambda f: {
            "Vessel ID": f.id,
            "ts": (T0 + f.second) * 1000,
            "Longitude_degrees": f.lon,
            "gps_lat": f.lat,
        }
    ),
    "extra columns": Case(lambda f: f.record(user_id="fleet", timestamp=7)),
    "Movebank's API": Case(
        lambda f: f.record(
            "id time lon lat",
            timestamp=f.time(),
            location_lat=f.lat,
            location_long=f.lon,
            individual_id=int(f.id),
            tag_id=1,
        )
    ),
    "GTFS Realtime": Case(
        lambda f: {
            "id": "0",
            "vehicle": {
                "vehicle": {"id": f.id},
                "position": {"latitude": f.lat, "longitude": f.lon},
                "timestamp": T0 + f.second,
            },
        }
    ),
    "an id beside the MMSI": Case(lambda f: f.ais(id=1)),
    "an MMSI with and without its zero": Case(
        lambda f: f.ais(mmsi=("0" if f.second % 60 else "") + f.id[1:])
    ),
    "an ICAO address in either case": Case(
        lambda f: f.record("id", icao24=f.id + ("a" if f.second % 60 else "A"))
    ),
    "local times": Case(lambda f: f.record(time=f.local(2))),
    "date and clock as numbers": Case(
        lambda f: f.record("time", DATE=int(f.time("%Y%m%d")), TIME=int(f.time("%H%M%S", hours=2)))
    ),
    "an offset in the name": Case(lambda f: f.record("time", **{"Time (UTC-3)": f.local(-3)})),
    "UTC in the name": Case(lambda f: f.record("time", time_utc=f.local(0))),
    "a column of offsets": Case(
        lambda f: f.record(
            time=f.local((5.5, -8, 1)[f.boat]), utc_offset=("+05:30", "-8", "60")[f.boat]
        )
    ),
    "a column of zones": Case(lambda f: f.record(time=f.local(9), timezone="Asia/Tokyo")),
    "another origin of time": Case(
        lambda f: f.record(
            "time", **{"time (seconds since 2000-01-01 UTC)": T0 + f.second - 946684800}
        )
    ),
    "a week rollover": Case(
        with_extra(
            lambda f: f.moved(5000).record(id="old", time=f.time(weeks=-1024 * (f.second >= 180)))
        ),
        {"week_rollover": 14},
    ),
    "hemispheres in columns": Case(
        lambda f: f.record(lon=-f.lon, lat=-f.lat, **{"N/S": "S", "E/W": "W"})
    ),
    "hemispheres in the names": Case(
        lambda f: f.record("lon lat", **{"Longitude (°W)": -f.lon, "lat_south": -f.lat})
    ),
    "hemispheres in the values": Case(lambda f: f.record(lon=dms(f.lon, "W"), lat=f"S {-f.lat}")),
    "units in the names": Case(
        lambda f: f.record(
            "lon lat", longitudeE7=round(f.lon * 1e7), **{"lat (rad)": math.radians(f.lat)}
        )
    ),
    "longitudes up to 360": Case(lambda f: f.record(lon=f.lon % 360), lon=179.99),
    "points as WKT": Case(lambda f: f.record("lon lat", geometry=f"SRID=4326;{point(f).wkt}")),
    "points as WKB": Case(lambda f: f.record("lon lat", geom=point(f).wkb_hex)),
    "points as GeoJSON text": Case(
        lambda f: f.record("lon lat", position=shapely.to_geojson(point(f)))
    ),
    "missing fixes": Case(
        lambda f: [f.ais(), *(f.moved(after_s=k).ais(lon=181.0, lat=91.0) for k in (1, 2))],
        {"impossible_position": 126},
    ),
    "invalid fixes": Case(
        with_extra(
            lambda f: f.moved(300, after_s=15).record(valid=False), lambda f: f.record(valid=True)
        ),
        {"no_position": 20},
    ),
    "a fix less exact than the distance": Case(
        with_extra(
            lambda f: f.moved(3000, after_s=15).record(accuracy=5000),
            lambda f: f.record(accuracy=10),
        ),
        {"imprecise": 20},
    ),
    "a buoy by its message": Case(
        with_extra(lambda f: f.ais(mmsi=300000000, msg_type=21), lambda f: f.ais(msg_type=1)),
        {"not_a_position": 20},
    ),
    "a buoy by its MMSI": Case(
        with_extra(lambda f: f.ais(mmsi=992110001), Fix.ais), {"not_a_position": 20}
    ),
    "rounded long-range fixes at anchor": Case(
        lambda f: f.moved(90, 60).ais(msg_type=27) if f.second % 180 else f.ais(msg_type=1),
        {"imprecise": 9},
        [],
        every_s=90,
        speed_mps=0,
    ),
    "stale fixes": Case(polled(120), {"stale": 60}, every_s=20),
    "stale fixes that never leap too fast": Case(polled(60), {"stale": 54}, every_s=20),
    "far fixes": Case(
        lambda f: (f.moved(30_000) if during(f, 240, 420) else f).record(), {"jump": 6}
    ),
    "a shared id": Case(
        lambda f: [
            f.record(),
            *(f.moved(80_000, after_s=k).record() for k in (5, 15, 25) if during(f, 120, 540)),
        ],
        {"jump": 42},
    ),
    "an id that counts rows": Case(
        lambda f: f.record(id=f.second + f.boat, vehicle=f.id), refusal="--id-column"
    ),
    "an id that all share": Case(lambda f: f.record(id=0, vehicle=f.id), refusal="--id-column"),
    "the second of the minute": Case(
        lambda f: f.record("time", timestamp=f.second % 60, received=f.time()),
        refusal="--time-column",
    ),
    "times in 1970": Case(lambda f: f.record(time=f.time(seconds=-T0)), refusal="in 1970"),
    "a clock without seconds": Case(
        lambda f: f.record(date=f.time("%Y-%m-%d"), time=f.time("%H%M")), refusal="HHMMSS"
    ),
    "the repeated hour": Case(
        lambda f: f.record(time=f.time("2024-10-27 02:%M:%S")), refusal="the clocks changed"
    ),
    "aircraft": Case(Fix.record, refusal="--max-speed", speed_mps=120),
    "metres": Case(lambda f: f.record(lon=f.lon * 1e4, lat=f.lat * 1e5), refusal="in degrees"),
}
READ = [name for name, case in CASES.items() if not case.refusal]
REFUSED = [name for name, case in CASES.items() if case.refusal]


def latitude(name):
    return -10.0 - list(CASES).index(name)


def timed_records(name):
    """(second, record), in the order of sending."""
    case, number = CASES[name], list(CASES).index(name)
    for second in range(0, 601, case.every_s):
        for boat in range(3):
            place = at(
                case.speed_mps * second, 0, case.lon, at(0, 100 * boat, 0, latitude(name))[1]
            )
            spelled = case.spell(Fix(f"2110{number:02}00{boat}", boat, second, *place))
            yield from ((second, x) for x in (spelled if isinstance(spelled, list) else [spelled]))


def records(name):
    return [record for _, record in timed_records(name)]


def expected(*names):
    """As `found`."""
    clusters = [
        (kind, 3, *span, round(at(3000, 0, CASES[name].lon, latitude(name))[0]), latitude(name))
        for name in names
        for span in CASES[name].clusters
        for kind in ("clique", "connected")
    ]
    return sorted(clusters), sum((Counter(CASES[name].rejects) for name in names), Counter())


def found(clusters, rejects):
    """From lines of the outputs: each cluster's type, size, minutes and place, and the reasons."""
    seen = [
        (
            x["type"],
            len(x["members"]),
            minute(x["start"]),
            minute(x["end"]),
            *map(round, x["centre"]),
        )
        for x in map(json.loads, clusters)
    ]
    return sorted(seen), Counter(json.loads(line)["reason"] for line in rejects)
