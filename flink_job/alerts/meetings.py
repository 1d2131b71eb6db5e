"""Two objects that head for each other.

Paths that are predicted one by one seldom meet within a small distance, even where the two mean
to. So where two make a group, each pair whose paths come close is a candidate, and the stream
teaches what such an approach is worth.
"""

import math

import numpy as np

from flink_job.alerts.futures import Paths, Rules, apart_m, has_both_sides
from flink_job.alerts.sets import MEETING, Sets
from flink_job.kernels import F64, I32, U8, Bools, kernel

_FARTHEST = 2.0  # likely misses by which the paths may fail to meet
_LEAST_MISS_M, _SLOW_MPS = 50, 0.5
_HEAD_ON = 0.5  # of their speeds, by which the range shrinks


@kernel
def _way_m(xyz_m: F64, k: int, i: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (xyz_m[k + 1, i, axis] - xyz_m[k, i, axis]) ** 2
    return math.sqrt(squared)


@kernel
def meetings(paths: Paths, pairs: I32, rules: Rules, arrived: Bools, roles: U8) -> tuple[Sets, F64]:
    """And for each, from 0 to 1: how nearly they meet, and how straight they close."""
    xyz_m, speed_mps, miss_m, _ = paths
    members, start = np.empty(2 * len(pairs), np.int32), np.empty(len(pairs), np.int64)
    facts = np.empty((len(pairs), 2))
    count, now = 0, rules.now
    for pair, (i, j) in enumerate(pairs):
        range_m = apart_m(xyz_m, now, i, j)
        if not (range_m > rules.distance_m and (arrived[i] or arrived[j])):
            continue
        least = _FARTHEST
        for k in range(now + 1, len(xyz_m)):
            gap_m = max(apart_m(xyz_m, k, i, j) - rules.distance_m, 0)
            slower, faster = (
                min(speed_mps[k, i], speed_mps[k, j]),
                max(speed_mps[k, i], speed_mps[k, j]),
            )
            misses = gap_m / (miss_m[k, i] + miss_m[k, j] + _LEAST_MISS_M)
            misses += min(max(faster / rules.speed_ceiling_mps - 1, 0), 3) / 2
            misses += (slower < rules.min_speed_mps) / 2
            if misses < least:
                least, start[count] = misses, k
        if not has_both_sides(pairs[pair], roles):
            continue
        before = max(now - 1, 0)
        closer_m = apart_m(xyz_m, before, i, j) - apart_m(xyz_m, before + 1, i, j)
        way_m = _way_m(xyz_m, before, i) + _way_m(xyz_m, before, j) + rules.step_s * _SLOW_MPS
        closing, due = closer_m / way_m, now + (range_m - rules.distance_m) / closer_m + 1
        # Objects of two sides that close so as to meet will do so, and at about that time.
        if len(roles) and closing > _HEAD_ON and due < len(xyz_m):
            start[count] = due if least > 1 else (due + start[count]) / 2
        elif least >= _FARTHEST:
            continue
        members[2 * count], members[2 * count + 1] = i, j
        facts[count, 0], facts[count, 1] = math.exp(-1.5 * least), closing if closing > 0 else 0
        count += 1
    sizes, source = np.full(count, 2), np.full(count, MEETING)
    return Sets(sizes, members[: 2 * count], start[:count], source), facts[:count]
