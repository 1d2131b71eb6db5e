"""Small made-up traffic, and running it through the stages without Flink.

A row is (id, epoch seconds, lon, lat).
"""

import json
import math
from collections import defaultdict

import numpy as np

from flink_job.output.lines import OUTPUTS, step_chunks
from flink_job.settings import Settings
from flink_job.stages.engine import Engine
from flink_job.tracks.reports import Reports, Texts
from flink_job.units import format_time, parse_time

T0 = 1_600_000_200  # a whole ten minutes
METRE = 180 / math.pi / 6_371_000  # in degrees of latitude

# Each slice is just the reports made at its time.
AS_GIVEN = {"max-gap": "0s", "min-speed": "0kn", "horizon": "0min"}


def settings(*bases, **flags):
    merged = {key: value for base in bases for key, value in base.items()}
    return Settings.parse(merged | flags)


def at(east_m, north_m, lon=10.0, lat=0.0):
    """The place this far from (lon, lat)."""
    lon += east_m * METRE / math.cos(math.radians(lat))
    return (lon + 180) % 360 - 180, lat + north_m * METRE


def sailing(name, minutes, north_m=0, speed_mps=5, **origin):
    """A boat heading east that reports at each of these minutes."""
    return [(name, T0 + 60 * m, *at(speed_mps * 60 * m, north_m, **origin)) for m in minutes]


def convoy(minutes, names="abc", **origin):
    return [
        row for k, name in enumerate(names) for row in sailing(name, minutes, 100 * k, **origin)
    ]


def joining_and_leaving(names="abcd"):
    """A convoy of three, with a fourth boat that is beside it from minute 10 to 20."""
    off_m = [300 + 1000 * max(0, 10 - m, m - 20) for m in range(40)]
    fourth = [(names[3], T0 + 60 * m, *at(300 * m, y)) for m, y in enumerate(off_m)]
    return convoy(range(40), names[:3]) + fourth


def wandering(seed, objects=12, minutes=14, side_m=3500, stride_m=300, **origin):
    """Random walks on whole minutes, in which some reports are missing."""
    random = np.random.default_rng(seed)
    places = random.uniform(0, side_m, (objects, 2))
    rows = []
    for m in range(minutes):
        places += random.normal(0, stride_m, places.shape)
        heard = np.flatnonzero(random.random(objects) < 0.95)
        rows += [(f"v{i}", T0 + 60 * m, *at(*places[i].tolist(), **origin)) for i in heard]
    return rows


def csv_text(rows):
    return "id,time,lon,lat\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def aisstream(rows, vessels):
    """The rows as messages, in time order. Each vessel says once its name, type and length."""

    def message(kind, own, time, **fields):
        meta = {"MMSI": int(own), "ShipName": "", "time_utc": format_time(time * 1000)}
        return time, json.dumps(
            {
                "MessageType": kind,
                "MetaData": meta | {"longitude": 1, "latitude": 1},
                "Message": {kind: fields},
            }
        )

    sent = [message("PositionReport", *row[:2], Longitude=row[2], Latitude=row[3]) for row in rows]
    for own, (name, code, length) in vessels.items():
        said = {"Name": name, "Type": code, "Dimension": {"A": length - 5, "B": 5}}
        sent.append(message("ShipStaticData", own, T0 + 90, **said))
    return [text.encode() for _, text in sorted(sent)]


def reports(rows):
    if not rows:
        return Reports.none()
    ids, seconds, lon, lat = zip(*rows, strict=True)
    return Reports(
        np.array([name.encode() for name in ids]),
        np.rint(np.array(seconds) * 1000).astype(np.int64),
        np.array(lon, float),
        np.array(lat, float),
        Texts.of([",".join(map(str, row)).encode() for row in rows]),
    )


def chunks_of(batches, chosen):
    return [chunk for step in Engine(chosen).run(batches) for chunk in step_chunks(step, chosen)]


def output_bytes(batches, chosen):
    """Each output as a file run would write it."""
    written = defaultdict(list)
    for chunk in sorted(chunks_of(batches, chosen)):
        written[chunk.output].append(chunk.lines)
    return {output: b"".join(written[output]) for output in OUTPUTS}


def outputs(rows, chosen):
    written = output_bytes([reports(rows)], chosen)
    return {output: list(map(json.loads, text.splitlines())) for output, text in written.items()}


def minute(time):
    """Minutes since T0, from a time in the outputs."""
    return (parse_time(time) // 1000 - T0) // 60
