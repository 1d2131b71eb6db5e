"""What `tracks.jsonl` holds for a map, against the reports and the other outputs."""

import numpy as np
import pytest

from flink_job.output import map_lines
from flink_job.stages.follow import follow
from flink_job.tracks import latest
from flink_job.tracks.latest import Latest
from flink_job.tracks.tracks import Tracks
from tests.scenes import T0, at, convoy, minute, outputs, reports, sailing, settings, wandering

KINEMATIC = {"predictor": "kinematic"}


def observed(result):
    return [line for line in result["tracks"] if not line["issued"]]


@pytest.mark.parametrize("horizon", ["0min", "5min"])
def test_latest_is_each_objects_last_report_from_the_first_step_on(horizon):
    rows = sorted(
        [(name, time - 17, *place) for name, time, *place in wandering(3)], key=lambda row: row[1]
    )
    lines = [
        line["latest"] for line in observed(outputs(rows, settings(KINEMATIC, horizon=horizon)))
    ]
    assert [minute(line["time"]) for line in lines[:14]] == list(range(14))
    for line in lines:
        now = T0 + 60 * minute(line["time"])
        last = {
            name: (now - time, lon, lat) for name, time, lon, lat in rows if 0 <= now - time <= 360
        }
        assert line["ids"] == sorted(last) and line["total"] == len(last)
        np.testing.assert_allclose(
            list(zip(line["age_s"], line["lon"], line["lat"], strict=True)),
            [last[name] for name in sorted(last)],
            atol=6e-6,
        )


def test_speed_and_course_are_those_since_the_report_before():
    rows = [("a", T0 + 60 * m, *at(-180 * m, 240 * m)) for m in range(2)]
    first, second, *_ = (line["latest"] for line in observed(outputs(rows, settings(KINEMATIC))))
    assert (first["speed_mps"], first["course"]) == ([None], [None])
    assert (second["speed_mps"], second["course"]) == ([5], [323])


def test_the_sample_does_not_depend_on_the_shards(monkeypatch):
    monkeypatch.setattr(latest, "MAX_OBJECTS", 5)
    rows = wandering(0, objects=40, minutes=1)

    def sample(shards):
        batches = (reports(rows[k::shards]) for k in range(shards))
        parts = [follow(Tracks.none(), each, 1000 * T0, settings())[1].latest for each in batches]
        return Latest.joined(parts).ids.tolist()

    assert sample(1) == sample(3) and len(sample(1)) == 5


def test_together_lists_the_clusters_that_have_lasted_long_enough(monkeypatch):
    def listed(result):
        return {
            (minute(line["time"]), each["id"], each["type"], each["start"], *each["members"])
            for line in observed(result)
            for each in line["together"]
        }

    rows, chosen = wandering(1), settings(horizon="0min")
    result = outputs(rows, chosen)
    ended = {
        (line["id"], line["type"], line["start"], *line["members"]): line
        for line in result["clusters"]
    }
    assert {each[1:] for each in listed(result)} == ended.keys()
    assert {(minute(line["end"]), *key) for key, line in ended.items()} <= listed(result)
    monkeypatch.setattr(map_lines, "MAX_TOGETHER", 1)
    assert set() < listed(outputs(rows, chosen)) < listed(result)


def test_every_forecast_has_the_paths_of_all_that_move():
    rows = sailing("loner", range(9), 9000) + sailing("moored", range(9), -9000, speed_mps=0)
    for more, members in (([], []), (convoy(range(9)), ["a", "b", "c"])):
        lines = [
            line for line in outputs(rows + more, settings(KINEMATIC))["tracks"] if line["issued"]
        ]
        assert [minute(line["issued"]) for line in lines] == list(range(9))
        assert (lines[-1]["ids"], lines[-1]["others"]["ids"]) == (members, ["loner"])
        assert lines[-1]["others"]["lon"][0][-1] == pytest.approx(at(300 * 23, 0)[0], abs=1e-4)
