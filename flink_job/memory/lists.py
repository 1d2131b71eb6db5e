"""Many growing lists of numbers, found by a hash, each lying in one piece for kernels to scan."""

from typing import NamedTuple

import numpy as np

from flink_job.arrays import scrambled
from flink_job.kernels import I32, I64, kernel

_SLOT = np.dtype([("key", "u8"), ("start", "i4"), ("count", "i4")], align=True)


class Lists(NamedTuple):
    slots: np.ndarray  # a hash table with open addressing; a free slot has a count of 0
    items: I32
    totals: I64  # lists, their items, and the room that they have taken

    @staticmethod
    def none() -> "Lists":
        return Lists(np.zeros(64, _SLOT), np.empty(0, np.int32), np.zeros(3, np.int64))

    def with_room(self, appends: int) -> "Lists":
        slots, items, (lists, count, taken) = self.slots, self.items, self.totals.tolist()
        if 3 * (lists + appends) > 2 * len(slots):
            slots = _rehashed(slots, np.zeros(1 << (2 * (lists + appends)).bit_length(), _SLOT))
        # A list moves whenever it doubles, so it takes under four times its length in all.
        if 4 * (count + appends) > len(items):
            items = np.empty(6 * (count + appends), np.int32)
            items[:taken] = self.items[:taken]
        return Lists(slots, items, self.totals)


@kernel
def key_of(name: np.uint64, number: int) -> np.uint64:
    return scrambled(scrambled(name) + np.uint64(number))


@kernel
def slot_of(slots: np.ndarray, key: np.uint64) -> int:
    """The list's slot or, if there is no such list, the free one that it would take."""
    at = np.int64(key >> np.uint64(1)) & (len(slots) - 1)
    while slots[at].count and slots[at].key != key:
        at = (at + 1) & (len(slots) - 1)
    return int(at)


@kernel
def append(lists: Lists, key: np.uint64, item: int) -> None:
    slots, items, totals = lists
    slot = slots[slot_of(slots, key)]
    count = slot.count
    if count & (count - 1) == 0:
        for k in range(count):
            items[totals[2] + k] = items[slot.start + k]
        slot.key, slot.start = key, totals[2]
        totals[0] += count == 0
        totals[2] += max(2 * count, 1)
    items[slot.start + count] = item
    slot.count += 1
    totals[1] += 1


@kernel
def _rehashed(slots: np.ndarray, larger: np.ndarray) -> np.ndarray:
    for at in range(len(slots)):
        if slots[at].count:
            larger[slot_of(larger, slots[at].key)] = slots[at]
    return larger
