import gc
import html
import json
import re
import warnings
from pathlib import Path

import geopandas
import matplotlib.figure
import nbformat
import pandas as pd
import pytest
import shapely
from nbclient import NotebookClient

import comove
from flink_job import api
from flink_job.notebook import progress
from flink_job.predictors.trained import over_trained, write_trained
from flink_job.settings import Settings
from tests.scenes import at, joining_and_leaving, settings

with warnings.catch_warnings(action="ignore"):  # about its optional dependencies
    import movingpandas

ROOT = Path(__file__).parents[2]
NAMES = {"a": "ADA", "b": "$x^{$", "c": "CY", "d": "DEE"}


@pytest.fixture(scope="module")
def frame():
    rows = pd.DataFrame(joining_and_leaving(), columns=["id", "time", "lon", "lat"])
    return rows.assign(time=pd.to_datetime(rows.time, unit="s", utc=True), name=rows.id.map(NAMES))


@pytest.fixture(scope="module")
def results(frame):
    return comove.run(frame, predictor="kinematic")


def projected(frame):
    points = geopandas.points_from_xy(frame.lon, frame.lat, crs=4326)
    return geopandas.GeoDataFrame(frame.drop(columns=["lon", "lat"]), geometry=points).to_crs(32632)


def test_both_names_give_the_same_objects():
    assert comove.__all__ == api.__all__
    assert all(getattr(comove, name) is getattr(api, name) for name in api.__all__)


@pytest.mark.filterwarnings("ignore:Time zone information", "ignore:The inplace keyword")
@pytest.mark.parametrize(
    "form", ["file", "projected", "collection", "collection of columns", "stream"]
)
def test_every_form_of_a_convoy_is_one_event(frame, results, form, tmp_path):
    local = frame.assign(time=frame.time.dt.tz_convert("Asia/Tokyo")).rename(columns={"id": "hull"})
    frame.to_csv(tmp_path / "in.csv", index=False)
    if form == "stream":
        stream = comove.Stream(horizon="0min")
        events = pd.concat(each.events for each in (stream.push(frame), stream.finish()))
    else:
        given = {
            "file": lambda: tmp_path / "in.csv",
            "projected": lambda: projected(frame),
            "collection": lambda: movingpandas.TrajectoryCollection(
                projected(local), "hull", t="time"
            ),
            "collection of columns": lambda: movingpandas.TrajectoryCollection(
                local, "hull", t="time", x="lon", y="lat"
            ),
        }[form]()
        events = comove.run(given, horizon="0min").events
    assert results.events.names.tolist() == [list(NAMES.values())]
    columns = list(events.columns.drop(["alert", "lead_s"]))
    assert events[columns].to_dict("records") == results.events[columns].to_dict("records")


def test_tables_and_settings_as_python_has_them(frame, tmp_path):
    objects = pd.DataFrame({"id": ["a", "b"], "type": [52, None]}).set_index("id")
    zones = geopandas.GeoDataFrame(
        {"name": ["Roads"]}, geometry=[shapely.box(9, -1, 11, 1)], crs=4326
    )
    (config := tmp_path / "port.toml").write_text('horizon = "0min"\nmin-size = 9')
    flags = {"objects": objects, "zones": zones.to_crs(3857), "config": config, "min_size": 3}
    found = comove.run(frame, out=tmp_path / "out", **flags)
    assert found.events[["kinds", "zone"]].to_numpy().tolist() == [
        [["tug", None, None, None], "Roads"]
    ]
    assert found.forecasts.empty
    assert found.summary["lines"]["events"] == len(pd.read_csv(tmp_path / "out/events.csv")) == 1
    with pytest.raises(comove.UserError, match="already holds"):
        comove.run(frame, out=tmp_path / "out")


def test_geodataframes_and_the_plot(results):
    events, clusters = results.to_geopandas(), results.to_geopandas("clusters")
    assert events.crs == clusters.crs == "EPSG:4326"
    assert events.total_bounds == pytest.approx((*at(0, 0), *at(300 * 39, 1300)), abs=1e-5)
    assert clusters.get_coordinates().to_numpy().tolist() == results.clusters.centre.tolist()
    assert results.to_geopandas("positions").empty
    ax = results.plot(matplotlib.figure.Figure().subplots())
    ax.figure.draw_without_rendering()
    assert "ADA, $x^{$, CY and 1 more" in ax.get_legend().get_texts()[0].get_text()


def test_a_temporary_folder_goes_with_its_results(frame):
    found = comove.run(frame[:0], horizon="0min")
    assert found.to_geopandas().empty
    assert not found.plot(matplotlib.figure.Figure().subplots()).get_legend()
    folder = found.folder
    assert (folder / "events.csv").exists()
    del found
    gc.collect()
    assert not folder.exists()


def test_progress(frame, capsys, monkeypatch):
    shares = []
    comove.run(frame, horizon="0min", progress=lambda doing, share: shares.append(share))
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    monkeypatch.setattr(progress, "DELAY_S", 0)
    for shown in (True, False):
        comove.run(frame, horizon="0min", progress=shown)
        assert ("%|" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    ("given", "flags", "message"),
    [
        ("kafka://127.0.0.1:1/topic", {}, "comove run"),
        ([("a", 0, 1, 1)], {}, "not as list"),
        ("missing.csv", {}, "missing.csv"),
        ("missing.csv", {"bounded": True}, "no effect on files"),
    ],
)
def test_mistakes(given, flags, message):
    with pytest.raises(comove.UserError, match=message):
        comove.run(given, **flags)


def test_a_model_brings_its_settings(tmp_path):
    old = ROOT / "tests/formats/format-1/model"
    fitted = json.loads((old / "calibration.json").read_text())["calibrations"]
    assert over_trained({"model": old}).get("distance") == (
        fitted[0]["fitted_for"]["distance"] if fitted else None
    )
    (tmp_path / "model.json").write_bytes((old / "model.json").read_bytes())
    write_trained(tmp_path, settings(profile="jams", distance="99m"))
    chosen = Settings.parse(over_trained({"model": tmp_path, "min-size": 4}))
    assert (chosen.distance_m, chosen.min_size, chosen.horizon_ms) == (99, 4, 600_000)
    assert chosen.speed_ceiling_mps == settings(profile="jams").speed_ceiling_mps
    assert Settings.parse(over_trained({"model": tmp_path, "profile": "urban"})).distance_m == 200


def test_the_notebook_goes_from_a_noaa_file_to_a_table_and_a_map(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tugs.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert sum(len(cell.source.splitlines()) for cell in cells) < 10
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}, timeout=500).execute()
    table, page = (cell.outputs[-1].data["text/html"] for cell in cells)
    assert re.search(r"\[(tug|cargo|tanker)(, (tug|cargo|tanker))+\]", table)
    assert "[MIRIAM MORAN, MSC MADRID]" in table
    assert (
        html.unescape(re.search('srcdoc="([^"]*)"', page)[1]).lower().startswith("<!doctype html")
    )
