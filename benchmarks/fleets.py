"""Real tracks, and larger fleets made by laying them side by side."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from flink_job.geometry import EARTH_RADIUS_M, distances_m
from flink_job.reading import read_input
from flink_job.settings import Settings
from flink_job.tracks.reports import Reports
from flink_job.units import KNOT_MPS, parse_time

TAXIS = "tdrive_2008_02_04_4h.csv.gz"
HARBOUR_WEEK = "nyharbor_2020_12_01_07.csv.gz"
HARBOUR_TEST_DAY = "2020-12-06"
HARBOUR_HOUR = "nyharbor_2020_06_30_hour.csv.gz"
COAST = "us_nationwide_2022_01_03.csv.gz"
COAST_MINUTES = 22


def load(path, settings=None):
    with (
        tempfile.TemporaryDirectory() as scratch,
        read_input([str(path)], settings or Settings(), Path(scratch)) as source,
    ):
        return Reports.joined(list(source.batches()))


def _under_way(ids, time_ms, lon, lat):
    """For each report, whether its vessel makes good 2 kn, and is heard for most of the time."""
    _, first, vessel = np.unique(ids, return_index=True, return_inverse=True)
    last = len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]
    seconds = (time_ms[last] - time_ms[first]) / 1000
    way_m = distances_m(lon[first], lat[first], lon[last], lat[last])
    return ((seconds > COAST_MINUTES * 45) & (way_m > 2 * KNOT_MPS * seconds))[vessel]


def write_coast(data, path, vessels, rounds=1, moving=False):
    """About this many vessels from copies of the US coast, each turned a little round the pole.

    With `rounds`, the 22 minutes are played again and again, every other time backwards.
    With `moving`, only the vessels under way are copied.
    """
    ids, time_ms, lon, lat, *_ = load(data / COAST)
    first_s, span_s = time_ms.min() // 1000, COAST_MINUTES * 60
    seconds = time_ms // 1000 - first_s
    kept = seconds < span_s
    if moving:
        kept[kept] = _under_way(ids[kept], time_ms[kept], lon[kept], lat[kept])
    names, vessel = np.unique(ids[kept], return_inverse=True)
    copies = -(-vessels // len(names))
    schema = pa.schema({"id": pa.int64(), "time": pa.int64(), "lon": "f8", "lat": "f8"})
    options = pyarrow.csv.WriteOptions(include_header=False)
    with path.open("wb") as file:
        file.write(b"id,time,lon,lat\n")
        for copy in range(copies):
            rows = np.flatnonzero(vessel < vessels - copy * len(names))
            name = 200_000_000 + copy * len(names) + vessel[rows]
            east = ((lon[kept][rows] + copy * 360 / copies + 180) % 360 - 180).round(5)
            for played in range(rounds):
                into = span_s - 1 - seconds[kept][rows] if played % 2 else seconds[kept][rows]
                columns = [name, first_s + played * span_s + into, east, lat[kept][rows]]
                pyarrow.csv.write_csv(pa.table(columns, schema=schema), file, options)
    return path


def write_weeks(data, path, weeks):
    """The harbour's five training days, again each week."""
    ids, time_ms, lon, lat, *_ = load(data / HARBOUR_WEEK)
    kept = time_ms < parse_time(HARBOUR_TEST_DAY)
    seconds = time_ms[kept] // 1000 + 7 * 86_400 * np.arange(weeks)[:, None]
    ids, lon, lat = (np.tile(column[kept], weeks) for column in (ids.astype(str), lon, lat))
    pyarrow.csv.write_csv(
        pa.table({"id": ids, "time": seconds.ravel(), "lon": lon, "lat": lat}), path
    )
    return path


def write_days(data, path):
    """The harbour's two test days."""
    ids, time_ms, lon, lat, *_ = load(data / HARBOUR_WEEK)
    columns = {"id": ids.astype(str), "time": time_ms // 1000, "lon": lon, "lat": lat}
    pyarrow.csv.write_csv(pa.table(columns).filter(time_ms >= parse_time(HARBOUR_TEST_DAY)), path)
    return path


def write_ring(path, objects, radius_m):
    """Half an hour at rest. At a radius just over θ / 2, each is near all but its opposite."""
    number, minute = np.divmod(np.arange(objects * 30), 30)
    place = np.degrees(radius_m / EARTH_RADIUS_M) * np.exp(2j * np.pi * number / objects)
    columns = {"id": number, "time": 1_600_000_200 + 60 * minute}
    pyarrow.csv.write_csv(pa.table(columns | {"lon": 10 + place.real, "lat": place.imag}), path)
    return path
