"""Batches of position reports, and the reasons for which one is not used."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.arrays import narrowed, sorting_order, text_digest
from flink_job.kernels import F32, F64, I64, U8, U64, Bools, Ids, kernel
from flink_job.objects.attributes import NO_ATTRIBUTES, Attributes, stacked

MAX_ID_BYTES = 128
NO_TIME = -(2**62)  # before every real time
ROLLOVER_DAYS = 1024 * 7  # GPS counts weeks in ten bits, so old receivers are this far behind
DAY_MS = 86_400_000


class Reason(IntEnum):
    """Why a report was rejected. The numbers are stored in savepoints; 0 means used."""

    UNREADABLE = 1
    BAD_ID = 2
    BAD_TIME = 3
    NO_POSITION = 4
    IMPOSSIBLE_POSITION = 5
    REPEAT = 6
    CONFLICT = 7
    TOO_FREQUENT = 8
    JUMP = 9
    TOO_LONG = 10
    NOT_A_POSITION = 11
    LATE = 12
    FUTURE = 13
    STALE = 14
    IMPRECISE = 15
    WEEK_ROLLOVER = 16


class Texts(NamedTuple):
    """UTF-8 texts laid end to end: text i is `data[offsets[i]:offsets[i + 1]]`."""

    offsets: I64
    data: U8

    @staticmethod
    def of(texts: Sequence[bytes]) -> "Texts":
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        return Texts(offsets, np.frombuffer(bytearray().join(texts), np.uint8))

    @staticmethod
    def joined(parts: Sequence["Texts"]) -> "Texts":
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        return Texts(np.cumsum(lengths), np.concatenate([part.data for part in parts]))

    def take(self, rows: NDArray) -> "Texts":
        return Texts(*_take_texts(self.offsets, self.data, rows.astype(np.int64, copy=False)))

    def digests(self) -> U64:
        return _text_digests(self.offsets, self.data)


class Reports(NamedTuple):
    """Reports in any order. `raw` holds each as it came, in case it is rejected."""

    id: Ids
    time_ms: I64
    lon: F64
    lat: F64
    raw: Texts
    error_m: F32 = np.empty(0, np.float32)  # of coarse fixes, 0 for others; empty if none is coarse
    attributes: Attributes = NO_ATTRIBUTES  # what each says of its object
    is_static: Bools = np.empty(0, np.bool_)  # it says nothing else; empty if none is

    @staticmethod
    def none() -> "Reports":
        return Reports(
            np.empty(0, "S1"), np.empty(0, np.int64), np.empty(0), np.empty(0), Texts.of([])
        )

    @staticmethod
    def joined(parts: Sequence["Reports"]) -> "Reports":
        if len(parts) < 2:
            return parts[0] if parts else Reports.none()
        counts = [len(part.id) for part in parts]
        return Reports(
            np.concatenate([part.id for part in parts]),
            np.concatenate([part.time_ms for part in parts]),
            np.concatenate([part.lon for part in parts]),
            np.concatenate([part.lat for part in parts]),
            Texts.joined([part.raw for part in parts]),
            stacked([part.error_m for part in parts], counts),
            Attributes.joined([part.attributes for part in parts], counts),
            stacked([part.is_static for part in parts], counts),
        )

    def take(self, rows: NDArray) -> "Reports":
        return Reports(
            narrowed(self.id[rows]),
            self.time_ms[rows],
            self.lon[rows],
            self.lat[rows],
            self.raw.take(rows),
            self.error_m[rows] if len(self.error_m) else self.error_m,
            self.attributes.take(rows),
            self.is_static[rows] if len(self.is_static) else self.is_static,
        )

    def where(self, wanted: Bools) -> "Reports":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def errors_m(self) -> F32:
        """One for each report."""
        return self.error_m if len(self.error_m) else np.zeros(len(self.id), np.float32)

    def rejected(self, reason: U8) -> "Rejects":
        """Those with a `Reason` other than 0."""
        rows = np.flatnonzero(reason)
        return Rejects(reason[rows], self.time_ms[rows], self.raw.take(rows))

    def grouped(self, keys: I64) -> list[tuple[int, "Reports"]]:
        """The reports of each key, keys ascending."""
        if not len(keys):
            return []
        if (least := keys.min()) == keys.max():
            return [(int(least), self._replace(id=narrowed(self.id)))]
        order = sorting_order(keys - least)
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        return [(int(keys[rows[0]]), self.take(rows)) for rows in groups]


class Rejects(NamedTuple):
    reason: U8
    time_ms: I64
    raw: Texts

    @staticmethod
    def joined(parts: Sequence["Rejects"]) -> "Rejects":
        """All of them, in an order that depends on their content alone."""
        reason = np.concatenate([part.reason for part in parts])
        time_ms = np.concatenate([part.time_ms for part in parts])
        raw = Texts.joined([part.raw for part in parts])
        order = np.lexsort((reason, raw.digests(), time_ms))
        return Rejects(reason[order], time_ms[order], raw.take(order))


def step_of(time_ms: I64, step_ms: int) -> I64:
    """The step that takes each report: step T takes the times in (T - step, T]."""
    return -(-time_ms // step_ms) * step_ms


@kernel
def _take_texts(offsets: I64, data: U8, rows: I64) -> tuple[I64, U8]:
    new_offsets = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        new_offsets[i + 1] = new_offsets[i] + offsets[row + 1] - offsets[row]
    new_data = np.empty(new_offsets[-1], np.uint8)
    for i, row in enumerate(rows):
        source, target = np.uint64(offsets[row]), np.uint64(new_offsets[i])
        for k in range(np.uint64(offsets[row + 1] - offsets[row])):
            new_data[target + k] = data[source + k]
    return new_offsets, new_data


@kernel
def _text_digests(offsets: I64, data: U8) -> U64:
    digests = np.empty(len(offsets) - 1, np.uint64)
    for i in range(len(digests)):
        digests[i] = text_digest(data[offsets[i] : offsets[i + 1]])
    return digests
