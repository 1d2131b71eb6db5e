"""Remembered reports, laid out so that a track can be walked and a place can be looked up.

Each is on the list of its track, and on those of the grid cells that it lies in. There are grids
of several sizes, and the coarser ones list fewer reports of a track. An index follows from the
order of its samples alone, so one that is built anew after a restart answers as before.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flink_job.arrays import scrambled
from flink_job.kernels import F32, I32, I64, U64, Bools, kernel
from flink_job.memory.lists import Lists, append, key_of, slot_of

CELLS_M = (600.0, 2400.0, 9600.0, 38_400.0)
SPANS_S = (60, 240, 600)  # an approach is the mean velocity over each of these
_LISTED_PER_CELL = 6  # about this often while a track crosses it
_LISTED_EVERY_S = 120  # in the finest grid, also if it lies still
_CHUNK = 16_384

ROW = np.dtype(
    [
        ("place", "c8"),
        ("approach", "c8", len(SPANS_S)),
        ("time_s", "f8"),
        ("owner", "u8"),
        ("rank", "i4"),  # on its track's list
        ("joined", "?"),
        ("seeded", "?"),  # it comes from a model, which has tracks of its own
    ],
    align=True,
)


class Samples(NamedTuple):
    """Remembered reports. Those of one owner in one tile are in the order of time."""

    owner: U64  # the digest of its id
    tile: I32
    time_ms: I64
    place_m: F32  # [sample, east and north] on the tile's map
    joined: Bools  # a segment leads here from its owner's sample before

    @staticmethod
    def chained(parts: Sequence["Samples"]) -> "Samples":
        return Samples._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> "Samples":
        return Samples._make(column[rows] for column in self)


class Index:
    def __init__(self) -> None:
        self.rows, self.lists, self._count = np.empty(0, ROW), Lists.none(), 0

    def add(self, samples: Samples, *, seeded: bool = False) -> None:
        total = len(samples.owner)
        if self._count + total > len(self.rows):
            rows = np.empty((self._count + total) * 3 // 2, ROW)
            rows[: self._count] = self.rows[: self._count]
            self.rows = rows
        for start in range(0, total, _CHUNK):
            some = samples.take(slice(start, start + _CHUNK)) if total > _CHUNK else samples
            self.lists = self.lists.with_room((1 + len(CELLS_M)) * len(some.owner))
            _insert(self.rows, self._count, self.lists, some, seeded)
            self._count += len(some.owner)


@kernel
def track_key(owner: np.uint64, tile: int, seeded: bool) -> np.uint64:
    return key_of(owner, 2 * tile + seeded)


@kernel
def cell_key(tile: int, grid: int, column: int, row: int) -> np.uint64:
    return scrambled(np.uint64((((tile * 4 + grid) << 20) + column << 20) + row))


@kernel
def place_at(
    rows: np.ndarray, items: I32, low: int, high: int, at: int, time_s: float
) -> tuple[complex, int, float]:
    """Where the track `items[low:high]` is at that time, walking from item `at` up to any break.

    Returns the place, the item at or before it, and by how long the track falls short of the time.
    """
    while at > low and rows[items[at]].joined and rows[items[at]].time_s > time_s:
        at -= 1
    row = rows[items[at]]
    if row.time_s >= time_s:
        return complex(row.place), at, row.time_s - time_s
    while at + 1 < high and rows[items[at + 1]].joined:
        later = rows[items[at + 1]]
        if later.time_s > time_s:
            share = (time_s - row.time_s) / (later.time_s - row.time_s)
            return row.place + (later.place - row.place) * share, at, 0.0
        at, row = at + 1, later
    return complex(row.place), at, time_s - row.time_s


@kernel
def _insert(rows: np.ndarray, first: int, lists: Lists, samples: Samples, seeded: bool) -> None:
    slots, items, _ = lists
    for i, tile in enumerate(samples.tile):
        row, key = rows[first + i], track_key(samples.owner[i], tile, seeded)
        append(lists, key, first + i)
        track = slots[slot_of(slots, key)]
        low, high = np.int64(track.start), np.int64(track.start + track.count)
        row.place = complex(samples.place_m[i, 0], samples.place_m[i, 1])
        row.time_s, row.owner, row.seeded = samples.time_ms[i] / 1000, samples.owner[i], seeded
        row.rank, row.joined = track.count - 1, samples.joined[i] and track.count > 1
        if not row.joined:
            continue
        at = int(high - 1)
        for k, span_s in enumerate(SPANS_S):
            then, at, short_s = place_at(rows, items, low, high, at, row.time_s - span_s)
            row.approach[k] = (row.place - then) * (1 / (span_s - short_s))
        before = rows[items[high - 2]]
        due = row.time_s // _LISTED_EVERY_S != before.time_s // _LISTED_EVERY_S
        for grid, cell_m in enumerate(CELLS_M):
            fine_m = cell_m / _LISTED_PER_CELL
            if (due and grid == 0) or _cell(row.place, fine_m) != _cell(before.place, fine_m):
                column, line = _cell(row.place, cell_m)
                append(lists, cell_key(tile, grid, column, line), first + i)


@kernel
def _cell(place: np.complex64, size_m: float) -> tuple[int, int]:
    return math.floor(place.real / size_m), math.floor(place.imag / size_m)
