"""Analogues: remembered moments at which an object came to this place in this way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.kernels import F32, F64, I32, U64, Bools, kernel
from flink_job.memory.index import CELLS_M, cell_key, track_key
from flink_job.memory.lists import Lists, slot_of

# An analogue's place in the answer says how it was chosen. The likest comes first in each view.
OWN, OTHERS, TIMELY = range(3)  # the object's own past; other objects'; anyone's at this time
VIEW_STARTS = (0, 7, 14, 20)
ANALOGUES = VIEW_STARTS[-1]

RADIUS = 12.0  # in minutes of travel
APPROACH_WEIGHTS = (1.5, 2.0, 2.0)
NEWEST = (1024, 128, 128, 128)  # reports that are read from a cell of each grid
ENOUGH = 400  # reports, after which no coarser grid is read
YOUNGEST_S, YOUNGEST_OWN_S = 90, 600  # younger moments have no future yet, or are the present
PASSAGE_S = 300  # moments of one track that are this close count once


class Queries(NamedTuple):
    owner: U64
    tile: I32
    time_s: F64
    place: NDArray[np.complex128]  # on the tile's map
    approach: NDArray[np.complex64]  # [query, span], on that map too
    unit_mps: F32  # the speed by which likeness is measured
    own_only: Bools


class Matches(NamedTuple):
    rows: I32  # [query, analogue]; -1 where there are too few
    unlikeness: F32
    read: I32  # per query: how many reports were compared with it


@kernel
def _squared(value: np.complex64) -> np.float32:
    return value.real * value.real + value.imag * value.imag


@kernel
def lateness_s(elapsed_s: float, period_s: float) -> float:
    """How much later than then it is on a clock with this period."""
    return elapsed_s - period_s * np.rint(elapsed_s * (1 / period_s))


@kernel
def untimeliness(elapsed_s: float) -> float:
    """Timetables repeat by the hour and by the day."""
    hour, day = lateness_s(elapsed_s, 3600) * (1 / 240), lateness_s(elapsed_s, 86_400) * (1 / 7200)
    return min(hour * hour, 12.0) + min(day * day, 4.0)


@kernel
def may_have_analogues(lists: Lists, queries: Queries) -> Bools:
    """Most objects that may draw only on their own past have none. This is quick to see."""
    may, slots = ~queries.own_only, lists.slots
    for i in np.flatnonzero(queries.own_only):
        for seeded in (False, True):
            key = track_key(queries.owner[i], queries.tile[i], seeded)
            may[i] |= slots[slot_of(slots, key)].count > 0
    return may


@kernel
def find_analogues(rows: np.ndarray, lists: Lists, queries: Queries) -> Matches:
    """Of the newest reports in the four nearest cells of each grid, the likest in each view."""
    slots, items, _ = lists
    count = len(queries.owner)
    found = np.full((count, ANALOGUES), -1, np.int32)
    scores = np.full((count, ANALOGUES), RADIUS**2, np.float32)
    read = np.zeros(count, np.int32)
    for i in range(count):
        owner, now_s, unit = queries.owner[i], queries.time_s[i], queries.unit_mps[i]
        place, own_only = np.complex64(queries.place[i]), queries.own_only[i]
        near, middle, far = queries.approach[i, 0], queries.approach[i, 1], queries.approach[i, 2]
        by_place = np.float32((60 * unit) ** -2)
        by_near = np.float32((APPROACH_WEIGHTS[0] / unit) ** 2)
        by_middle = np.float32((APPROACH_WEIGHTS[1] / unit) ** 2)
        by_far = np.float32((APPROACH_WEIGHTS[2] / unit) ** 2)
        for grid, cell_m in enumerate(CELLS_M):
            west = math.floor(place.real / cell_m - 0.5)
            south = math.floor(place.imag / cell_m - 0.5)
            for corner in range(4):
                key = cell_key(queries.tile[i], grid, west + corner % 2, south + corner // 2)
                cell = slots[slot_of(slots, key)]
                end, length = cell.start + cell.count, min(cell.count, NEWEST[grid])
                read[i] += length
                for at in range(end - 1, end - 1 - length, -1):
                    row = rows[items[at]]
                    score = by_place * _squared(row.place - place)
                    score += by_near * _squared(row.approach[0] - near)
                    score += by_middle * _squared(row.approach[1] - middle)
                    score += by_far * _squared(row.approach[2] - far)
                    view = OWN if row.owner == owner else OTHERS
                    liked = score < scores[i, VIEW_STARTS[view + 1] - 1]
                    if not (liked or score / 2 < scores[i, -1]) or (own_only and view != OWN):
                        continue
                    elapsed_s = now_s - row.time_s
                    if abs(elapsed_s) < (YOUNGEST_OWN_S if view == OWN else YOUNGEST_S):
                        continue
                    if liked:
                        _offer(rows, items[at], score, found, scores, i, view)
                    timely = np.float32(score / 2 + untimeliness(elapsed_s))
                    if timely < scores[i, -1]:
                        _offer(rows, items[at], timely, found, scores, i, TIMELY)
            if read[i] >= ENOUGH or cell_m >= RADIUS * 60 * unit:
                break
    return Matches(found, scores, read)


@kernel
def _offer(
    rows: np.ndarray, row: int, score: np.float32, found: I32, scores: F32, query: int, view: int
) -> None:
    """It takes the place of a worse one of its passage, or else of the view's worst."""
    first, at = VIEW_STARTS[view], VIEW_STARTS[view + 1] - 1
    for k in range(first, at + 1):
        other = found[query, k]
        if other < 0:
            at = k
            break
        same = rows[other].owner == rows[row].owner
        if same and abs(rows[other].time_s - rows[row].time_s) <= PASSAGE_S:
            if scores[query, k] <= score:
                return
            at = k
            break
    while at > first and scores[query, at - 1] > score:
        found[query, at], scores[query, at] = found[query, at - 1], scores[query, at - 1]
        at -= 1
    found[query, at], scores[query, at] = row, score
