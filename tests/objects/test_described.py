"""Names and kinds from the input itself, in each form that it takes."""

import csv
import io
import json
import random

import pyais
import pytest

from flink_job.errors import UserError
from flink_job.kafka.replay import messages
from flink_job.reading.messages import MessageReader
from flink_job.reading.reader import read_input
from flink_job.stages.describe import NOTHING_KNOWN, remember
from flink_job.units import format_time
from tests.scenes import T0, aisstream, convoy, output_bytes, settings

VESSELS = {"367000001": ("ADA", 52, 30), "367000002": ("BO II", 70, 180)}
ROWS = convoy(range(12), VESSELS)
EXPECTED = [["ADA", "BO II"], ["tug", "cargo"], [30, 180]]
FLAGS = {"min_size": 2, "horizon": "0min", "between": "tug:cargo"}


def table(header, line):
    text = io.StringIO()
    lines = (line(row, *VESSELS[row[0]]) for row in ROWS)
    csv.writer(text).writerows([header.split(","), *lines])
    return text.getvalue()


def sentences():
    def sent(time, **fields):
        return [f"{each},{time}" for each in pyais.encode_dict(fields, sentence_type="VDM")]

    lines = [
        x for own, time, lon, lat in ROWS for x in sent(time, type=1, mmsi=own, lon=lon, lat=lat)
    ]
    ada, bo = VESSELS
    lines += sent(T0 + 200, type=5, mmsi=ada, shipname="ADA", ship_type=52, to_bow=20, to_stern=10)
    lines += sent(T0 + 100, type=24, mmsi=bo, partno=0, shipname="BO II")
    lines += sent(T0 + 130, type=24, mmsi=bo, partno=1, ship_type=70, to_bow=100, to_stern=80)
    return "\n".join(lines)


def feature(row, name, code, length):
    properties = {"id": row[0], "time": row[1], "name": name, "type": code, "length": length}
    geometry = {"type": "Point", "coordinates": row[2:]}
    return json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})


INPUTS = {
    "plain": table("id,time,lon,lat,name,kind,length", lambda row, *said: (*row, *said)),
    "NOAA": table(
        "MMSI,BaseDateTime,LON,LAT,VesselName,VesselType,Length,Cargo",
        lambda row, name, code, length: (*row, name, float(code), length, 80),
    ),
    "DMA, late and with blanks": table(
        "MMSI,# Timestamp,Longitude,Latitude,Type of mobile,Name,Ship type,Length,Cargo type",
        lambda row, name, code, length: (
            (*row, "Class A", name, {52: "Tug", 70: "Cargo"}[code], length, "Category X")
            if row[1] == T0 + 120
            else (*row, "Class A", "", "Undefined", "", "")
        ),
    ),
    "GeoJSON": "\n".join(feature(row, *VESSELS[row[0]]) for row in ROWS),
    "NMEA": sentences(),
    "aisstream": "\n".join(each.decode() for each in aisstream(ROWS, VESSELS)),
}


def read(text, folder, **flags):
    (folder / "in.txt").write_text(text)
    with read_input([str(folder / "in.txt")], settings(flags), folder) as source:
        return list(source.batches()), source.objects


def described(batches, **flags):
    written = output_bytes(batches, settings(FLAGS, flags))
    [event] = map(json.loads, written["events"].splitlines())
    assert (event["start"], event["duration_s"]) == (format_time(T0 * 1000), 660)
    assert {json.loads(x)["reason"] for x in written["rejects"].splitlines()} <= {"not_a_position"}
    return [event[field] for field in ("names", "kinds", "lengths_m")]


@pytest.mark.parametrize("form", INPUTS)
def test_a_file_and_its_replay_describe_their_objects(form, tmp_path):
    [batch], objects = read(INPUTS[form], tmp_path, **FLAGS)
    assert (described([batch]), objects) == (EXPECTED, 2)
    sent = [b"0" * 37 + message for _, _, message in messages(batch)]
    [received] = MessageReader(settings()).read(sent)
    assert described([received.reports]) == EXPECTED


def test_the_table_beats_the_input(tmp_path):
    (objects := tmp_path / "objects.csv").write_text("mmsi,name\n367000001,ADELE\n")
    batches, _ = read(INPUTS["NOAA"], tmp_path)
    assert described(batches, objects=objects) == [["ADELE", "BO II"], *EXPECTED[1:]]


@pytest.mark.parametrize(
    ("column", "flags", "own", "name", "kind"),
    [
        ("mmsi", {}, "111366501", "RESCUE 1", "aircraft"),
        ("mmsi", {}, "972123456", "", "beacon"),
        ("mmsi", {}, "412000001", "ZHENG-4-68%", "net_marker"),
        ("mmsi", {}, "412000001", "NET 12", "net_marker"),
        ("mmsi", {}, "412000001", "NETTY", "fishing"),
        ("mmsi", {}, "412000001", "BUOY TENDER 2", "fishing"),
        ("id", {}, "993660001", "NET 12", "fishing"),
        ("id", {"profile": "encounters"}, "993660001", "", "buoy"),
    ],
)
def test_what_is_no_vessel(tmp_path, column, flags, own, name, kind):
    text = f"{column},time,lon,lat,name,type\n{own},{T0},1,1,{name},30\n"
    [batch], _ = read(text, tmp_path, skip_kinds="none", **flags)
    assert batch.attributes.kind.tolist() == [kind.encode()]


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_value_counts_in_any_order(tmp_path, seed):
    choose = random.Random(seed)
    rows = [
        (choose.choice("abc"), T0 + choose.randrange(9), choose.choice(["", "X", "Long"]))
        for _ in range(20)
    ]
    lines = "".join(f"{own},{time},1,1,{name}\n" for own, time, name in rows)
    [batch], _ = read("id,time,lon,lat,name\n" + lines, tmp_path)
    known = NOTHING_KNOWN
    for _, part in batch.grouped(batch.time_ms // 3000):
        known = remember(known, part.take(part.time_ms.argsort()[::-1]), T0 * 1000, settings())
    latest = {own.encode(): name.encode() for own, _, name in sorted(rows) if name}
    assert dict(zip(known.objects.ids, known.objects.attributes.name, strict=True)) == latest
    for hours, kept in ((23, len(latest)), (25, 0)):
        later = remember(known, batch.none(), (T0 + 3600 * hours) * 1000, settings())
        assert len(later.objects.ids) == kept


@pytest.mark.parametrize(
    ("kind", "flags", "message"),
    [
        ("", {"between": "tug:cargo"}, "states none"),
        ("tug", {"kinds": "tugs"}, "kind tugs; there are tug"),
        ("aircraft", {}, "--skip-kinds none"),
    ],
)
def test_a_choice_that_could_find_nothing_is_refused(tmp_path, kind, flags, message):
    with pytest.raises(UserError, match=message):
        read(f"id,time,lon,lat,type\na,{T0},1,1,{kind}\n", tmp_path, **flags)
