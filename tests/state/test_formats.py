from pathlib import Path
from typing import get_type_hints

import numpy as np
import pytest

from flink_job.predictors import Kinematic
from flink_job.stages.engine import Engine
from flink_job.state import formats
from flink_job.state.migrations import version_of
from flink_job.state.packing import StateError, pack, unpack
from tests.scenes import reports, settings, wandering


def assert_same(one, other):
    if isinstance(one, tuple):
        assert type(one) is type(other)
        for a, b in zip(one, other, strict=True):
            assert_same(a, b)
    else:
        np.testing.assert_array_equal(one, other, strict=True)


def test_everything_comes_back_as_it_was():
    batch, engine = reports(wandering(0) * 2), Engine(settings(), Kinematic())
    for observed, forecast, *_ in engine.run([batch]):
        values = [batch, *observed.parts, engine.tracks, engine.observed, engine.ledger]
        values += [engine.ongoing, *engine.sightings.values()]
        for value in values + ([forecast.predicted, forecast.new_groups] if forecast else []):
            assert_same(formats.decode(formats.encode(value)), value)


def test_arrays_of_any_shape_keep_their_names():
    arrays = {"a": np.asarray(3), "b.c": np.arange(24.0).reshape(2, 3, 4), "d": np.empty((0, 5))}
    stored = unpack(pack("kind", 7, arrays))
    assert (stored.kind, stored.version, list(stored.arrays)) == ("kind", 7, list(arrays))
    assert_same(tuple(stored.arrays.values()), tuple(arrays.values()))


def names_in(kind, prefix=""):
    for name, hint in get_type_hints(kind).items():
        if hasattr(hint, "_fields"):
            yield from names_in(hint, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_no_field_changes_without_a_new_version():
    """If this fails, add a migration, and a line for the new version to the list."""
    listed = Path(__file__).with_name("versions.txt").read_text().splitlines()
    for name, kind in formats.KINDS.items():
        [line] = (each for each in listed if each.startswith(f"{name} {version_of(name)}: "))
        assert line.partition(": ")[2].split() == list(names_in(kind))


@pytest.mark.parametrize(
    ("packed", "message"),
    [
        (pack("tracks", 99, {}), "has version 99"),
        (pack("novel", 1, {}), "does not know"),
        (b"pickle" + bytes(40), "not comove's"),
        (pack("tracks", 1, {"x": np.zeros(1)}).replace(b'"<f8"', b'"|O" '), "type object"),
    ],
)
def test_foreign_state_is_refused(packed, message):
    with pytest.raises(StateError, match=message):
        formats.decode(packed)
