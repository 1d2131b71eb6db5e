"""Sets of objects with a start, from any source, and the vote that makes candidates of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flink_job.arrays import holders_of, offsets_of, scrambled, sorting_order
from flink_job.kernels import F64, I32, I64, kernel

# The sources besides the futures, which count from 0.
BEST_PATH, MEETING = 32, 33
_SAME_START = 2  # slices


class Sets(NamedTuple):
    sizes: I64
    members: I32  # of each set in turn
    start: I64  # a slice
    source: I64

    @staticmethod
    def joined(parts: Sequence["Sets"]) -> "Sets":
        return Sets._make(np.concatenate(column) for column in zip(*parts, strict=True))


class Votes(NamedTuple):
    """A row per candidate. It stands for the sets that are the same group at about its time."""

    leader: I64  # the set whose members it has
    futures: I64  # that hold such a set
    exactly: I64  # that hold these very members, at this time
    best_path: I64  # such a set from that source, or -1
    meeting: I64
    start: F64  # [candidate, earliest, likeliest and latest]


@kernel
def _exact_votes(sets: Sets, offsets: I64) -> F64:
    """For each set, the futures that agree with it exactly, and less than 1 more to break ties."""
    names = np.zeros(len(sets.sizes), np.int64)
    for k in range(len(names)):
        for i in sets.members[offsets[k] : offsets[k + 1]]:
            names[k] += np.int64(scrambled(np.uint64(i + 1)) >> np.uint64(28))
    order, votes = sorting_order(names), np.zeros(len(names))
    low = 0
    for at, k in enumerate(order):
        low = low if names[order[low]] == names[k] else at
        for other in order[low:]:
            if names[other] != names[k]:
                break
            apart = abs(sets.start[other] - sets.start[k])
            if apart <= _SAME_START and sets.source[other] < BEST_PATH:
                votes[k] += 1 + (apart == 0) / 128
        votes[k] += (sets.source[k] == BEST_PATH) / 2
    return votes


@kernel
def vote(sets: Sets, objects: int, within: int) -> Votes:
    """The set with the most exact votes leads, and takes in those like it; and so on."""
    sizes, members, start, source = sets
    count, offsets = len(sizes), offsets_of(sizes)
    keys, per_object = np.empty(len(members), np.int64), np.zeros(objects, np.int64)
    for at, i in enumerate(members):
        keys[at] = i
        per_object[i] += 1
    holder, bounds = holders_of(sizes, sorting_order(keys)), offsets_of(per_object)
    exact, rank = _exact_votes(sets, offsets), np.empty(count, np.int64)
    for k in range(count):
        rank[k] = max(int(128 * (2 * BEST_PATH - exact[k])), 0)
    taken, shared, counted_for = (
        np.zeros(count, np.bool_),
        np.zeros(count, np.int64),
        np.full(count, -1),
    )
    columns, starts, found = np.full((5, count), -1), np.empty((count, 3)), 0
    alike = np.empty(count, np.int64)
    for k in sorting_order(rank):
        if taken[k]:
            continue
        voters, futures, timed = 0, 0, 0
        for i in members[offsets[k] : offsets[k + 1]]:
            for other in holder[bounds[i] : bounds[i + 1]]:
                shared[other] = shared[other] + 1 if counted_for[other] == k else 1
                counted_for[other] = k
                enough = min(sizes[k], sizes[other]) // 2 + 1
                if shared[other] != enough or abs(start[other] - start[k]) > within:
                    continue
                taken[other] = True
                if source[other] >= BEST_PATH:
                    columns[3 + source[other] - BEST_PATH, found] = other
                elif not voters >> source[other] & 1:
                    voters, futures = voters | 1 << source[other], futures + 1
                alike[timed], timed = start[other] - start[k] + within, timed + 1
        order = sorting_order(alike[:timed])
        for column, at in enumerate((timed // 10, (timed - 1) // 2, timed - 1 - timed // 10)):
            starts[found, column] = alike[order[at]] + start[k] - within
        columns[0, found], columns[1, found], columns[2, found] = k, futures, int(exact[k])
        found += 1
    leader, voted, exactly = columns[0, :found], columns[1, :found], columns[2, :found]
    return Votes(leader, voted, exactly, columns[3, :found], columns[4, :found], starts[:found])
