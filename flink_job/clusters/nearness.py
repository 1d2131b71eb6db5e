"""The nearness graph of one slice: who is near whom, for how long, and in which component."""

import math
from typing import NamedTuple

import numpy as np

from flink_job.arrays import grown, sorting_order
from flink_job.geometry import chord_of, chord_squared, unit_vector
from flink_job.kernels import F64, I32, I64, Bools, kernel

MAX_NEIGHBOURS = 1000  # an object with more is crowded: its pairs are not listed


class Pairs(NamedTuple):
    """Object i is near `neighbour[start[i]:stop[i]]`. Each pair stands under both its objects."""

    start: I64
    stop: I64
    neighbour: I32
    age: I32  # steps for which the pair has been near without a break; 0 in its first slice

    @staticmethod
    def none() -> "Pairs":
        rows, entries = np.empty(0, np.int64), np.empty(0, np.int32)
        return Pairs(rows, rows, entries, entries)


class Graph(NamedTuple):
    pairs: Pairs
    component: I32  # the lowest object of each object's component; -1 outside the slice
    crowded: Bools  # by component: too dense for its cliques to be listed


@kernel
def nearness_graph(lon: F64, lat: F64, moving: Bools, distance_m: float, before: Pairs) -> Graph:
    """`before` holds the pairs of the previous slice, with the objects numbered alike."""
    reach = chord_of(distance_m)
    objects, points, cells, row_length = _sort_into_cells(lon, lat, moving, reach)
    graph, dense = _find_pairs(len(lon), objects, points, cells, row_length, reach)
    for at, row in enumerate(dense):  # the rows ascend, so they can move to the front
        objects[at] = objects[row]
        for axis in range(3):
            points[at, axis] = points[row, axis]
    if len(dense):
        _join_dense(graph.component, objects[: len(dense)], points, reach)
    _settle(graph, objects[: len(dense)], before)
    return graph


@kernel
def _sort_into_cells(lon: F64, lat: F64, moving: Bools, reach: float) -> tuple[I32, F64, I64, int]:
    """The moving objects and their unit vectors in order of grid cell, and those cells.

    The grid lies in the coordinate plane that faces the objects best. Projection only shortens
    distances, so near objects fall in adjoining cells wherever on Earth they are.
    """
    objects, points = np.empty(len(lon), np.int32), np.empty((len(lon), 3))
    count = 0
    facing, lowest, highest = np.zeros(3), np.ones(3), np.full(3, -1.0)
    for i in range(len(lon)):
        if moving[i]:
            objects[count] = i
            for axis, value in enumerate(unit_vector(lon[i], lat[i])):
                points[count, axis] = value
                facing[axis] += abs(value)
                lowest[axis], highest[axis] = min(lowest[axis], value), max(highest[axis], value)
            count += 1
    normal = 0 if facing[0] >= max(facing[1], facing[2]) else 1 if facing[1] >= facing[2] else 2
    u, v = (normal + 1) % 3, (normal + 2) % 3
    scale = 1 / (reach * (1 + 1e-6))  # rounding must not put near objects two cells apart
    row_length = int((highest[v] - lowest[v]) * scale) + 3
    cells = np.empty(count, np.int64)
    for i in range(count):
        row, column = (points[i, u] - lowest[u]) * scale, (points[i, v] - lowest[v]) * scale
        cells[i] = int(row) * row_length + int(column) + 1
    order = sorting_order(cells)
    sorted_points, sorted_cells = np.empty((count, 3)), np.empty(count, np.int64)
    for i in range(count):
        source = order[i]
        order[i], sorted_cells[i] = objects[source], cells[source]
        for axis in range(3):
            sorted_points[i, axis] = points[source, axis]
    return order, sorted_points, sorted_cells, row_length


@kernel
def _find_pairs(
    count: int, objects: I32, points: F64, cells: I64, row_length: int, reach: float
) -> tuple[Graph, I32]:
    """The pairs and a union-find forest over them, and the rows of `objects` that are crowded."""
    start, stop = np.zeros(count, np.int64), np.zeros(count, np.int64)
    parent = np.full(count, -1, np.int32)
    for i in objects:
        parent[i] = i
    neighbour = np.empty(8 * len(objects) + MAX_NEIGHBOURS + 2, np.int32)
    dense = np.empty(len(objects), np.int32)
    low, high = np.zeros(3, np.int64), np.zeros(3, np.int64)
    size = dense_count = 0
    for at, i in enumerate(objects):
        if size + MAX_NEIGHBOURS + 2 > len(neighbour):
            neighbour = grown(neighbour, size + MAX_NEIGHBOURS + 2)
        here, end = _point(points, at), size
        for band in range(3):
            middle = cells[at] + (0, -row_length, row_length)[band]
            first, last = low[band], high[band]
            while first < len(cells) and cells[first] < middle - 1:
                first += 1
            while last < len(cells) and cells[last] <= middle + 1:
                last += 1
            low[band], high[band] = first, last
            for other in range(first, last):
                neighbour[end] = objects[other]
                end += (chord_squared(here, _point(points, other)) <= reach * reach) & (other != at)
                if end - size > MAX_NEIGHBOURS:
                    break
            if end - size > MAX_NEIGHBOURS:
                dense[dense_count] = at
                dense_count += 1
                end = size
                break
        root = root_of(parent, i)
        for entry in range(size, end):
            if parent[neighbour[entry]] != root:
                root = unite(parent, root, neighbour[entry])
        start[i], stop[i], size = size, end, end
    pairs = Pairs(start, stop, neighbour[:size], np.zeros(size, np.int32))
    return Graph(pairs, parent, np.zeros(count, np.bool_)), dense[:dense_count]


@kernel
def _join_dense(parent: I32, objects: I32, points: F64, reach: float) -> None:
    """Connect crowded objects without trying each pair: gather them round a few leaders first."""
    leaders, radius = np.empty(len(objects), np.int64), np.zeros(len(objects))
    group, offsets = np.empty(len(objects), np.int64), np.zeros(len(objects) + 1, np.int64)
    groups = 0
    for at in range(len(objects)):
        found, apart = groups - 1, 0.0
        while found >= 0:
            apart = _chord(points, at, leaders[found])
            if apart <= reach / 2:
                break
            found -= 1
        if found < 0:
            found, apart, leaders[groups] = groups, 0.0, at
            groups += 1
        group[at], radius[found] = found, max(radius[found], apart)
        offsets[found + 1] += 1
        unite(parent, objects[at], objects[leaders[found]])
    order = sorting_order(group)
    for a in range(groups):
        offsets[a + 1] += offsets[a]
    slack = reach * (1 + 1e-6)
    for a in range(groups):
        for b in range(a):
            if _chord(points, leaders[a], leaders[b]) > slack + radius[a] + radius[b]:
                continue
            for one in order[offsets[a] : offsets[a + 1]]:
                if root_of(parent, objects[one]) == root_of(parent, objects[leaders[b]]):
                    break
                if _chord(points, one, leaders[b]) > slack + radius[b]:
                    continue
                for other in order[offsets[b] : offsets[b + 1]]:
                    if _chord(points, one, other) <= reach:
                        unite(parent, objects[one], objects[other])
                        break


@kernel
def _settle(graph: Graph, dense: I32, before: Pairs) -> None:
    """Turn the forest into labels, mark crowded components, and carry the pairs' ages over."""
    (start, stop, neighbour, age), component, crowded = graph
    for i in range(len(component)):
        if component[i] >= 0:
            component[i] = component[component[i]]  # a parent is lower, so it is a label by now
    for i in dense:
        crowded[component[i]] = True
    older = np.zeros(len(component), np.int32)
    for i in range(len(component)):
        if start[i] == stop[i]:
            continue
        if crowded[component[i]]:
            stop[i] = start[i]
            continue
        for entry in range(before.start[i], before.stop[i]):
            older[before.neighbour[entry]] = before.age[entry] + 1
        for entry in range(start[i], stop[i]):
            age[entry] = older[neighbour[entry]]
        for entry in range(before.start[i], before.stop[i]):
            older[before.neighbour[entry]] = 0


@kernel
def _point(points: F64, row: int) -> tuple[float, float, float]:
    return points[row, 0], points[row, 1], points[row, 2]


@kernel
def _chord(points: F64, one: int, other: int) -> float:
    return math.sqrt(chord_squared(_point(points, one), _point(points, other)))


@kernel
def root_of(parent: I32, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def unite(parent: I32, one: int, other: int) -> int:
    one, other = root_of(parent, one), root_of(parent, other)
    parent[max(one, other)] = min(one, other)
    return min(one, other)
