import json

import numpy as np

from flink_job.arrays import numbered, sorting_order
from flink_job.output.json_text import put_number, put_time
from flink_job.units import format_time
from tests.scenes import convoy, outputs, settings


def written(put, value):
    out = np.zeros(64, np.uint8)
    return json.loads(out[: put(out, 0, value)].tobytes())


def test_times_match_the_calendar():
    for time_ms in [0, 951_782_400_000, *np.random.default_rng(0).integers(0, 2.5e14, 3000)]:
        assert written(put_time, time_ms) == format_time(time_ms)


def test_numbers_keep_six_decimals():
    for value in [
        0.0,
        -1e-9,
        100.0,
        -0.5,
        9.9999999,
        *np.random.default_rng(0).uniform(-180, 180, 3000),
    ]:
        assert written(put_number, value) == round(value, 6)


def test_any_id_stays_text():
    names = ['a"b\\', "tab\tand\nline", "Ægir 船 🚢", "007"]
    result = outputs(convoy(range(4), names) * 2, settings(positions=True))
    assert result["clusters"][0]["members"] == result["tracks"][-1]["ids"] == sorted(names)
    assert {line["id"] for line in result["positions"]} == set(names)
    assert {line["report"].split(",")[0] for line in result["rejects"]} == set(names)


def test_sorting_and_numbering_match_numpy():
    random = np.random.default_rng(0)
    for size in (0, 1, 7, 300, 5000):
        keys = random.integers(0, 2**63 - 1, size) >> random.integers(0, 63, size)
        assert sorting_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
        ids = np.array([("é" * (key % 9) + str(key % 50)).encode() for key in keys], "S")
        distinct, [numbers] = numbered(ids)
        assert distinct.tolist() == sorted(set(ids.tolist()))
        assert distinct[numbers].tolist() == ids.tolist()
