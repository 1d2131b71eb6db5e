"""The encoding of everything that a checkpoint can hold: state, and records waiting in windows.

A value is a NamedTuple of arrays, numbers and other such tuples, and its fields' dotted names are
its format. To add, rename or reshape a field, give its kind one more step in `migrations.py`.
"""

import functools
from typing import Any, get_type_hints

import numpy as np

from flink_job.alerts.groups import Groups
from flink_job.events.company import Sighting
from flink_job.memory.store import Piece
from flink_job.memory.tiles import Visitors
from flink_job.output.journal import JournalState, StoredChunk
from flink_job.output.lines import ForecastLines
from flink_job.predictors.checks import Checks
from flink_job.reading.messages import Messages
from flink_job.stages.alert import Ledger, ObservedGroups
from flink_job.stages.calibrate import Calibration, Cases
from flink_job.stages.clock import ClockState, Partition
from flink_job.stages.describe import Known
from flink_job.stages.events import Foretold, ObservedCompany, Ongoing
from flink_job.stages.follow import Observation
from flink_job.stages.observe import ObservedScene
from flink_job.stages.predict import Predicted
from flink_job.state.migrations import migrated, version_of
from flink_job.state.packing import Arrays, Packed, pack, unpack
from flink_job.tracks.reports import Reports
from flink_job.tracks.tracks import Tracks

KINDS: dict[str, Any] = {  # savepoints hold these names, so they never change
    "messages": Messages,
    "progress": Partition,
    "clock": ClockState,
    "reports": Reports,
    "tracks": Tracks,
    "visitors": Visitors,
    "piece": Piece,
    "checks": Checks,
    "observed": Observation,
    "outlook": Predicted,
    "watch": ObservedScene,
    "groups": Groups,
    "facts": ObservedGroups,
    "ledger": Ledger,
    "journal": JournalState,
    "chunk": StoredChunk,
    "known": Known,
    "company": ObservedCompany,
    "foretold": Foretold,
    "ongoing": Ongoing,
    "sighting": Sighting,
    "cases": Cases,
    "curve": Calibration,
    "lines": ForecastLines,
}
_NAMES = {each: name for name, each in KINDS.items()}


def encode(value: tuple) -> bytes:
    kind = _NAMES[type(value)]
    return pack(kind, version_of(kind), arrays_of(value))


def decode(packed: Packed) -> Any:
    """A value of one of the `KINDS`, whichever release stored it."""
    stored = unpack(packed)
    arrays = migrated(stored)
    return _built(KINDS[stored.kind], arrays, "")


def arrays_of(value: Any, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for name, part in zip(value._fields, value, strict=True):
        if isinstance(part, tuple):
            arrays |= arrays_of(part, f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(part)
    return arrays


def _built(kind: Any, arrays: Arrays, prefix: str) -> Any:
    return kind._make(
        [
            _built(inner, arrays, f"{name}.") if inner else _plain(arrays[name])
            for name, inner in _fields(kind, prefix)
        ]
    )


def _plain(array: np.ndarray) -> Any:
    return array if array.ndim else array.item()


@functools.cache
def _fields(kind: type, prefix: str) -> list[tuple[str, type | None]]:
    """Each field's dotted name, and its type if that is a NamedTuple."""
    hints = get_type_hints(kind).items()
    return [(prefix + name, hint if hasattr(hint, "_fields") else None) for name, hint in hints]
