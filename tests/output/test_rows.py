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
