"""When two sets of objects are the same group: they share more than half of the smaller one."""

import numpy as np

from flink_job.arrays import first_above, grown, holders_of, sorting_order
from flink_job.clusters.batch import Clusters
from flink_job.kernels import I32, I64, U64, Bools, kernel


@kernel
def overlaps(sizes: I64, digests: U64, other_sizes: I64, other_digests: U64) -> I64:
    """[3, pair]: a set, another that shares more than a third of the smaller one, and how many.

    Give the fewer sets first. The pairs come in the order of the others.
    """
    keys = np.empty(len(digests), np.int64)
    for k, digest in enumerate(digests):
        keys[k] = digest >> np.uint64(1)
    order = sorting_order(keys)
    holder, ascending = holders_of(sizes, order), np.empty_like(keys)
    for k, place in enumerate(order):
        ascending[k] = keys[place]
    shared, touched = np.zeros(len(sizes), np.int64), np.empty(len(sizes), np.int64)
    found, size, low = np.empty(48, np.int64), 0, 0
    for other, members in enumerate(other_sizes):
        count = 0
        for digest in other_digests[low : low + members]:
            key = np.int64(digest >> np.uint64(1))
            at = first_above(ascending, 0, len(ascending), key) - 1
            while at >= 0 and ascending[at] == key:
                if not shared[holder[at]]:
                    touched[count], count = holder[at], count + 1
                shared[holder[at]] += 1
                at -= 1
        found = grown(found, size + 3 * count) if size + 3 * count > len(found) else found
        for k in touched[:count]:
            found[size], found[size + 1], found[size + 2] = k, other, shared[k]
            size += 3 * (3 * shared[k] > min(sizes[k], members))
            shared[k] = 0
        low += members
    return found[:size].reshape(-1, 3).T


@kernel
def first_overlaps(offsets: I64, members: I32, objects: int, leads: Bools, grow: bool) -> I32:
    """For each set that does not lead, a leading set that is the same group, or -1.

    With `grow`, a set that finds none leads from then on.
    """
    latest = np.full(objects, -1, np.int32)  # each object's leading sets, as a linked list
    earlier, owner = np.empty(len(members), np.int32), np.empty(len(members), np.int32)
    found = np.full(len(leads), -1, np.int32)
    shared, counted_for = np.empty(len(leads), np.int32), np.full(len(leads), -1, np.int32)
    for leading in (True, False):
        for k in range(len(leads)):
            if leads[k] != leading:
                continue
            size = offsets[k + 1] - offsets[k]
            for at in range(offsets[k], offsets[k] if leading else offsets[k + 1]):
                entry = latest[members[at]]
                while entry >= 0 and found[k] < 0:
                    other = owner[entry]
                    shared[other] = shared[other] + 1 if counted_for[other] == k else 1
                    counted_for[other] = k
                    if 2 * shared[other] > min(size, offsets[other + 1] - offsets[other]):
                        found[k] = other
                    entry = earlier[entry]
            if leading or (grow and found[k] < 0):
                for at in range(offsets[k], offsets[k + 1]):
                    earlier[at], owner[at], latest[members[at]] = latest[members[at]], k, at
    return found


@kernel
def new_groups(clusters: Clusters, min_age: int, under_way_ms: I64, arrived_ms: int) -> I64:
    """The clusters that have only now lasted long enough, if most of their members are in no older
    one, and one of those has been under way since `arrived_ms`."""
    offsets, members, age = clusters
    settled = np.zeros(len(under_way_ms), np.bool_)
    for k in range(len(age)):
        for at in range(offsets[k], offsets[k + 1] if age[k] > min_age else 0):
            settled[members[at]] = True
    chosen, count = np.empty(len(age), np.int64), 0
    for k in range(len(age)):
        newcomers, arrived = 0, False
        for at in range(offsets[k], offsets[k + 1] if age[k] == min_age else 0):
            if not settled[members[at]]:
                newcomers += 1
                arrived |= under_way_ms[members[at]] >= arrived_ms
        chosen[count] = k
        count += arrived and 2 * newcomers > offsets[k + 1] - offsets[k]
    return chosen[:count]
