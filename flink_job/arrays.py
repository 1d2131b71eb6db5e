"""Array building blocks that several kernels share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flink_job.kernels import I32, I64, U8, U64, Ids, kernel


@kernel
def sorting_order(keys: I64) -> I32:
    """A stable argsort of keys that are not negative, in linear time."""
    count = len(keys)
    order, spare = np.empty(count, np.int32), np.empty(count, np.int32)
    moved, spare_keys = np.empty(count, np.int64), np.empty(count, np.int64)
    varying = 0
    for i in range(count):
        order[i], moved[i] = i, keys[i]
        varying |= keys[i] ^ keys[0]
    bits = 6 if count < 256 else 11
    mask = (1 << bits) - 1
    place = np.empty(mask + 2, np.uint32)
    shift = 0
    while shift < 63 and varying >> shift:
        if not varying >> shift & 1:
            shift += 1
            continue
        place[:] = 0
        for i in range(count):
            place[np.uint32((moved[i] >> shift & mask) + 1)] += 1
        for k in range(mask):
            place[k + 1] += place[k]
        for i in range(count):  # the keys move too, as fetching each would miss the cache
            digit = np.uint32(moved[i] >> shift & mask)
            spare[place[digit]], spare_keys[place[digit]] = order[i], moved[i]
            place[digit] += 1
        order, spare, moved, spare_keys = spare, order, spare_keys, moved
        shift += bits
    return order


def side_by_side(
    parts: Sequence[NDArray], numbers: Sequence[I32], count: int, fill: float
) -> NDArray:
    """One array of `count` columns, with each part's columns at its `numbers`."""
    shape = parts[0].shape[:-1]
    if count < 1000:
        whole = np.full((*shape, count), fill, parts[0].dtype)
        for part, columns in zip(parts, numbers, strict=True):
            whole[..., columns] = part
        return whole
    # The same a row at a time, which stays in the cache.
    source = np.full(count, -1)
    source[np.concatenate(numbers)] = np.arange(sum(map(len, numbers)))
    whole, rest = np.empty((*shape, count), parts[0].dtype), np.full(1, fill, parts[0].dtype)
    for row in np.ndindex(shape):
        np.concatenate([*(part[row] for part in parts), rest]).take(source, 0, whole[row], "wrap")
    return whole


@kernel
def grown(array: NDArray, needed: int) -> NDArray:
    """A copy with room for `needed` items, and as many again."""
    larger = np.empty(2 * needed, array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@kernel
def offsets_of(sizes: I64) -> I64:
    """Where parts of these sizes begin if laid end to end, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    for k, size in enumerate(sizes):
        offsets[k + 1] = offsets[k] + size
    return offsets


@kernel
def holders_of(sizes: I64, order: I32) -> I64:
    """For these places among such parts, the part that each lies in."""
    offsets, holders = offsets_of(sizes), np.empty(len(order), np.int64)
    for k, place in enumerate(order):
        holders[k] = first_above(offsets, 0, len(offsets), np.int64(place)) - 1
    return holders


@kernel
def first_above(values: NDArray, low: int, high: int, value: int) -> int:
    """The first index in the sorted range [low, high) whose item exceeds `value`, else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def scrambled(value: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser. Cluster ids are made with it, so it must never change."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def text_digest(text: U8) -> np.uint64:
    """Scrambled FNV-1a of the bytes, passing over the zeros that pad an id."""
    digest = np.uint64(0xCBF29CE484222325)
    for byte in text:
        if byte:
            digest = (digest ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    return scrambled(digest)


def id_bytes(ids: Ids) -> U8:
    """Ids as rows of bytes, padded with zeros."""
    return np.ascontiguousarray(ids).view(np.uint8).reshape(len(ids), ids.itemsize)


def narrowed(ids: Ids) -> Ids:
    """No wider than the longest of them, so that a long id costs nothing once it has gone."""
    if id_bytes(ids)[:, -1].any():
        return ids
    return ids.astype(f"S{np.strings.str_len(ids).max(initial=1)}")


def id_digests(ids: Ids) -> U64:
    return _row_digests(id_bytes(ids))


@kernel
def _row_digests(rows: U8) -> U64:
    digests = np.empty(len(rows), np.uint64)
    for i in range(len(rows)):
        digests[i] = text_digest(rows[i])
    return digests


def numbered(*groups: Ids) -> tuple[Ids, list[I32]]:
    """The distinct ids in order, and for each group where its ids stand among them."""
    ids = np.concatenate(groups)
    rows = id_bytes(ids)
    numbers, firsts = _number_rows(rows)
    bounds = np.cumsum([0, *map(len, groups)]).tolist()
    return narrowed(ids[firsts]), [numbers[bounds[i] : bounds[i + 1]] for i in range(len(groups))]


@kernel
def _number_rows(rows: U8) -> tuple[I32, I32]:
    """Each row's rank among the distinct rows, and one row of each rank."""
    count, width = rows.shape
    order = sorting_order(np.zeros(count, np.int64))
    keys = np.empty(count, np.int64)
    for left in range((width - 1) // 7 * 7, -1, -7):  # seven bytes fit a key
        for i in range(count):
            key = 0
            for column in range(left, min(left + 7, width)):
                key = (key << 8) | rows[order[i], column]
            keys[i] = key
        refined = sorting_order(keys)
        for i in range(count):
            refined[i] = order[refined[i]]
        order = refined
    numbers, firsts = np.empty(count, np.int32), np.empty(count, np.int32)
    distinct = 0
    for i in range(count):
        differs = i == 0
        for column in range(width if i else 0):
            differs |= rows[order[i], column] != rows[order[i - 1], column]
        if differs:
            firsts[distinct] = order[i]
            distinct += 1
        numbers[order[i]] = distinct - 1
    return numbers, firsts[:distinct]
