"""The compiled writers of lines, against the same results as plain rows."""

import json

import orjson
import pytest

from flink_job.output.rows import rows_of
from flink_job.stages.engine import Engine
from flink_job.units import parse_time
from tests.scenes import outputs, reports, settings, wandering


def filled(line):
    return {key: value for key, value in line.items() if value is not None and value is not False}


@pytest.mark.parametrize("flags", [{"model": "harbour"}, {"survivals": True, "positions": True}])
@pytest.mark.parametrize("seed", range(3))
def test_lines_say_what_rows_say(seed, flags):
    rows, chosen = wandering(seed) * 2, settings(flags, tracks=False)
    found = rows_of(Engine(chosen).run([reports(rows)]), chosen)
    assert {"split", "absorbed"} < {row["event"] for row in found["transitions"]}
    for output, lines in outputs(rows, chosen).items():
        plain = json.loads(orjson.dumps(found[output], option=orjson.OPT_UTC_Z))
        assert list(map(filled, plain)) == list(map(filled, lines))


def test_a_brief_run_leaves_out_lines_and_changes_none():
    full, brief = (outputs(wandering(0), settings(brief=each)) for each in (False, True))
    for line in (*full["forecasts"], *brief["forecasts"]):
        del line["probability"]  # it is calibrated on what is written

    def is_fleeting(line):
        start, end, issued = (parse_time(line[key]) for key in ("start", "end", "issued"))
        return end - start == settings().min_duration_ms and end < issued + settings().horizon_ms

    connected = [line for line in full["forecasts"] if line["type"] == "connected"]
    assert brief["forecasts"] == [line for line in connected if not is_fleeting(line)]
    assert 0 < len(brief["forecasts"]) < len(connected) < len(full["forecasts"])
    observed = [x for x in full["transitions"] if x["type"] == "connected" and not x["issued"]]
    assert brief["transitions"] == observed != []
    for output in ("clusters", "alerts", "events"):
        assert brief[output] == full[output]


def test_a_brief_run_of_cliques_alone_forecasts_them():
    found = outputs(wandering(0), settings(brief=True, types="clique"))
    assert {line["type"] for line in found["forecasts"]} == {"clique"}
    assert settings(profile="urban").brief
