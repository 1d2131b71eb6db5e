import math
from collections import defaultdict

import numpy as np
import pytest

from flink_job.memory import search
from flink_job.memory.index import CELLS_M, SPANS_S, Index, Samples
from flink_job.memory.lists import Lists, append, slot_of
from flink_job.memory.tiles import by_region, east_on_map, map_of, on_map, region_of, tile_at
from flink_job.tracks.cleaning import extend_tracks
from flink_job.tracks.tracks import Tracks
from tests.scenes import T0, at, reports, settings

TILE = 2000


def test_lists_hold_what_was_appended():
    random, lists, expected = np.random.default_rng(0), Lists.none(), defaultdict(list)
    for item, key in enumerate(random.zipf(1.3, 5000).astype(np.uint64) << np.uint64(9)):
        lists = lists.with_room(1)
        append(lists, key, item)
        expected[key].append(item)
    for key, items in expected.items():
        _, start, count = lists.slots[slot_of(lists.slots, key)]
        assert lists.items[start : start + count].tolist() == items
    assert lists.slots[slot_of(lists.slots, np.uint64(1))]["count"] == 0


def passages(random, count=40):
    """Short ones, hours apart, each report of which has left the grid square of the one before."""
    rows = []
    for number in range(count):
        place, step = random.uniform(-900, 900, 2), random.uniform(150, 250, 2)
        step *= random.choice([-1, 1], 2, p=[0.2, 0.8])
        start_s, owner = number * 9000 + random.integers(3000), random.integers(1, 4)
        rows += [(owner, start_s + 40 * k, *(place + step * (k - 3)), k > 0) for k in range(7)]
    owner, time_s, east, north, joined = map(np.array, zip(*rows, strict=True))
    place_m = np.column_stack((east, north)).astype(np.float32)
    tile = np.full(len(rows), TILE, np.int32)
    return Samples(owner.astype(np.uint64), tile, time_s * 1000, place_m, joined)


@pytest.mark.parametrize("seed", range(6))
def test_analogues_are_the_likest_moments_of_different_passages(seed):
    random, index = np.random.default_rng(seed), Index()
    samples = passages(random)
    for start in range(0, len(samples.owner), 11):
        index.add(samples.take(slice(start, start + 11)))
    places, times_s = samples.place_m @ [1, 1j], samples.time_ms / 1000
    # At this speed the search ends with the finest grid.
    place, velocity, unit_mps, now_s = complex(*random.uniform(-300, 300, 2)), 5 + 5j, 0.8, 400_000
    query = [(1, "u8"), (TILE, "i4"), (now_s, "f8"), (place, "c16"), ([velocity] * 3, "c8")]
    query += [(unit_mps, "f4"), (False, "?")]
    queries = search.Queries._make(np.array([value], kind) for value, kind in query)
    [found] = search.find_analogues(index.rows, index.lists, queries).rows

    def is_near(row):
        corner = (place - CELLS_M[0] * (0.5 + 0.5j)) / CELLS_M[0]
        cell = places[row] / CELLS_M[0]
        apart = (math.floor(part(cell)) - math.floor(part(corner)) for part in (np.real, np.imag))
        return samples.joined[row] and all(each in (0, 1) for each in apart)

    def unlikeness(row):
        own = slice(row - row % 7, row + 1)
        score = abs(places[row] - place) ** 2 / (60 * unit_mps) ** 2
        for span_s, weight in zip(SPANS_S, search.APPROACH_WEIGHTS, strict=True):
            then_s = max(times_s[row] - span_s, times_s[own][0])
            came = (places[row] - np.interp(then_s, times_s[own], places[own])) / (
                times_s[row] - then_s
            )
            score += abs(came - velocity) ** 2 * (weight / unit_mps) ** 2
        return score

    views = [
        lambda row: unlikeness(row) if samples.owner[row] == 1 else math.inf,
        lambda row: unlikeness(row) if samples.owner[row] != 1 else math.inf,
        lambda row: unlikeness(row) / 2 + search.untimeliness(now_s - times_s[row]),
    ]
    for view, score in enumerate(views):
        best = {}
        for row in sorted(filter(is_near, range(len(places))), key=score):
            if score(row) < search.RADIUS**2:
                best.setdefault(row // 7, row)
        got = found[search.VIEW_STARTS[view] : search.VIEW_STARTS[view + 1]]
        assert got[got >= 0].tolist() == list(best.values())[: len(got)]
    assert (found >= 0).sum() > 6


@pytest.mark.parametrize("seed", range(4))
def test_an_object_is_in_one_tile_and_is_seen_from_those_nearby(seed):
    random = np.random.default_rng(seed)
    lon, lat = random.uniform(-180, 180, 400), random.uniform(-85, 85, 400)
    lon[:50], lat[50:100] = random.normal(0, 0.1, 50) % 360 - 180, random.normal(42, 0.1, 50)
    rows = [(f"v{i}", T0, lon[i], lat[i]) for i in range(len(lon))]
    tracks, _ = extend_tracks(Tracks.none(), reports(rows), settings())
    seen = defaultdict(dict)
    for region, visitors in by_region(tracks):
        assert {region_of(tile) for tile in visitors.tile} == {region}
        for name, tile, inside in zip(visitors.ids, visitors.tile, visitors.inside, strict=True):
            seen[name.decode()][tile] = inside
    for name, _, lon, lat in rows:
        assert [tile for tile, inside in seen[name].items() if inside] == [tile_at(lon, lat)]
        assert tile_at(*at(*random.uniform(-20_000, 20_000, 2), lon, lat)) in seen[name]
        tile_map = map_of(tile_at(lon, lat))
        move = on_map(tile_map, *at(30, 40, lon, lat)) - on_map(tile_map, lon, lat)
        assert move / east_on_map(tile_map, lon) == pytest.approx(30 + 40j, abs=0.3)
