import json
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
import shapely

from flink_job import api
from flink_job.runtime.file_run import run_files
from tests.scenes import T0, convoy, csv_text, settings

NAMES = [field.name for field in fields(api.Results)]


def frame(rows):
    return pd.DataFrame(rows, columns=["id", "time", "lon", "lat"])


def as_lines(table):
    """The rows as they would be written, without the fields that are empty."""
    table = table.copy()
    for name in table.select_dtypes("datetimetz"):
        table[name] = table[name].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return [filled(row) for row in table.to_dict("records")]


def filled(line):
    return {key: v for key, v in line.items() if v is not None and v is not False and v == v}


@pytest.mark.flink
def test_the_api_and_the_job_agree(jvm, harbour_rows, tmp_path):
    (tmp_path / "in.csv").write_text(csv_text(harbour_rows))
    flags = {"model": "harbour", "parallelism": 2}
    run_files([str(tmp_path / "in.csv")], tmp_path / "out", settings(flags))
    results = api.run(frame(harbour_rows).sample(frac=1, random_state=0), **flags)
    for name in ("clusters", "forecasts", "transitions", "alerts"):
        lines = (tmp_path / "out" / f"{name}.jsonl").read_text().splitlines()
        assert as_lines(getattr(results, name)) == [filled(json.loads(x)) for x in lines] != []
    for name in ("events.csv", "events.jsonl", "tracks.jsonl", "transitions.jsonl"):
        assert (results.folder / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_a_stream_gives_what_a_whole_run_gives(harbour_rows):
    reports = frame(harbour_rows[:1200] + harbour_rows[2000:2500])
    stream = api.Stream(positions=True)
    parts = [stream.push(reports[at : at + 37][::-1]) for at in range(0, len(reports), 37)]
    parts.append(stream.finish())
    whole = api.run(reports, positions=True)
    for name in NAMES:
        streamed = [line for part in parts for line in as_lines(getattr(part, name))]
        assert sorted(streamed, key=str) == sorted(as_lines(getattr(whole, name)), key=str)


def test_late_and_unusable_rows_are_rejected_by_their_label():
    stream = api.Stream()
    assert stream.push(frame(convoy(range(10)))).rejects.empty
    odd = frame([*convoy([2], "d"), (None, 2e9, 1, 1), ("e", None, 1, 1)]).set_axis(list("xyz"))
    rejects = stream.push(odd).rejects
    assert rejects[["reason", "report"]].values.tolist() == [
        ["late", "x"],
        ["bad_id", "y"],
        ["bad_time", "z"],
    ]


@pytest.mark.parametrize(
    "respell",
    [
        lambda f: f.assign(time=pd.to_datetime(f.time, unit="s")),
        lambda f: f.assign(
            time=pd.to_datetime(f.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
        ),
        lambda f: f.assign(time=pd.to_datetime(f.time, unit="s").astype(str)),
        lambda f: f.assign(id=f.id.astype(float)),
        lambda f: f.assign(id=f.id.astype("category"), lon=f.lon.astype("Float64")),
        lambda f: f.assign(time=pd.to_datetime(f.time, unit="s").astype("timestamp[ns][pyarrow]")),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.assign(id=[int(x) if k % 2 else x for k, x in enumerate(f.id)]),
        lambda f: f.assign(time=pd.to_datetime(f.time, unit="s")).set_index(["id", "time"]),
        lambda f: f[["id", "time"]].assign(geometry=shapely.points(f.lon, f.lat)),
        lambda f: f[["id", "time"]].assign(geom=shapely.to_wkb(shapely.points(f.lon, f.lat))),
    ],
)
def test_column_types_do_not_matter(respell):
    reports = frame(convoy(range(6), "123"))
    assert as_lines(api.run(respell(reports)).clusters) == as_lines(api.run(reports).clusters) != []


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        (pd.DataFrame({"mmsi": []}), "no time column, no lon column"),
        (frame([("a", "01/02/2024 10:00", 1, 1)]), "--date-order"),
        (frame([("a", "soon", 1, 1)]), "no time that can be read"),
    ],
)
def test_mistakes(reports, message):
    with pytest.raises(api.UserError, match=message):
        api.run(reports)


@pytest.mark.parametrize("row", [0, 12, 29])
def test_one_wrong_clock_makes_no_report_of_another_late(row):
    rows = sorted(convoy(range(10)), key=lambda row: row[1])
    rows[row:row] = [("d", T0 + 86_400 + k, 1, 1) for k in range(2)]
    stream, reports = api.Stream(), frame(rows)
    parts = [stream.push(reports[: row + 2]), stream.push(reports[row + 2 :]), stream.finish()]
    assert "late" not in set(pd.concat(part.rejects for part in parts).reason)
    assert as_lines(pd.concat(part.clusters for part in parts))[0]["members"] == list("abc")


@pytest.mark.parametrize(
    "setting",
    [{"encoding": "cp1252"}, {"max_ahead": "1h"}, {"id_column": "@file"}],
)
def test_a_setting_that_cannot_be_heeded_is_refused(setting):
    with pytest.raises(api.UserError, match=next(iter(setting)).replace("_", ".")):
        api.run(frame(convoy(range(3))), **setting)


def test_no_reports_give_empty_tables_with_their_columns():
    results = api.run(frame([]))
    assert all(getattr(results, name).empty for name in NAMES)
    assert "members" in results.clusters


@pytest.mark.flink
def test_the_manuals_examples_run(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 3
    (tmp_path / "examples.py").write_text("\n".join(examples))
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)
