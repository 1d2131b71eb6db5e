"""Reading a run's files, thinning them, and what `comove report` writes."""

import base64
import gzip
import json
import os
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from flink_job.cli import main
from flink_job.report import moments, packing
from flink_job.report.moments import moment_of
from flink_job.report.ordered_lines import spans
from flink_job.report.packing import Schedule, pack
from flink_job.units import format_time
from tests.report.runs import lines_of, write_run
from tests.scenes import T0, settings


def unpacked(block):
    return json.loads(gzip.decompress(base64.b64decode(block)))


@examples(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3000)), max_size=40), st.booleans())
def test_spans_are_the_lines_of_each_time(tmp_path_factory, lines, last_newline):
    path = tmp_path_factory.mktemp("spans") / "clusters.jsonl"
    decoy = '"end":"2099-01-01T00:00:00Z"'
    texts = [
        (time, json.dumps({"members": [decoy, "x" * size], "end": format_time(time * 1000)}))
        for time, size in sorted(lines)
    ]
    path.write_text("\n".join(text for _, text in texts) + "\n" * (last_newline and bool(texts)))
    found = [(span.time, [a.decode().strip() for a in span.lines()]) for span in spans(path)]
    assert found == [(time, [a for _, a in run]) for time, run in groupby(texts, lambda a: a[0])]


@examples(derandomize=True)
@given(st.integers(1, 60), st.integers(0, 20), st.integers(0, 200), st.integers(0, 30))
def test_a_period_is_kept_if_it_touches_a_trail_or_a_horizon(stride, ahead, start, length):
    schedule = Schedule(first=0, last=12_000, step=60, horizon=60 * ahead, stride=stride)
    stops = range(100 - 200 * stride, 400, stride)
    touches = any(stop - 10 <= start + length and start <= stop + ahead for stop in stops)
    assert schedule.keeps(60 * start, 60 * (start + length)) == touches


def test_a_run_that_does_not_fit_keeps_fewer_times_whole(tmp_path, harbour_rows, monkeypatch):
    folder = write_run(tmp_path / "run", harbour_rows, settings(predictor="kinematic"))
    summary = json.loads((folder / "summary.json").read_text())
    whole = pack(folder, summary)
    assert (whole.schedule.stride, whole.thinned) == (1, set())
    most = sum(map(len, [whole.history, *whole.blocks])) * 2 // 3
    monkeypatch.setattr(packing, "MAX_PACKED_BYTES", most)
    thin = pack(folder, summary)
    assert sum(map(len, [thin.history, *thin.blocks])) <= most
    assert len(thin.stops) > 5 and thin.schedule.stride > 1
    all_frames, frames = (
        {frame["time"]: frame for block in packed.blocks for frame in unpacked(block)}
        for packed in (whole, thin)
    )
    forecasts = sum(len(frame.get("groups", ())) for frame in all_frames.values())
    assert forecasts == summary["lines"]["forecasts"]
    for stop in (stop for stop in thin.stops if stop + 300 <= whole.stops[-1]):
        assert frames[stop] == all_frames[stop]
        assert frames[stop + 300]["slice"] == all_frames[stop + 300]["slice"]


def test_the_slider_ends_with_the_input(folder):
    line = lines_of(folder / "alerts.jsonl")[-1] | {"issued": format_time(1000 * (T0 + 3000))}
    (folder / "alerts.jsonl").write_text(json.dumps(line))
    packed = pack(folder, json.loads((folder / "summary.json").read_text()))
    assert packed.stops == [T0 + 60 * m for m in range(41)]


def test_too_many_groups_leave_the_largest_distinct_ones(monkeypatch):
    monkeypatch.setattr(moments, "MAX_GROUPS", 2)
    time = format_time(0)
    line = {"id": "c", "type": "clique", "start": time, "end": time, "centre": [1, 2]}
    lines = [json.dumps(line | {"members": list(ids)}) for ids in ("xy", "abcd", "abcde", "pqr")]
    moment = moment_of(0, {"clusters": lines})
    assert ["".join(group[2]) for group in moment.history["groups"]] == ["abcde", "pqr"]
    assert moment.thinned == {"groups"}


def test_thinned_alerts_keep_their_outcomes(folder, monkeypatch):
    first = lines_of(folder / "alerts.jsonl")[0]
    lines = [
        first | {"id": f"a{k}", "status": s} for s in ("raised", "withdrawn") for k in range(40)
    ]
    size = (folder / "alerts.jsonl").write_text("".join(json.dumps(a) + "\n" for a in lines))
    monkeypatch.setattr(packing, "_MAX_ALERT_BYTES", size // 2)
    packed = pack(folder, json.loads((folder / "summary.json").read_text()))
    ids = [a["id"] for history in unpacked(packed.history) for a in history.get("alerts", ())]
    assert 0 < len(ids) == 2 * len(set(ids)) < 80 and packed.thinned == {"alerts"}


def test_geojson_has_a_point_for_each_line(folder, capsys):
    assert main(["report", str(folder), "--geojson"]) == 0
    assert str(folder / "report.html") in capsys.readouterr().out
    for output in ("clusters", "forecasts"):
        collection = json.loads((folder / f"{output}.geojson").read_text())
        lines = lines_of(folder / f"{output}.jsonl")
        assert collection["type"] == "FeatureCollection" and lines
        for feature, line in zip(collection["features"], lines, strict=True):
            fields = feature["properties"]
            assert feature["geometry"] == {"type": "Point", "coordinates": line.pop("centre")}
            assert [fields[side] for side in ("west", "south", "east", "north")] == line.pop(
                "bounds"
            )
            assert fields.items() >= (line | {"size": len(line["members"])}).items()


def test_geojson_of_an_empty_run_is_valid(tmp_path):
    assert main(["report", str(write_run(tmp_path, [], settings())), "--geojson"]) == 0
    assert json.loads((tmp_path / "forecasts.geojson").read_text())["features"] == []


def spoil_forecasts(run, change):
    path = run / "forecasts.jsonl"
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (lambda run: (run / "summary.json").unlink(), [], "holds no finished run"),
        (lambda run: (run / "forecasts.jsonl").unlink(), [], "lacks forecasts.jsonl"),
        (lambda run: os.truncate(run / "tracks.jsonl", 5000), [], "whole lines, but the run wrote"),
        (lambda run: spoil_forecasts(run, lambda lines: lines[:-1]), [], "forecasts.jsonl has "),
        (lambda run: spoil_forecasts(run, lambda lines: []), [], "has 0 whole lines"),
        (lambda run: spoil_forecasts(run, reversed), [], "not as comove wrote them; restore"),
        (lambda run: (run / "summary.json").write_text('{"format": 2}'), [], "a later comove"),
        (lambda run: None, ["--tiles", "tiles.test"], "--tiles: give an address"),
    ],
)
def test_mistakes_get_a_message_and_no_page(folder, capsys, spoil, flags, message):
    spoil(folder)
    assert main(["report", str(folder), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not list(folder.glob("*report*"))
