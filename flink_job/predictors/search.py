"""Find the remembered states that are most like a present one, in k-d trees.

For the harbour's routes, a query of scipy's tree takes 8 to 11 times as long, since it must list
many samples to find a few stretches. That is about as much as all the rest of an object's step.
"""

from typing import NamedTuple

import numpy as np

from flink_job.kernels import F32, I32, I64, kernel

STRETCH = 32  # consecutive samples say the same, so each stretch of this many gives one match
_LEAF = 32


class Forest(NamedTuple):
    """A tree for each group of samples. Node n has the children `child[n]` and `child[n] + 1`."""

    root: I32  # per group, or -1
    axis: I32  # per node, or -1 for a leaf
    child: I32  # for a leaf, its number
    cuts: F32  # [node, 3]: along its axis, where its cell begins, is cut and ends
    keys: F32  # [leaf, axis, place]
    samples: I32  # [leaf, place]

    @staticmethod
    def of(keys: F32, samples: I64, group: I32, groups: int) -> "Forest":
        order = np.argsort(group, kind="stable")
        sizes = np.bincount(group, minlength=groups)
        leaves = int((-(-sizes // _LEAF)).sum())
        forest = Forest(
            np.full(groups, -1, np.int32),
            np.full(2 * leaves, -1, np.int32),
            np.zeros(2 * leaves, np.int32),
            np.zeros((2 * leaves, 3), np.float32),
            np.full((leaves, keys.shape[1], _LEAF), np.inf, np.float32),
            np.full((leaves, _LEAF), -1, np.int32),
        )
        _grow(forest, keys[order], samples[order], sizes)
        return forest


class Matches(NamedTuple):
    """[query, rank], the nearest first."""

    samples: I32  # -1 where there are no more
    squared: F32  # distances


@kernel
def _grow(forest: Forest, keys: F32, samples: I64, sizes: I64) -> None:
    # Per node: its rows and its parent. Nodes are split in the order in which they are made.
    spans = np.zeros((len(forest.axis), 3), np.int64)
    nodes = leaves = row = 0
    for group, size in enumerate(sizes):
        if size:
            forest.root[group] = nodes
            spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = row, row + size, -1
            nodes, row = nodes + 1, row + size
    node = 0
    while node < nodes:
        low, high = spans[node, 0], spans[node, 1]
        if high - low <= _LEAF:
            forest.child[node] = leaves
            for row in range(low, high):
                forest.samples[leaves, row - low] = samples[row]
                for axis in range(keys.shape[1]):
                    forest.keys[leaves, axis, row - low] = keys[row, axis]
            leaves += 1
        else:
            axis = _widest_axis(keys, low, high)
            middle = low + (high - low + _LEAF - 1) // _LEAF // 2 * _LEAF
            _select(keys, samples, axis, low, high - 1, middle)
            begin, end, inner = -np.inf, np.inf, node
            while spans[inner, 2] >= 0:
                outer = spans[inner, 2]
                if forest.axis[outer] == axis and inner == forest.child[outer]:
                    end = min(end, forest.cuts[outer, 1])
                elif forest.axis[outer] == axis:
                    begin = max(begin, forest.cuts[outer, 1])
                inner = outer
            forest.axis[node], forest.child[node] = axis, nodes
            forest.cuts[node, 0], forest.cuts[node, 2] = begin, end
            forest.cuts[node, 1] = keys[middle, axis]
            spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = low, middle, node
            spans[nodes + 1, 0], spans[nodes + 1, 1], spans[nodes + 1, 2] = middle, high, node
            nodes += 2
        node += 1


@kernel
def _widest_axis(keys: F32, low: int, high: int) -> int:
    """Judged by the variance of a few dozen rows."""
    widest, most = 0, -1.0
    for axis in range(keys.shape[1]):
        count = total = squares = 0.0
        for row in range(low, high, (high - low) // _LEAF):
            value = keys[row, axis] - keys[low, axis]
            count, total, squares = count + 1, total + value, squares + value * value
        if squares - total * total / count > most:
            widest, most = axis, squares - total * total / count
    return widest


@kernel
def _select(keys: F32, samples: I64, axis: int, low: int, high: int, middle: int) -> None:
    """Reorder rows low..high so that none before `middle` is above it, and none after it below."""
    while low < high:
        pivot, i, j = keys[middle, axis], low, high
        while i <= j:
            while keys[i, axis] < pivot:
                i += 1
            while keys[j, axis] > pivot:
                j -= 1
            if i <= j:
                samples[i], samples[j] = samples[j], samples[i]
                for k in range(keys.shape[1]):
                    keys[i, k], keys[j, k] = keys[j, k], keys[i, k]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@kernel
def nearest(
    forest: Forest,
    queries: F32,
    groups: I64,
    count: int,
    radius: float,
    effort: int,
) -> Matches:
    """The nearest samples of `count` different stretches, within `radius`.

    A query searches the tree of its group, or none at -1. It opens at most `effort` leaves, the
    nearest first.
    """
    root, axes, child, cuts, keys, samples = forest
    found = np.full((len(queries), count), -1, np.int32)
    squared = np.full((len(queries), count), radius * radius, np.float32)
    bounds, waiting = np.empty(32 * effort, np.float32), np.empty(32 * effort, np.int32)
    sums = np.empty(_LEAF, np.float32)
    for q in range(len(queries)):
        if groups[q] < 0 or root[groups[q]] < 0:
            continue
        bounds[0], waiting[0], size = 0, root[groups[q]], 1
        worst = squared[q, -1]
        for _ in range(effort):
            best, bound = -1, worst
            for k in range(size):
                if bounds[k] < bound:
                    best, bound = k, bounds[k]
            if best < 0:
                break
            node, size = waiting[best], size - 1
            bounds[best], waiting[best] = bounds[size], waiting[size]
            while axes[node] >= 0:
                value = queries[q, axes[node]]
                across = value - cuts[node, 1]
                outside = max(cuts[node, 0] - value, value - cuts[node, 2], np.float32(0))
                bounds[size] = bound + across * across - outside * outside
                waiting[size] = child[node] + (across < 0)
                size += bounds[size] < worst
                node = child[node] + (across >= 0)
            leaf = child[node]
            for place in range(_LEAF):
                sums[place] = 0
            for axis in range(queries.shape[1]):
                value = queries[q, axis]
                for place in range(keys.shape[2]):
                    difference = keys[leaf, axis, place] - value
                    sums[place] += difference * difference
            for place in range(_LEAF):
                distance, sample = sums[place], samples[leaf, place]
                if distance >= worst:
                    continue
                rank = 0
                while rank < count - 1 and found[q, rank] // STRETCH != sample // STRETCH:
                    rank += 1
                if distance >= squared[q, rank]:
                    continue
                while rank and squared[q, rank - 1] > distance:
                    found[q, rank], squared[q, rank] = found[q, rank - 1], squared[q, rank - 1]
                    rank -= 1
                found[q, rank], squared[q, rank] = sample, distance
                worst = squared[q, -1]
    return Matches(found, squared)
