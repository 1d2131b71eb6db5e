"""Many futures of a forecast, and the new groups in each.

In each future, every object is early or late on its path, is off it, and calls or does not call at
its stops, by as much as its predictor thinks that it may be wrong.
"""

import math
from typing import NamedTuple

import numpy as np

from flink_job.alerts.sets import Sets
from flink_job.arrays import grown, scrambled, sorting_order
from flink_job.clusters.nearness import root_of
from flink_job.geometry import EARTH_RADIUS_M, frame_at, unit_vector
from flink_job.kernels import F32, F64, I32, I64, U8, U64, Bools, kernel
from flink_job.objects.choice import ONE_SIDE, OTHER_SIDE
from flink_job.tracks.alignment import Positions
from flink_job.units import KNOT_MPS

FUTURES = 24
SURE = 255  # of `going`
MISSES_M = np.exp2(np.arange(256) / 12) - 1  # a miss is kept as its place in this table

_ASIDE, _LATE = 0.5, 0.55  # standard deviations, as shares of the likely miss
_REACH = 1.5  # likely misses within which two paths may meet


class Paths(NamedTuple):
    """[slice, object], of the objects that take part."""

    xyz_m: F64  # NaN where an object is not known
    speed_mps: F32
    miss_m: F32
    going: U8  # the chance that it is under way


class Rules(NamedTuple):
    """Of the settings. Times are in slices of `Paths`."""

    distance_m: float
    min_size: int
    min_age: int
    min_speed_mps: float
    speed_ceiling_mps: float
    step_s: float
    now: int  # the slice of the issue time


@kernel
def miss_code(miss_m: float) -> int:
    return min(int(12 * np.log2(np.float32(1 + miss_m)) + 0.5), 255)


@kernel
def paths_of(positions: Positions, miss: U8, going: U8, first: int, objects: I64) -> Paths:
    shape = (len(going) - first, len(objects))
    out = Paths(
        np.empty((shape[0], shape[1], 3)),
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
        np.empty(shape, np.uint8),
    )
    for k in range(shape[0]):
        for at, i in enumerate(objects):
            point = unit_vector(positions.lon[first + k, i], positions.lat[first + k, i])
            for axis in range(3):
                out.xyz_m[k, at, axis] = point[axis] * EARTH_RADIUS_M
            out.speed_mps[k, at] = positions.speed_mps[first + k, i]
            out.miss_m[k, at], out.going[k, at] = MISSES_M[miss[first + k, i]], going[first + k, i]
    return out


@kernel
def apart_m(xyz_m: F64, k: int, one: int, other: int) -> float:
    x, y = xyz_m[k, one, 0] - xyz_m[k, other, 0], xyz_m[k, one, 1] - xyz_m[k, other, 1]
    z = xyz_m[k, one, 2] - xyz_m[k, other, 2]
    return math.sqrt(x * x + y * y + z * z)


@kernel
def pairs_in_reach(paths: Paths, distance_m: float, most: int) -> tuple[I32, bool]:
    """[pair, 2]: those that may come near. It gives up, with False, if they are too many."""
    slices, count = paths.going.shape
    low, high = np.full((3, count), np.inf), np.full((3, count), -np.inf)
    for k in range(slices):
        for i in range(count):
            for axis in range(0 if np.isnan(paths.speed_mps[k, i]) else 3):
                reach_m = distance_m / 2 + _REACH * paths.miss_m[k, i]
                low[axis, i] = min(low[axis, i], paths.xyz_m[k, i, axis] - reach_m)
                high[axis, i] = max(high[axis, i], paths.xyz_m[k, i, axis] + reach_m)
    # They are swept along the axis on which they lie furthest apart.
    spread, keys, along = np.zeros(3), np.empty(count, np.int64), 0
    for axis in range(3):
        for i in range(1, count):
            apart = abs(low[axis, i] - low[axis, i // 2])
            spread[axis] += apart if apart < np.inf else 0
        along = axis if spread[axis] > spread[along] else along
    for i in range(count):
        keys[i] = min(max(low[along, i] + 2 * EARTH_RADIUS_M, 0), 4 * EARTH_RADIUS_M)
    order = sorting_order(keys)
    pairs, size, effort = np.empty(64, np.int32), 0, 100 * most
    for at, i in enumerate(order):
        for j in order[at + 1 :]:
            if low[along, j] > high[along, i] + 1:
                break
            effort, touch = effort - 1, True
            for axis in range(3):
                touch &= low[axis, j] <= high[axis, i] and low[axis, i] <= high[axis, j]
            for k in range(slices if touch else 0):
                effort -= 1
                slack_m = _REACH * (paths.miss_m[k, i] + paths.miss_m[k, j])
                if apart_m(paths.xyz_m, k, i, j) <= distance_m + slack_m:
                    pairs = grown(pairs, size + 2) if size + 2 > len(pairs) else pairs
                    pairs[size], pairs[size + 1], size = min(i, j), max(i, j), size + 2
                    break
        if size > 2 * most or effort < 0:
            return pairs[:0].reshape(-1, 2), False
    return pairs[:size].reshape(-1, 2), True


@kernel
def _uniform(lot: np.uint64, number: int) -> float:
    return (np.int64(scrambled(lot + np.uint64(number)) >> np.uint64(12)) + 0.5) / 2**52


@kernel
def _normal(lot: np.uint64, number: int) -> float:
    """Near enough: the sum of four uniform parts of a hash."""
    bits, total = np.int64(scrambled(lot + np.uint64(number)) >> np.uint64(4)), np.int64(0)
    for part in range(4):
        total += bits >> 15 * part & 0x7FFF
    return (total / 0x7FFF - 2) * math.sqrt(3)


@kernel
def _draw(
    paths: Paths, rules: Rules, lots: U64, axes: F64, future: int, objects: I64, out: F64
) -> None:
    """Positions, which are NaN where an object is too slow or too fast to take part."""
    xyz_m, speed_mps, miss_m, going = paths
    slices = len(going)
    for i in objects:
        east, north = _normal(lots[i], 3 * future), _normal(lots[i], 3 * future + 1)
        late = _normal(lots[i], 3 * future + 2) * _LATE / (axes[i, 2, 0] * rules.step_s)
        # Each object stops in its due share of the futures, and not in the same ones as others.
        stride = (5, 7, 11, 13, 17, 19, 23, 1)[np.int64(lots[i] >> np.uint64(61))]
        stops_below = SURE * ((future * stride / FUTURES + _uniform(lots[i], -1)) % 1)
        for k in range(slices):
            at = min(max(k + min(max(late * miss_m[k, i], -k / 2), k / 2), 0), slices - 1)
            early = int(at)
            later, share = min(early + 1, slices - 1), at - early
            if not (share and speed_mps[later, i] >= 0 and speed_mps[early, i] >= 0):
                early = later = k
            speed = speed_mps[early if share < 0.5 else later, i]
            chance = going[early, i] + share * (np.int64(going[later, i]) - going[early, i])
            if chance < SURE:
                speed = max(speed, KNOT_MPS) if chance > stops_below else 0
            takes_part = rules.min_speed_mps <= speed + 1e-6 < rules.speed_ceiling_mps
            for axis in range(3):
                place_m = xyz_m[early, i, axis] * (1 - share) + xyz_m[later, i, axis] * share
                place_m += (
                    (east * axes[i, 0, axis] + north * axes[i, 1, axis]) * _ASIDE * miss_m[k, i]
                )
                out[k, i, axis] = place_m if takes_part else np.nan


@kernel
def _link(pairs: I32, age: I32, least_age: int, objects: I64, parent: I32, size: I32) -> None:
    """Components of the pairs that have been near for so long. `size` holds for their roots."""
    for i in objects:
        parent[i], size[i] = i, 1
    for pair in range(len(pairs)):
        if age[pair] >= least_age:
            one, other = root_of(parent, pairs[pair, 0]), root_of(parent, pairs[pair, 1])
            if one != other:
                parent[other], size[one] = one, size[one] + size[other]


@kernel
def has_both_sides(members: I32, roles: U8) -> bool:
    """True without `roles`."""
    sides = on_a_side = 0
    for i in members[: len(members) if len(roles) else 0]:
        sides |= roles[i] & (ONE_SIDE | OTHER_SIDE)
        on_a_side += roles[i] & (ONE_SIDE | OTHER_SIDE) != 0
    return not len(roles) or (sides == ONE_SIDE | OTHER_SIDE and on_a_side > 1)


@kernel
def drawn_groups(
    paths: Paths, pairs: I32, rules: Rules, lots: U64, arrived: Bools, roles: U8
) -> Sets:
    """The groups that come to last long enough after the issue time, future by future.

    Here a group is a component of the pairs that have each been near for that long.
    """
    slices, count = paths.going.shape
    paired, axes = np.zeros(count, np.bool_), np.zeros((count, 3, 3))
    for pair in range(len(pairs)):
        paired[pairs[pair, 0]] = paired[pairs[pair, 1]] = True
    objects = np.flatnonzero(paired)
    for i in objects:
        x, y, z = paths.xyz_m[-1, i]
        _, east, north = frame_at(
            math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))
        )
        axes[i, 2, 0] = KNOT_MPS  # its top speed
        for k in range(slices):
            axes[i, 2, 0] = max(
                axes[i, 2, 0], paths.speed_mps[k, i] if paths.speed_mps[k, i] > 0 else 0
            )
        for axis in range(3):
            axes[i, 0, axis], axes[i, 1, axis] = east[axis], north[axis]
    xyz_m, age = np.empty_like(paths.xyz_m), np.empty(len(pairs), np.int32)
    parent, size, older, older_size = np.empty((4, count), np.int32)
    first, following = np.empty((2, count), np.int32)
    members, facts, used, found = np.empty(64, np.int32), np.empty(64, np.int64), 0, 0
    for future in range(FUTURES):
        _draw(paths, rules, lots, axes, future, objects, xyz_m)
        for k in range(slices):
            comes_of_age = False
            for pair in range(len(pairs)):
                near = apart_m(xyz_m, k, pairs[pair, 0], pairs[pair, 1]) <= rules.distance_m
                age[pair] = (age[pair] + 1 if k else rules.min_age + 1) if near else -1
                comes_of_age |= age[pair] == rules.min_age
            if k <= rules.now or not comes_of_age:
                continue
            _link(pairs, age, rules.min_age, objects, parent, size)
            _link(pairs, age, rules.min_age + 1, objects, older, older_size)
            for i in objects:
                first[i] = -1
            for i in objects[::-1]:
                top = root_of(parent, i)
                following[i], first[top] = first[top], i
            for root in objects:
                if parent[root] != root or size[root] < rules.min_size:
                    continue
                if used + size[root] > len(members):
                    members = grown(members, used + size[root])
                i, newcomers, one_arrived = first[root], 0, False
                for at in range(used, used + size[root]):
                    is_new = older_size[root_of(older, i)] < rules.min_size
                    newcomers, one_arrived = (
                        newcomers + is_new,
                        one_arrived or (is_new and arrived[i]),
                    )
                    members[at], i = i, following[i]
                own = members[used : used + size[root]]
                if one_arrived and 2 * newcomers > len(own) and has_both_sides(own, roles):
                    facts = grown(facts, 3 * found + 3) if 3 * found + 3 > len(facts) else facts
                    facts[3 * found], facts[3 * found + 1] = len(own), k - rules.min_age
                    facts[3 * found + 2], used, found = future, used + len(own), found + 1
    table = facts[: 3 * found]
    return Sets(table[::3].copy(), members[:used], table[1::3].copy(), table[2::3].copy())
