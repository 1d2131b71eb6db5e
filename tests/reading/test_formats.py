"""The formats of GIS users, times in NMEA logs, and `--format`."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from flink_job.reading import text
from flink_job.units import format_time
from tests.reading.files import in_order, read, refusal, write
from tests.reading.test_layouts import SHIP, sentences, tagged
from tests.scenes import convoy, csv_text

ROWS = in_order(convoy(range(5), names=["007", "b", "Bjørn"], lon=-70.0, lat=40.0))
POLYGON = json.loads(shapely.to_geojson(shapely.box(1, 2, 3, 4)))


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(features, **options):
    return json.dumps({"type": "FeatureCollection", "features": features}, **options)


FEATURES = [
    feature({"type": "Point", "coordinates": [lon, lat, 0]}, id=name, time=time) | {"id": k}
    for k, (name, time, lon, lat) in enumerate(ROWS)
]
LINES = [
    feature(
        {"type": "LineString", "coordinates": [row[2:] for row in ROWS if row[0] == name]},
        name=name,
        coordinateProperties={"times": [row[1] for row in ROWS if row[0] == name]},
    )
    for name in {row[0] for row in ROWS}
]


def gpx(tracks):
    def points(name):
        return "".join(
            f'<trkpt lat="{lat}" lon="{lon}"><time>{format_time(time * 1000)}</time></trkpt>\n'
            for owner, time, lon, lat in ROWS
            if owner == name
        )

    body = "".join(
        f"<trk><name>{title}</name><trkseg>{points(name)}</trkseg></trk>" for name, title in tracks
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        f'<wpt lat="1" lon="2"/>{body}</gpx>'
    )


TEXTS = {
    "geojson": collection(FEATURES),
    "geojson as GDAL writes it": collection(FEATURES).replace(
        '{"type": "Feature",', '\n{"type": "Feature",'
    ),
    "geojson indented and sorted": collection(FEATURES, indent=2, sort_keys=True),
    "geojson a feature a line": "\n".join(map(json.dumps, FEATURES)),
    "geojson lines with times": collection(LINES),
    "gpx": gpx((name, name) for name in ("007", "b", "Bjørn")),
    "csv": csv_text(ROWS),
}


@pytest.mark.parametrize("name", TEXTS)
def test_by_content_or_by_the_flag(name, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARS", 900)
    path = write(tmp_path, TEXTS[name], "in.dat")
    for flags in ({}, {"format": name.split()[0]}):
        result = read(path, **flags)
        assert (result.rows, result.rejects) == (ROWS, [])
    for other in {"gpx", "csv", "nmea", "parquet"} - {name}:
        assert "in.dat" in refusal(path, format=other)


def test_features_that_are_no_points_are_rejected(tmp_path):
    odd = [feature(each, id="a", time=ROWS[0][1]) for each in (POLYGON, None)]
    result = read(write(tmp_path, collection([*odd, *FEATURES])))
    assert result.reasons == {"not_a_position": 1}
    assert [row for row in result.rows if row[0] != "a"] == ROWS


def test_a_folder_may_hold_zones_and_waypoints(tmp_path):
    write(tmp_path, TEXTS["gpx"], "day.gpx")
    write(tmp_path, gpx([]), "marks.gpx")
    write(tmp_path, collection([feature(POLYGON, name="port")]), "zones.geojson")
    result = read(tmp_path)
    assert result.rows == ROWS
    assert "marks.gpx" in result.notes
    assert "zones.geojson" in result.notes


def test_gpx_tracks_of_one_name_in_several_files_are_several_objects(tmp_path):
    for name, title in (("007", "Ride"), ("b", "Ride"), ("Bjørn", "")):
        write(tmp_path, gpx([(name, title)]), f"{name}.gpx")
    assert {row[0] for row in read(tmp_path).rows} == {"Ride", "Ride (b)", "Bjørn"}
    assert read(tmp_path, id_column="@file").rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXTS["geojson"][:-50], "cut short"),
        (TEXTS["gpx"][:-50], "as GPX"),
        (gpx([]), "without a track"),
        ('<?xml version="1.0"?>\n<kml xmlns="x"><Document/></kml>', "is KML"),
        (b"SQLite format 3\0" + bytes(99), "GeoPackage"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_named(content, message, tmp_path):
    assert message in refusal(write(tmp_path, content))


@pytest.mark.parametrize("encoding", ["wkb", "geoarrow", "parquet's own type"])
def test_geoparquet(encoding, tmp_path):
    ids, times, lon, lat = map(list, zip(*ROWS, strict=True))
    columns, path = {"id": ids, "time": times}, tmp_path / "in.parquet"
    table = pa.table(columns | {"place": shapely.to_wkb(shapely.points(lon, lat))})
    if encoding == "geoarrow":
        points = [{"x": x, "y": y} for x, y in zip(lon, lat, strict=True)]
        table = pa.table(columns | {"geometry": points})
    pq.write_table(table, path)
    if encoding == "parquet's own type":
        query = "SELECT id, time, st_geomfromwkb(place) AS place FROM rows"
        duckdb.from_arrow(table).query("rows", query).write_parquet(str(path))
    assert read(path).rows == ROWS


def test_flags_name_a_column_of_points(tmp_path):
    rows = "".join(f"{name};{time};POINT Z ({lon} {lat} 3)\n" for name, time, lon, lat in ROWS)
    path = write(tmp_path, "id;time;where\n" + rows)
    assert read(path, lon_column="where", lat_column="where").rows == ROWS
    path = write(tmp_path, "id;time;wkt\na;1600000000;LINESTRING (1 2, 3 4)")
    assert "or a point" in refusal(path)


def checked(body):
    return "$" + tagged(body, "").strip("\\")


@pytest.mark.parametrize(
    "line",
    [
        checked("PGHP,1,2021,3,2,4,5,6,0,219,,2190047,1,52"),
        checked("GPZDA,040506.00,02,03,2021,,"),
        checked("GPRMC,040506,A,5530.0,N,01115.0,E,0.0,0.0,020321,,"),
        tagged("c:1614657906", ""),
        tagged("c:1614657906", *sentences(4)),
        "2021-03-02 04:05:06",
    ],
)
def test_a_sentence_takes_the_time_of_an_earlier_line(line, tmp_path):
    earlier = checked("GPZDA,010101,02,03,2021,,")
    result = read(write(tmp_path, "\n".join([earlier, line, *sentences(1), *sentences(18)])))
    assert (result.rows, result.reasons) == (SHIP * 2, {"not_a_position": 2})
