"""The events that are still going on, and the step that gives each live cluster to one of them.

    cluster {a,b,c}      ------------------------
    cluster {a,b,c,d}           ------
    cluster {a,b,e}                           -----------
    one event            ================================

A cluster stays in its event for life. A new one joins the event that most of its members are at
home in, and an object is at home in the event of its oldest cluster. So two convoys that pass each
other stay two events.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.arrays import sorting_order
from flink_job.clusters.batch import Clusters
from flink_job.clusters.nearness import root_of, unite
from flink_job.kernels import F64, I32, I64, U8, U64, Bools, Ids, kernel
from flink_job.objects.attributes import NO_ATTRIBUTES, Attributes
from flink_job.tracks.reports import NO_TIME


class Episodes(NamedTuple):
    """A row for each event."""

    id: U64
    start_ms: I64
    end_ms: I64  # so far
    places: F64  # lon and lat at the start, and at the end; NaN until measured
    closest_m: F64
    cause: U8  # why its clusters last ended
    arrived: Bools  # a member has come at the `arrival-speed`, and not to a berth
    in_port: Bools  # berths were known nearby by then
    alert: U64
    raised_ms: I64  # of that alert

    @staticmethod
    def begun(ids: U64, start_ms: I64) -> "Episodes":
        count = len(ids)
        return Episodes(
            ids,
            start_ms,
            start_ms.copy(),
            np.full((count, 4), np.nan),
            np.full(count, np.inf),
            np.zeros(count, np.uint8),
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            np.zeros(count, np.uint64),
            np.full(count, NO_TIME),
        )

    def plus(self, others: "Episodes") -> "Episodes":
        return Episodes._make(_stacked(self, others))

    def take(self, rows: NDArray) -> "Episodes":
        return Episodes._make(column[rows] for column in self)


class Members(NamedTuple):
    """A row for each object that has been in an event."""

    episode: I32
    id: Ids
    joined_ms: I64
    left_ms: I64  # its last slice so far
    is_home: Bools
    attributes: Attributes

    @staticmethod
    def none() -> "Members":
        times = np.empty(0, np.int64)
        return Members(
            np.empty(0, np.int32), np.empty(0, "S1"), times, times, np.empty(0, bool), NO_ATTRIBUTES
        )

    def plus(self, others: "Members") -> "Members":
        columns = _stacked(self[:-1], others[:-1])
        counts = (len(self.id), len(others.id))
        return Members._make(
            (*columns, Attributes.joined((self.attributes, others.attributes), counts))
        )

    def take(self, rows: NDArray) -> "Members":
        return Members._make((*(column[rows] for column in self[:-1]), self.attributes.take(rows)))


def _stacked(upper: tuple, lower: tuple) -> list[NDArray]:
    return [np.concatenate(pair) for pair in zip(upper, lower, strict=True)]


@kernel
def homes_of(
    rows: tuple[I32, I64, I64, Bools], end_ms: I64, objects: int, since_ms: int
) -> tuple[I32, I32]:
    """Each object's home, or -1, and how many members each event had in its last slice.

    `rows` has the members' events, their numbers among the objects or -1, `left_ms` and `is_home`.
    """
    episode, number, left_ms, is_home = rows
    home, sizes = np.full(objects, -1, np.int32), np.zeros(len(end_ms), np.int32)
    for row in range(len(episode)):
        sizes[episode[row]] += left_ms[row] == end_ms[episode[row]]
        if number[row] >= 0 and is_home[row] and left_ms[row] >= since_ms:
            home[number[row]] = episode[row]
    return home, sizes


@kernel
def assign(
    clusters: Clusters, episode: I32, home: I32, sizes: I32, min_age: int
) -> tuple[I32, I32]:
    """Fill in the `episode` of the new clusters, which is -1. The clusters come oldest first.

    New events are numbered on from the others. Returns the first cluster of each, and its age.
    """
    offsets, members, age = clusters
    known, was_home = len(sizes), home.copy()
    size, votes = np.zeros(known + len(age), np.int32), np.zeros(known + len(age), np.int32)
    for e in range(known):
        size[e] = sizes[e]
    count = known
    for k in range(len(age)):
        if episode[k] >= 0:
            continue
        own = members[offsets[k] : offsets[k + 1]]
        best = most_common(home, own, votes)
        shared = 0
        for i in own:
            shared += home[i] == best
        joins = best >= 0 and shared > 1 and 2 * shared > min(len(own), size[best])
        episode[k] = best if joins else count
        if not joins:
            size[count] = len(own)
            count += 1
        for i in own:
            if home[i] < 0 or not joins:
                home[i] = episode[k]
    firsts = _split(clusters, episode, len(home), known)
    ages = np.empty(len(firsts), np.int32)
    for n, k in enumerate(firsts):
        ages[n] = age[k]
        for i in members[offsets[k] : offsets[k + 1]]:
            if age[k] > min_age and was_home[i] >= 0:  # its past belongs to another event
                ages[n] = 0
    return firsts, ages


@kernel
def most_common(home: I32, members: I32, votes: I32) -> int:
    """The home of most of them, or else the older; -1 if none has one. `votes` stays all 0."""
    best = -1
    for i in members:
        if home[i] >= 0:
            votes[home[i]] += 1
    for i in members:
        e = home[i]
        if e >= 0 and (best < 0 or (votes[e], -e) > (votes[best], -best)):
            best = e
    for i in members:
        if home[i] >= 0:
            votes[home[i]] = 0
    return best


@kernel
def _split(clusters: Clusters, episode: I32, objects: int, known: int) -> I32:
    """Where an event's clusters no longer overlap, it goes on with the oldest. The rest are new."""
    offsets, members, age = clusters
    parent, holder = np.empty(len(age), np.int32), np.full(objects, -1, np.int32)
    keys = np.empty(len(age), np.int64)
    for k in range(len(age)):
        parent[k], keys[k] = k, episode[k]
    for k in sorting_order(keys):
        for i in members[offsets[k] : offsets[k + 1]]:
            if holder[i] >= 0 and episode[holder[i]] == episode[k]:
                unite(parent, holder[i], k)
            holder[i] = k
    goes_on, firsts, count = np.zeros(known, np.bool_), np.empty(len(age), np.int32), 0
    for k in range(len(age)):
        first = root_of(parent, k)
        if first < k:
            episode[k] = episode[first]
        elif episode[k] < known and not goes_on[episode[k]]:
            goes_on[episode[k]] = True
        else:
            episode[k], firsts[count] = known + count, k
            count += 1
    return firsts[:count]


@kernel
def enrol(
    clusters: Clusters, episode: I32, rows: tuple[I32, I64, I64, Bools], objects: int, time_ms: int
) -> tuple[I32, I32, Bools]:
    """Bring `left_ms` and `is_home` up to date, in `rows` as `homes_of` takes them.

    For the rows that are missing, returns the oldest cluster, the object and `is_home`.
    """
    offsets, members, age = clusters
    of, number, left_ms, is_home = rows
    known, room = len(of), len(of) + len(members)
    latest, earlier = np.full(objects, -1, np.int32), np.empty(room, np.int32)  # linked lists
    for row in range(known):
        if number[row] >= 0:
            earlier[row], latest[number[row]] = latest[number[row]], row
    cluster, who = np.empty(len(members), np.int32), np.empty(len(members), np.int32)
    home, count = np.full(objects, -1, np.int32), 0
    for k in range(len(age)):
        for i in members[offsets[k] : offsets[k + 1]]:
            row = latest[i]
            while row >= 0 and episode[k] != (
                of[row] if row < known else episode[cluster[row - known]]
            ):
                row = earlier[row]
            if row < 0:
                row, cluster[count], who[count] = known + count, k, i
                earlier[row], latest[i] = latest[i], row
                count += 1
            elif row < known:
                left_ms[row] = time_ms
            if home[i] < 0:
                home[i] = row
    for row in range(known):
        if number[row] >= 0 and home[number[row]] >= 0:
            is_home[row] = home[number[row]] == row
    at_home = np.empty(count, np.bool_)
    for n in range(count):
        at_home[n] = home[who[n]] == known + n
    return cluster[:count], who[:count], at_home
