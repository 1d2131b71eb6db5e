"""The compiled writers of lines, against the same results as plain rows."""

import json

import orjson
import pytest

from flink_job.output.rows import rows_of
from flink_job.stages.engine import Engine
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


def test_only_the_detailed_types_are_forecast_and_the_rest_stays_as_it_is():
    rows = wandering(0)
    full, brief = (
        outputs(rows, settings(detail_types=x)) for x in ("clique,connected", "connected")
    )
    for lines in (full["forecasts"], brief["forecasts"]):
        for line in lines:
            del line["probability"]  # it is calibrated on what is written
    for output in ("forecasts", "transitions"):
        assert {line["type"] for line in full[output]} == {"clique", "connected"}
        assert brief[output] == [line for line in full[output] if line["type"] == "connected"]
    for output in ("clusters", "alerts", "events"):
        assert brief[output] == full[output]


def test_a_run_of_one_type_has_its_details():
    assert settings(profile="urban", types="clique").detailed == ("clique",)
    assert settings(profile="urban").detailed == ("connected",)
