"""What an event's members do in a slice: where they are, how close, and how fast."""

import math
from typing import NamedTuple

import numpy as np

from flink_job.arrays import sorting_order
from flink_job.clusters.extent import extent_of
from flink_job.geometry import EARTH_RADIUS_M, unit_vector
from flink_job.kernels import F64, I32, I64, kernel
from flink_job.tracks.alignment import Positions

_SPEED_BITS = 24


class Speeds(NamedTuple):
    """How often each event has had each speed, in cm/s. Unlike a list, it stops growing."""

    keys: I64 = np.empty(0, np.int64)  # ascending: the event, and then `_SPEED_BITS` of speed
    counts: I64 = np.empty(0, np.int64)

    def of(self, episodes: I64, count: int) -> "Speeds":
        """For these of the `count` events, numbered anew. They are ascending."""
        number = np.full(count, -1)
        number[episodes] = np.arange(len(episodes))
        owner, speed = np.divmod(self.keys, 1 << _SPEED_BITS)
        kept = number[owner] >= 0
        return Speeds((number[owner] << _SPEED_BITS | speed)[kept], self.counts[kept])

    def medians_mps(self, count: int) -> F64:
        reached = np.cumsum(np.append(0, self.counts))
        bounds = reached[np.searchsorted(self.keys, np.arange(count + 1) << _SPEED_BITS)]
        twice = bounds[:-1] + bounds[1:] - 1
        middle = np.searchsorted(reached, (twice // 2, (twice + 1) // 2), "right") - 1
        return (self.keys[middle] % (1 << _SPEED_BITS)).mean(axis=0) / 100


@kernel
def measure(
    rows: tuple[I32, I64, I64, I64],
    positions: Positions,
    time_ms: int,
    places: F64,
    closest_m: F64,
    speeds: Speeds,
) -> Speeds:
    """Add a slice to `places` and `closest_m`, and return the speeds with it.

    `rows` has the members' events, their numbers in `positions` or -1, `joined_ms` and `left_ms`.
    """
    episode, number, joined_ms, left_ms = rows
    keys, present, count = np.empty(len(episode), np.int64), np.empty(len(episode), np.int32), 0
    for row, i in enumerate(number):
        if i >= 0 and joined_ms[row] <= time_ms <= left_ms[row]:
            speed = min(round(positions.speed_mps[i] * 100.0), (1 << _SPEED_BITS) - 1)
            keys[count], present[count] = np.int64(episode[row]) << _SPEED_BITS | speed, i
            count += 1
    order = sorting_order(keys[:count])
    new, objects = np.empty(count, np.int64), np.empty(count, np.int32)
    for n, row in enumerate(order):
        new[n], objects[n] = keys[row], present[row]
    low = 0
    for high in range(1, count + 1):
        e = new[low] >> _SPEED_BITS
        if high < count and new[high] >> _SPEED_BITS == e:
            continue
        extent = extent_of(positions, objects[low:high])
        if math.isnan(places[e, 0]):
            places[e, 0], places[e, 1] = extent[0], extent[1]
        places[e, 2], places[e, 3] = extent[0], extent[1]
        closest_m[e] = _closest_m(positions, objects[low:high], closest_m[e])
        low = high
    return _tallied(speeds, new)


@kernel
def _closest_m(positions: Positions, members: I32, least_m: float) -> float:
    """Or `least_m`, if no two are closer. A sweep from south to north passes over most pairs."""
    northing, points = np.empty(len(members), np.int64), np.empty((len(members), 3))
    for n, i in enumerate(members):
        northing[n] = math.radians(positions.lat[i] + 90) * EARTH_RADIUS_M
        points[n, 0], points[n, 1], points[n, 2] = unit_vector(positions.lon[i], positions.lat[i])
    order = sorting_order(northing)
    for n, one in enumerate(order):
        for other in order[n + 1 :]:
            if northing[other] - northing[one] - 1 >= least_m or least_m == 0:
                break
            squared = 0.0
            for axis in range(3):
                squared += (points[one, axis] - points[other, axis]) ** 2
            least_m = min(least_m, 2 * EARTH_RADIUS_M * math.asin(min(1.0, squared**0.5 / 2)))
    return least_m


@kernel
def _tallied(old: Speeds, new: I64) -> Speeds:
    room = len(old.keys) + len(new)
    keys, counts = np.empty(room, np.int64), np.zeros(room, np.int64)
    size = at = n = 0
    while at < len(old.keys) or n < len(new):
        if n == len(new) or (at < len(old.keys) and old.keys[at] <= new[n]):
            key, more = old.keys[at], old.counts[at]
            at += 1
        else:
            key, more = new[n], 1
            n += 1
        size += size == 0 or keys[size - 1] != key
        keys[size - 1] = key
        counts[size - 1] += more
    return Speeds(keys[:size], counts[:size])
