"""The events of one run, as the command shows them and as other programs open them."""

import csv
import json
from datetime import datetime

import openpyxl
import pytest

from flink_job.cli import main
from flink_job.output.event_table import COLUMNS, FIELDS, _as_text
from flink_job.output.event_tracks import with_tracks
from tests.scenes import at, csv_text, joining_and_leaving

IDS = ["001", "002", "003", "004"]
OBJECTS = 'id,name,type,length\n001,"=HYPERLINK(""x"")",52,30\n002,ÆGIR,70,180.5\n004,1-2,,\n'
NAMES = '=HYPERLINK("x"); ÆGIR; 003; 1-2'


@pytest.mark.flink
def test_the_command_gives_one_row_by_name(jvm, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(csv_text(joining_and_leaving(IDS)))
    (tmp_path / "objects.csv").write_text(OBJECTS)
    (tmp_path / "zones.csv").write_text("name,lon,lat,radius\n007,10,0,1km\n")
    main(["run", "in.csv", "--objects", "objects.csv", "--zones", "zones.csv", "--out", "out"])
    assert (
        '39 min  at 007  =HYPERLINK("x") (tug), ÆGIR (cargo), 003, 1-2' in capsys.readouterr().out
    )
    main(["report", "out", "--xlsx", "--geojson"])

    assert (tmp_path / "out/events.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    with (tmp_path / "out/events.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["members"], row["names"], row["zone"]) == ("; ".join(IDS), f"'{NAMES}", "'007")
    assert row["kinds"] == "tug; cargo; unknown; unknown"
    assert row["lengths_m"] == "30; 180.5; unknown; unknown"

    head, cells = openpyxl.load_workbook(tmp_path / "out/events.xlsx")["events"].rows
    assert tuple(cell.value for cell in head) == tuple(row) == COLUMNS
    cells = dict(zip(COLUMNS, cells, strict=True))
    assert [
        (cells[x].data_type, cells[x].value) for x in ("names", "zone", "closest_m", "end")
    ] == [*(("s", NAMES), ("s", "007"), ("n", 100), ("d", datetime(2020, 9, 13, 13, 9)))]

    [feature] = json.loads((tmp_path / "out/events.geojson").read_text())["features"]
    assert tuple(feature["properties"]) == (*FIELDS, "tracks_of")
    assert feature["properties"]["tracks_of"] == IDS
    lines = feature["geometry"]["coordinates"]
    assert list(map(len, lines)) == [40, 40, 40, 13]
    assert lines[3][1] == pytest.approx(at(3000, 300), abs=1e-5)


@pytest.mark.parametrize(
    "text", ["=1+1", "+A", "-A", "@A", " =A", "007", "1E5", "3/4", "May 5", "TRUE"]
)
def test_what_a_spreadsheet_would_interpret_is_marked_as_text(text):
    assert _as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["001; 002", "MARINE 1", "Pier 40", "E", "A-1; -B"])
def test_other_text_is_left_alone(text):
    assert _as_text(text) == text


def test_a_track_is_cut_at_gaps_and_at_the_antimeridian():
    lons = [179.7, 179.8, None, 179.85, 179.9, -179.9, -179.8]
    slices = [
        {"time": k, "ids": ["a" if lon else "z"], "lon": [lon or 0], "lat": [0]}
        for k, lon in enumerate(lons)
    ]
    event = {"start": 0, "end": 6, "members": ["a"], "joined": [0], "left": [6], "lon": 1, "lat": 2}
    [(_, geometry, owners)] = with_tracks([event], slices)
    assert [[x for x, _ in line] for line in geometry["coordinates"]] == [
        lons[:2],
        lons[3:5],
        lons[5:],
    ]
    assert owners == ["a"] * 3
    assert list(with_tracks([event], [])) == [(event, {"type": "Point", "coordinates": (1, 2)}, [])]
