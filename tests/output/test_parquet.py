"""A run's folder in Parquet says what the one in JSON Lines says."""

import json
import re
from datetime import UTC, datetime

import pandas as pd
import pyarrow.parquet as pq
import pytest

import comove
from flink_job.cli import main
from flink_job.cli.demo import SAMPLE
from flink_job.errors import UserError
from flink_job.output import parquet
from flink_job.output.files import lines_of
from flink_job.output.lines import OUTPUTS
from tests.output.test_rows import filled
from tests.report.runs import meeting


@pytest.fixture(scope="module")
def reports():
    frame = pd.read_csv(SAMPLE, dtype={"id": str})[:2500]
    frame["name"] = frame.id.map(lambda each: None if each[-1] < "5" else f'Ø "{each}"\u2028')
    return pd.concat([frame, frame[:3], frame[:1].assign(time=None)], ignore_index=True)


@pytest.fixture(scope="module")
def folders(tmp_path_factory, reports):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "_GROUP_BYTES", 100_000)
        return [
            comove.run(
                reports,
                out=tmp_path_factory.mktemp(form) / "run",
                output_format=form,
                positions=True,
                progress=False,
            ).folder
            for form in ("jsonl", "parquet")
        ]


@pytest.mark.parametrize("output", OUTPUTS)
def test_each_output_has_the_same_rows(folders, output):
    plain, packed = ([filled(json.loads(x)) for x in lines_of(each, output)] for each in folders)
    assert plain
    assert packed == plain
    assert not (folders[1] / f"{output}.jsonl").exists()


def test_columns_have_their_types(folders):
    [row] = pq.read_table(folders[1] / "forecasts.parquet")[:1].to_pylist()
    line = json.loads(next(lines_of(folders[0], "forecasts")))
    assert row["issued"] == datetime.fromisoformat(line["issued"]).astimezone(UTC)
    assert (row["members"], row["crowded"]) == (line["members"], False)


def test_report_writes_the_same_from_both(folders):
    for folder in folders:
        assert not main(["report", str(folder), "--geojson", "--xlsx"])
    for name in ("report.html", "events.csv", "events.geojson"):
        assert (folders[0] / name).read_bytes() == (folders[1] / name).read_bytes()
    assert not list(folders[1].glob(".*"))


def small_run(out, **options):
    frame = pd.DataFrame(meeting(), columns=["id", "time", "lon", "lat"])
    return comove.run(frame, out=out, predictor="kinematic", progress=False, **options)


@pytest.mark.parametrize("damage", [lambda x: x[:-100], lambda x: x[:60] + bytes(40) + x[100:]])
def test_a_damaged_file_is_named(tmp_path, damage):
    run, path = small_run(tmp_path, output_format="parquet"), tmp_path / "forecasts.parquet"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=re.escape(f"{path} is damaged")):
        run.map()


def test_outputs_without_rows_are_there_and_give_a_page(tmp_path):
    run = small_run(tmp_path, output_format="parquet", min_size=50)
    assert "members" in pq.read_table(tmp_path / "clusters.parquet").column_names
    assert run.map().text


def test_a_run_replaces_one_in_the_other_format(tmp_path):
    for form, other in (("jsonl", "parquet"), ("parquet", "jsonl"), ("jsonl", "parquet")):
        small_run(tmp_path, output_format=form, overwrite=True)
        assert (tmp_path / f"clusters.{form}").exists()
        assert not list(tmp_path.glob(f"*.{other}"))


def test_the_users_own_parquet_file_is_no_result(tmp_path):
    own = tmp_path / "positions.parquet"
    pd.DataFrame(meeting(), columns=["id", "time", "lon", "lat"]).to_parquet(own)
    options = {"out": tmp_path, "overwrite": True, "predictor": "kinematic", "progress": False}
    for source in (own, tmp_path):
        assert len(comove.run(source, **options).clusters)
    for source in (own, tmp_path):
        with pytest.raises(UserError, match="would replace the input"):
            comove.run(source, output_format="parquet", **options)
    assert len(pd.read_parquet(own)) == len(meeting())
