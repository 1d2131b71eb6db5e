import json

import numpy as np
import pytest

from flink_job.arrays import numbered, side_by_side, sorting_order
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


@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("count", [7, 3000])
def test_parts_lie_side_by_side_at_their_numbers(count, shape):
    random = np.random.default_rng(count)
    numbers = np.split(random.permutation(count).astype(np.int32)[2:], [0, count // 3])
    parts = [random.random((*shape, len(each))).astype(np.float32) for each in numbers]
    plain = np.full((*shape, count), np.nan, np.float32)
    for part, columns in zip(parts, numbers, strict=True):
        for k, column in enumerate(columns):
            plain[..., column] = part[..., k]
    np.testing.assert_array_equal(side_by_side(parts, numbers, count, np.nan), plain, strict=True)


@pytest.mark.parametrize("seed", range(20))
def test_keys_are_sorted_whichever_of_their_bits_vary(seed):
    random = np.random.default_rng(seed)
    varying, fixed = random.integers(2**63, size=2) & random.integers(2**63, size=2)
    keys = random.integers(2**63, size=random.integers(600)) & varying | fixed
    assert sorting_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
