"""Files shaped like their publishers', and the flags for all others."""

import json
import math
from datetime import UTC, datetime
from functools import reduce
from operator import xor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyais import encode_dict

from tests.reading.files import read, refusal, utc, write

T = utc(2021, 3, 2, 4, 5, 6)
SHIP = [("219000111", T, 11.25, 55.5)]
GEOLIFE_TITLE = (
    "Geolife trajectory\r\nWGS 84\r\nAltitude is in Feet\r\nReserved 3\r\n"
    "0,2,255,My Track,0,0,2,8421376\r\n0\r\n"
)
PUBLISHED = {
    "NOAA": "MMSI,BaseDateTime,LAT,LON,VesselName\n219000111,2021-03-02T04:05:06,55.5,11.25,A",
    "NOAA M": "mmsi,base_date_time,longitude,latitude\n219000111,2021-03-02 04:05:06,11.25,55.5",
    "Piraeus": "timestamp,vessel_id,lon,lat,heading,speed,course\n"
    "1614657906000,219000111,11.25,55.5,,1,2",
    "Piraeus C": "t,vessel_id,lon,lat,heading,speed,course\n"
    "1614657906000,219000111,11.25,55.5,,1,2",
    "Brest": "sourcemmsi,trueheading,lon,lat,t\n219000111,511,11.25,55.5,1614657906",
    "OpenSky": "time,icao24,lat,lon,onground,lastposupdate,lastcontact\n"
    "1614657990,219000111,55.5,11.25,False,1614657906.0,1614657989.5",
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_layout_needs_no_flags(name, tmp_path):
    result = read(write(tmp_path, PUBLISHED[name]))
    assert result.rows == SHIP
    assert result.notes.startswith(name)


def test_danish_dates_are_day_first_and_fixed_stations_are_left_out(tmp_path):
    kinds = {"Class A": 219000111, "Base Station": 2190001, "AtoN": 992191111}
    rows = (f"02/03/2021 04:05:06,{kind},{mmsi},55.5,11.25, \r\n" for kind, mmsi in kinds.items())
    header = "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,ETA\r\n"
    result = read(write(tmp_path, header + "".join(rows)))
    assert (result.rows, result.reasons) == (SHIP, {"not_a_position": 2})


def test_movebank_follows_the_animal_and_may_have_mostly_failed_fixes(tmp_path):
    text = (
        "event-id,visible,timestamp,location-long,location-lat,tag-local-identifier,"
        "individual-local-identifier,study-name\n"
        '1,true,2021-03-02 04:05:06.999,11.25,55.5,"77","Ada","Otters, coastal"\n'
        '2,false,2021-03-02 04:06:00.000,12,56,"77","Ada","Otters, coastal"\n'
    ) + '3,true,2021-03-02 05:00:00.000,,,"77","Ada","Otters, coastal"\n' * 5
    result = read(write(tmp_path, text))
    assert result.rows[0] == ("Ada", T + 0.999, 11.25, 55.5)
    assert [math.isnan(row[2]) for row in result.rows[1:]] == [True] * 5
    assert result.reasons == {"not_a_position": 1}


def test_geolife_users_are_folders(tmp_path):
    row = "39.9,116.3,0,150,44257.1702,2021-03-02,04:05:06\r\n"
    for name in ("000/Trajectory/1.plt", "010/Trajectory/1.plt", "lone.plt"):
        write(tmp_path, GEOLIFE_TITLE + row, f"Data/{name}")
    write(tmp_path, GEOLIFE_TITLE, "Data/000/Trajectory/2.plt")
    labels = (
        "Start Time\tEnd Time\tTransportation Mode\n2021/03/02 04:05:06\t2021/03/02 05:00:00\tbus"
    )
    write(tmp_path, labels, "Data/010/labels.txt")
    result = read(tmp_path)
    assert result.rows == [(name, T, 116.3, 39.9) for name in ("000", "010", "lone")]
    assert "labels.txt" in result.notes


def test_t_drive_has_no_header_and_some_empty_files(tmp_path):
    write(
        tmp_path, "7,2008-02-03 10:00:00,0.0,0.0\r\n7,2008-02-03 10:05:00,116.4,39.9\r\n", "7.txt"
    )
    write(tmp_path, "", "8.txt")
    then = utc(2008, 2, 3, 10)
    assert read(tmp_path).rows == [("7", then, 0, 0), ("7", then + 300, 116.4, 39.9)]
    assert read(tmp_path, time_zone="asia/shanghai").rows[0][1] == then - 8 * 3600


def aisstream(kind, lat=55.5):
    return {
        "Message": {kind: {"Latitude": lat, "Longitude": 11.25, "Name": 'a "}" \\'}},
        "MessageType": kind,
        "MetaData": {
            "MMSI": 219000111,
            "latitude": 55.5,
            "longitude": 11.25,
            "time_utc": "2021-03-02 04:05:06.00034384 +0000 UTC",
        },
    }


@pytest.mark.parametrize(
    "dump",
    [
        lambda messages: "\n".join(map(json.dumps, messages)),
        lambda messages: "".join(json.dumps(each, indent=2) for each in messages),
        lambda messages: "".join(map(json.dumps, messages)),
        lambda messages: json.dumps(messages, indent=1),
        json.dumps,
    ],
)
def test_aisstream_messages(dump, tmp_path):
    kinds = ["ShipStaticData", "BaseStationReport", "AidsToNavigationReport", "PositionReport"]
    messages = [*map(aisstream, kinds), aisstream("StandardClassBPositionReport", lat=91)]
    result = read(write(tmp_path, dump(messages), "in.json"))
    assert result.rows == [*SHIP, ("219000111", T, 11.25, 91)]
    assert result.reasons == {"not_a_position": 3}


def sentences(kind, **fields):
    return encode_dict({"type": kind, "mmsi": 219000111, "lon": 11.25, "lat": 55.5} | fields)


def tagged(tags, sentence):
    return f"\\{tags}*{reduce(xor, tags.encode()):02X}\\{sentence}"


def test_nmea_times_stand_in_a_tag_block_before_or_after(tmp_path):
    [one] = sentences(1)
    lines = [
        *(tagged("s:x,c:1614657906", *sentences(kind)) for kind in (1, 2, 3, 18, 19, 27)),
        tagged("c:1614657906000", one),
        f"1614657906,{one}",
        f"[2021-03-02 04:05:06] {one}",
        f"{one},d-077,S1234,r003669945,1614657906",
    ]
    assert read(write(tmp_path, "\n".join(lines), "in.nmea")).rows == SHIP * len(lines)


def test_every_other_nmea_line_is_rejected(tmp_path):
    [one] = sentences(1)
    good = [tagged("c:1614657906", one)] * 5
    others = [*sentences(5, shipname="A"), *sentences(4), "$GPZDA,040506,02,03,2021,,*4A"]
    broken = [good[0].replace("c:16", "c:17"), good[0].replace(",1,1,", ",2,1,"), "!AIVDM,1"]
    nobody = tagged("c:1614657906", *sentences(1, mmsi=0))
    result = read(write(tmp_path, "\n".join([one, *good, *others, *broken, nobody])))
    assert result.rows == SHIP * 5
    assert result.reasons == {"not_a_position": 4, "unreadable": 3, "bad_time": 1, "bad_id": 1}
    assert "have no time" in refusal(write(tmp_path, one))


@pytest.mark.parametrize(
    "time",
    [
        pa.array([datetime.fromtimestamp(T, UTC)], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([datetime(2021, 3, 2, 4, 5, 6)], pa.timestamp("ms")),
        pa.array([T]),
        pa.array([int(T) * 1000]),
        pa.array(["2021-03-02T05:05:06+01:00"]).dictionary_encode(),
    ],
)
def test_parquet_columns_of_any_type(time, tmp_path):
    place = pa.array([{"lon": 11.25, "lat": 55.5}] * 2)
    columns = {"MMSI": [219000111, None], "time": time.take([0, 0]), "at": place, "x": [[1], [2]]}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    result = read(tmp_path)
    assert result.rows == SHIP
    [(reason, text)] = result.rejects
    assert (reason, json.loads(text)["at.lon"]) == ("bad_id", "11.25")


def test_nested_json_and_keys_that_the_first_record_lacks(tmp_path):
    first = {"properties": {"id": "007", "time": T}, "geometry": None}
    second = first | {"geometry": {"type": "Point", "coordinates": [11.25, 55.5]}}
    result = read(write(tmp_path, f"{json.dumps(first)}\n{json.dumps(second)}\n{{broken\n"))
    assert [row for row in result.rows if not math.isnan(row[2])] == [("007", T, 11.25, 55.5)]
    assert result.rejects == [("unreadable", "{broken")]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (
            "Boat's no;Day;Clock;E;N\n219000111;2021-03-02;04:05:06;11,25;55,5",
            "boat's no|day+clock|e|n",
        ),
        ("55.5 11.25  1614657906 219000111", "4|3|2|1"),
        ("y,x,when,who\n55.5,11.25,1614657906,219000111", "4|3|2|1"),
        ("y,x,when\n55.5,11.25,1614657906", "@file|when|x|y"),
        (
            '{"a/b": {"it\'s": 219000111}, "w": 1614657906, "p": [11.25, 55.5]}',
            "a/b.it's|w|p.0|p.1",
        ),
    ],
)
def test_flags_name_or_number_the_columns(text, flags, tmp_path):
    path = write(tmp_path, text, "219000111.txt")
    assert "-column" in refusal(path)
    roles = ("id-column", "time-column", "lon-column", "lat-column")
    result = read(path, **dict(zip(roles, flags.split("|"), strict=True)))
    assert (result.rows, result.rejects) == (SHIP, [])


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,time,lon\na,1,2", {}, "no lat column among 'id, time, lon'; give the name"),
        ("user_id,device_id,time,lon,lat", {}, "several id columns (user_id, device_id)"),
        ("id,time,lon,lat,lat", {}, "several lat columns"),
        ("id,time,lon,lat", {"id-column": "boat"}, "no column boat"),
        ("id,time,lon,lat", {"lon-column": "lat"}, "one column twice"),
        ("1,2021-03-02 04:05:06,55.5,11.25", {}, "--lon-column"),
    ],
)
def test_columns_are_never_guessed(text, flags, message, tmp_path):
    assert message in refusal(write(tmp_path, text), **flags)


def test_an_mmsi_beats_a_row_number(tmp_path):
    text = "id,MMSI,Date,Time,Longitude (deg),Latitude (deg)\n"
    text += "1,219000111.0,2021-03-02,4:05:06,11.25,55.5"
    assert read(write(tmp_path, text)).rows == SHIP
