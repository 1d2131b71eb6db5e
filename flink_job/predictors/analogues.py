"""What the network of `auto` sees: an object's own motion, and how its analogues went on.

All of it is turned so that the object heads along the real axis. A move is given as its mean
velocity, in units of the object's own recent speed. So the network holds nothing of one place.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.kernels import F32, I32, I64, U64, Bools, kernel
from flink_job.memory.index import SPANS_S, Index, place_at, track_key
from flink_job.memory.lists import Lists, slot_of
from flink_job.memory.search import (
    ANALOGUES,
    VIEW_STARTS,
    Matches,
    Queries,
    find_analogues,
    lateness_s,
)
from flink_job.memory.tiles import east_on_map, map_of, on_map, tile_at
from flink_job.predictors.states import LAGS_S, States

# The times ahead that the network answers for.
KNOTS_S = (30, 60, 120, 180, 240, 300, 360, 420, 510, 600, 720, 870, 1050, 1320, 1680, 2160)
KNOTS = len(KNOTS_S)

_COMPARED = (1, 2, 3, 5, 7)  # of `LAGS_S`
_SHOWN = (2, 5, 9, 13)  # of `KNOTS_S`
_SPANS = tuple(LAGS_S.index(span_s) for span_s in SPANS_S)
_CLOCKS_S = (1800, 3600, 86_400)
_TIDE_S = 44_714
_SLOWEST_UNIT_MPS = 1.0
_HALF_PACE_MPS = 0.8
_LEAVES_M = 200
_STEADY, _STEADY_S = 0.01, 120  # within this share of its speed, for at least so long

# A pair is along and across. A triple is `_squashed`.
OWN_FEATURES = np.dtype(
    [
        ("velocity", "f4", 2),  # over the last half minute
        ("came", "f4", (len(LAGS_S), 2)),
        ("came_otherwise", "f4", (len(LAGS_S), 3)),
        ("known", "f4", 2),
        ("legs", "f4", 2),  # how long the last two lasted
        ("interval", "f4"),  # between its last two reports
        ("pace", "f4"),
        ("unit", "f4"),
        ("traffic", "f4"),
    ]
)
ANALOGUE_FEATURES = np.dtype(
    [
        ("present", "f4"),  # all else is 0 for one that is missing
        ("covered", "f4"),  # the share of the knots' span for which its future is known
        ("offset", "f4", 2),  # from the object
        ("slower", "f4", 2),  # the object's velocity less its own
        ("beside", "f4", 3),
        ("came_otherwise", "f4", (len(_COMPARED), 3)),
        ("went", "f4", (len(_SHOWN), 2)),
        ("late", "f4", (len(_CLOCKS_S), 2)),
        ("same_phase", "f4", 2),  # of the day and of the tide
        ("same_days", "f4"),  # both at a weekend, or neither
        ("age", "f4"),
        ("interval", "f4"),
        ("known", "f4"),
        ("own", "f4"),
        ("likeness", "f4"),
        ("chosen_as", "f4", 2),
    ]
)


class Evidence(NamedTuple):
    """The network's inputs."""

    own: F32  # [case, feature]
    features: F32  # [case, analogue, feature]
    along: F32  # [case, analogue, knot]: where the analogue went
    across: F32
    pace: F32  # [case, analogue, knot]: its speed there, from 0 at rest towards 1


class Bearings(NamedTuple):
    """Per case, how the network's view lies on the Earth."""

    queries: Queries
    heading: NDArray[np.complex128]  # east + north * 1j
    east: NDArray[np.complex128]  # on the tile's map

    def take(self, rows: NDArray | slice) -> "Bearings":
        queries = Queries._make(column[rows] for column in self.queries)
        return Bearings(queries, self.heading[rows], self.east[rows])


def columns(features: np.dtype, name: str) -> slice:
    """Where a feature lies among the network's inputs."""
    first = features.fields[name][1] // 4  # type: ignore[index]
    return slice(first, first + features[name].itemsize // 4)


class Findings(NamedTuple):
    """All that evidence is made of, a row per case."""

    bearings: Bearings
    states: States
    legs: F32
    matches: Matches

    @staticmethod
    def of(index: Index, bearings: Bearings, states: States, legs: F32) -> "Findings":
        matches = find_analogues(index.rows, index.lists, bearings.queries)
        return Findings(bearings, states, legs, matches)


def evidence_for(
    index: Index, findings: Findings, cases: I64, width: int = ANALOGUES
) -> tuple[Evidence, Bools]:
    """For cases of at most `width` analogues; and whether the network has anything to add.

    It has for an object at rest only if that has left from here before, and for one that has held
    its course and speed exactly only if there is an analogue.
    """
    own = np.empty((len(cases), OWN_FEATURES.itemsize // 4), np.float32)
    features = np.zeros((len(cases), width, ANALOGUE_FEATURES.itemsize // 4), np.float32)
    futures = np.zeros((3, len(cases), width, KNOTS), np.float32)
    asked = ~_describe_own(findings, cases, own.view(OWN_FEATURES)[:, 0])
    described = features.view(ANALOGUE_FEATURES).reshape(len(cases), width)
    asked |= _describe(index.rows, index.lists, findings, cases, described, futures)
    return Evidence(own, features, *futures), asked


@kernel
def _came_mps(states: States, case: int, lag: int) -> complex:
    """The mean velocity since then, or since the track began."""
    seconds = max(min(LAGS_S[lag], states.known_s[case]), 1e-3)
    return complex(states.came_m[case, lag, 0] / seconds, states.came_m[case, lag, 1] / seconds)


@kernel
def _length(value: complex) -> float:
    return math.sqrt(value.real * value.real + value.imag * value.imag)


@kernel
def bearings_of(owners: U64, states: States, resting: Bools) -> Bearings:
    count = len(owners)
    tiles, unit_mps = np.empty(count, np.int32), np.empty(count, np.float32)
    place, approach = np.empty(count, np.complex128), np.empty((count, len(_SPANS)), np.complex64)
    heading, east = np.empty_like(place), np.empty_like(place)
    for i in range(count):
        tiles[i] = tile_at(states.lon[i], states.lat[i])
        tile_map = map_of(tiles[i])
        place[i] = on_map(tile_map, states.lon[i], states.lat[i])
        east[i] = east_on_map(tile_map, states.lon[i])
        for k, lag in enumerate(_SPANS):
            approach[i, k] = _came_mps(states, i, lag) * east[i]
        # The older moves decide only for an object that has slowed or stopped.
        way = _came_mps(states, i, 1) + 0.08 * _came_mps(states, i, 5)
        way += 0.03 * _came_mps(states, i, 8)
        heading[i] = way * (1 / _length(way)) if _length(way) > 1e-9 else 1
        unit_mps[i] = max(_length(_came_mps(states, i, 1)), _SLOWEST_UNIT_MPS)
        for lag in range(2, len(LAGS_S)):
            east_m = states.came_m[i, lag, 0] - states.came_m[i, lag - 1, 0]
            north_m = states.came_m[i, lag, 1] - states.came_m[i, lag - 1, 1]
            once_mps = _length(complex(east_m, north_m)) / (LAGS_S[lag] - LAGS_S[lag - 1])
            unit_mps[i] = max(unit_mps[i], 0.8 * once_mps)
    time_s = states.time_s.astype(np.float64)
    queries = Queries(owners, tiles, time_s, place, approach, unit_mps, resting)
    return Bearings(queries, heading, east)


@kernel
def _squashed(value: complex) -> tuple[float, float, float]:
    """A vector and its length, with small ones magnified and large ones held in bounds."""
    length = _length(value)
    scale = 2 / (0.3 + length)
    return value.real * scale, value.imag * scale, length * scale - 1


@kernel
def _describe_own(findings: Findings, cases: I64, out: np.ndarray) -> Bools:
    """Returns whether each has been at rest or steady."""
    (bearings, states, legs, (_, _, read)), plain = findings, np.empty(len(cases), np.bool_)
    for case, i in enumerate(cases):
        own, unit_mps, known_s = out[case], bearings.queries.unit_mps[i], states.known_s[i]
        steady = legs[i, -2, 2] > 0 and known_s >= _STEADY_S
        turn = bearings.heading[i].conjugate() * (1 / unit_mps)
        velocity = _came_mps(states, i, 1) * turn
        own.velocity[0], own.velocity[1] = velocity.real, velocity.imag
        for lag in range(len(LAGS_S)):
            came = _came_mps(states, i, lag) * turn
            own.came[lag, 0], own.came[lag, 1] = came.real, came.imag
            steady &= _length(came - velocity) < _STEADY
            for k, value in enumerate(_squashed(came - velocity)):
                own.came_otherwise[lag, k] = value
        own.known[0], own.known[1] = known_s / LAGS_S[-1], 60 / (60 + known_s)
        own.legs[0], own.legs[1] = min(legs[i, -1, 2] / 120, 4), min(legs[i, -2, 2] / 120, 4)
        own.interval = 30 / (30 + max(states.interval_s[i], 5))
        speed_mps = _length(velocity) * unit_mps
        own.pace = speed_mps / (speed_mps + _HALF_PACE_MPS)
        own.unit, own.traffic = math.log(min(unit_mps, 40) / 6), math.log1p(read[i]) / 4
        plain[case] = steady or bearings.queries.own_only[i]
    return plain


@kernel
def _abreast(
    rows: np.ndarray, items: I32, low: int, high: int, at: int, place: complex
) -> tuple[int, float]:
    """The item and the time, near item `at`, at which the track comes closest to the place."""
    best, best_s = at, rows[items[at]].time_s
    least = _length(rows[items[at]].place - place) - 15  # one that lies still keeps its time
    for way in (-1, 1):
        for legs in range(4):
            first = at + legs if way > 0 else at - 1 - legs
            if first < low or first + 1 >= high or not rows[items[first + 1]].joined:
                break
            start, end = rows[items[first]], rows[items[first + 1]]
            leg = complex(end.place - start.place)
            share = ((place - start.place) * leg.conjugate()).real / (_length(leg) ** 2 + 1)
            share = min(max(share, 0.0), 1.0)
            apart = _length(start.place + leg * share - place)
            if apart >= least:
                break
            best, best_s, least = first, start.time_s + share * (end.time_s - start.time_s), apart
    return best, best_s


@kernel
def _describe(
    rows: np.ndarray, lists: Lists, findings: Findings, cases: I64, out: np.ndarray, futures: F32
) -> Bools:
    """Returns whether any analogue of each case leaves the place."""
    (slots, items, _), (bearings, states, _, matches) = lists, findings
    queries, found = bearings.queries, np.empty(ANALOGUES, np.int32)
    leaves, came = np.zeros(len(out), np.bool_), np.empty(len(_COMPARED), np.complex128)
    for case, i in enumerate(cases):
        unit_mps, now_s, slot = queries.unit_mps[i], queries.time_s[i], -1
        turn = (bearings.heading[i] * bearings.east[i]).conjugate() * (1 / unit_mps)
        for k, lag in enumerate(_COMPARED):
            came[k] = _came_mps(states, i, lag) * bearings.east[i]
        for j in range(ANALOGUES):
            if matches.rows[i, j] < 0:
                continue
            slot += 1
            row, seen = rows[matches.rows[i, j]], out[case, slot]
            found[slot], earlier = matches.rows[i, j], 0
            while found[earlier] != found[slot]:
                earlier += 1
            if earlier < slot:  # another view has chosen it too
                out[case, slot] = out[case, earlier]
                for axis in range(3):
                    for k in range(KNOTS):
                        futures[axis, case, slot, k] = futures[axis, case, earlier, k]
                _describe_choice(matches.unlikeness[i, j], j, seen)
                continue
            track = slots[slot_of(slots, track_key(row.owner, queries.tile[i], row.seeded))]
            low, high = np.int64(track.start), np.int64(track.start + track.count)
            at, then_s = _abreast(rows, items, low, high, low + row.rank, queries.place[i])
            start, _, _ = place_at(rows, items, low, high, at, then_s)
            walked, short_s, leg, leg_mps, pace = at, 0.0, -1, 0j, 0.0
            for k, knot_s in enumerate(KNOTS_S):
                there, walked, short_s = place_at(rows, items, low, high, walked, then_s + knot_s)
                goes_on = walked + 1 < high and rows[items[walked + 1]].joined
                first = walked if goes_on else walked - 1
                if first != leg:
                    leg, one, other = first, rows[items[first]], rows[items[first + 1]]
                    leg_mps = complex(other.place - one.place) * (1 / (other.time_s - one.time_s))
                    pace = 1 - _HALF_PACE_MPS / (_length(leg_mps) + _HALF_PACE_MPS)
                # Beyond its end, a track keeps its last velocity.
                went = (there + leg_mps * short_s - start) * turn * (1 / knot_s)
                futures[0, case, slot, k], futures[1, case, slot, k] = went.real, went.imag
                futures[2, case, slot, k] = pace
            leaves[case] |= _length(rows[items[walked]].place - start) > _LEAVES_M
            seen.present, seen.covered = 1, 1 - short_s / KNOTS_S[-1]
            for k, knot in enumerate(_SHOWN):
                went = complex(futures[0, case, slot, knot], futures[1, case, slot, knot])
                went *= 2 / (1 + _length(went))
                seen.went[k, 0], seen.went[k, 1] = went.real, went.imag
            offset = (start - queries.place[i]) * turn * (1 / 60)
            seen.offset[0], seen.offset[1] = offset.real / 4, offset.imag / 4
            seen.beside[0], seen.beside[1], seen.beside[2] = _squashed(offset)
            walked = at
            for k, lag in enumerate(_COMPARED):
                lag_s = max(min(LAGS_S[lag], states.known_s[i]), 1)
                there, walked, short_s = place_at(rows, items, low, high, walked, then_s - lag_s)
                slower = (came[k] - (start - there) * (1 / max(lag_s - short_s, 1))) * turn
                for column, value in enumerate(_squashed(slower)):
                    seen.came_otherwise[k, column] = value
                if k == 0:
                    seen.slower[0], seen.slower[1] = slower.real, slower.imag
            seen.known = 1 - short_s / LAGS_S[_COMPARED[-1]]
            seen.interval = 60 / (60 + row.time_s - rows[items[low + row.rank - 1]].time_s)
            seen.own = row.owner == queries.owner[i]
            _describe_choice(matches.unlikeness[i, j], j, seen)
            _describe_times(now_s, then_s, states.lon[i], seen)
    return leaves


@kernel
def _describe_choice(unlikeness: float, place: int, seen: np.record) -> None:
    seen.likeness = 2 / (1 + unlikeness)
    seen.chosen_as[0], seen.chosen_as[1] = place < VIEW_STARTS[1], place >= VIEW_STARTS[2]


@kernel
def _describe_times(now_s: float, then_s: float, lon: float, seen: np.record) -> None:
    for k, period_s in enumerate(_CLOCKS_S):
        late_s = lateness_s(now_s - then_s, period_s)
        nearness = 1 / (150 + abs(late_s))
        seen.late[k, 0], seen.late[k, 1] = late_s * nearness, 300 * nearness
    for k, period_s in enumerate((86_400, _TIDE_S)):
        seen.same_phase[k] = 1 - 4 * abs(lateness_s(now_s - then_s, period_s)) / period_s
    seen.same_days = _is_weekend(now_s, lon) == _is_weekend(then_s, lon)
    seen.age = 1 - 7200 / (3600 + abs(now_s - then_s))


@kernel
def _is_weekend(time_s: float, lon: float) -> bool:
    """By the sun, since the time zone is not known. Day 0 was a Thursday."""
    return 2 <= int(time_s + lon * 240) // 86_400 % 7 <= 3
