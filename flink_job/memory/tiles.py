"""The Earth cut into tiles of about 450 km, which are dealt out among a fixed number of regions.

A region is a key in Flink, with a memory of its own. A tile has a flat map, on which its memory
lies, and a margin, so that a remembered track does not end at its edge. Savepoints depend on all
of this, so it never changes.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flink_job.arrays import sorting_order
from flink_job.geometry import Frame, frame_at, to_frame
from flink_job.kernels import F64, I32, I64, Bools, Ids, kernel
from flink_job.tracks.tracks import Points, Tracks

REGIONS = 32
_BAND_DEGREES, _BANDS, _SECTORS = 4.0, 45, 90
_MARGIN_DEGREES = 0.2  # 22 km


class Visitors(NamedTuple):
    """Tracks that end in a region's tiles, or in their margins."""

    ids: Ids
    points: Points
    tile: I32
    inside: Bools  # not in the margin: this region predicts it

    @staticmethod
    def joined(parts: Sequence["Visitors"]) -> "Visitors":
        if len(parts) == 1:
            return parts[0]
        ids, points, tile, inside = zip(*parts, strict=True)
        return Visitors(
            np.concatenate(ids), Points.chained(points), *map(np.concatenate, (tile, inside))
        )


def by_region(tracks: Tracks) -> Iterator[tuple[int, Visitors]]:
    objects, tile, inside, bounds = _visits(tracks.points)
    for region in np.flatnonzero(np.diff(bounds)).tolist():
        some = slice(bounds[region], bounds[region + 1])
        points = tracks.points.take(objects[some])
        yield region, Visitors(tracks.ids[objects[some]], points, tile[some], inside[some])


@kernel
def _sectors(band: int) -> int:
    return round(_SECTORS * math.sin(math.radians((band + 0.5) * _BAND_DEGREES)))


@kernel
def tile_at(lon: float, lat: float) -> int:
    band = min(max(int((lat + 90) / _BAND_DEGREES), 0), _BANDS - 1)
    sectors = _sectors(band)
    return band * _SECTORS + min(int((lon + 180) % 360 / 360 * sectors), sectors - 1)


@kernel
def region_of(tile: int) -> int:
    """Neighbours go to different regions, so that one sea is shared among the subtasks."""
    return (tile // _SECTORS * 7 + tile % _SECTORS) % REGIONS


@kernel
def map_of(tile: int) -> Frame:
    band = tile // _SECTORS
    lon = (tile % _SECTORS + 0.5) * 360 / _sectors(band) - 180
    return frame_at(lon, (band + 0.5) * _BAND_DEGREES - 90)


@kernel
def on_map(tile_map: Frame, lon: float, lat: float) -> complex:
    """Metres on a tile's map, as east + north * 1j."""
    east, north = to_frame(tile_map, lon, lat)
    return complex(east, north)


@kernel
def east_on_map(tile_map: Frame, lon: float) -> complex:
    """The direction that is east at this longitude. Away from its middle, a map is turned."""
    x, y = -math.sin(math.radians(lon)), math.cos(math.radians(lon))
    _, east, north = tile_map
    direction = complex(x * east[0] + y * east[1], x * north[0] + y * north[1])
    return direction / abs(direction)


@kernel
def tiles_near(lon: float, lat: float, tiles: I32) -> int:
    """Fill in the place's own tile, then those whose margin holds it. Returns how many, up to 5."""
    tiles[0], count = tile_at(lon, lat), 1
    wide = min(_MARGIN_DEGREES / math.cos(math.radians(lat)), 60.0)
    for north in (-_MARGIN_DEGREES, _MARGIN_DEGREES):
        for east in (-wide, wide):
            tiles[count], known = tile_at(lon + east, lat + north), False
            for k in range(count):
                known |= tiles[k] == tiles[count]
            count += not known
    return count


@kernel
def _visits(points: Points) -> tuple[I64, I32, Bools, I64]:
    """Objects, tiles and whether inside, sorted by region; and where each region's begin."""
    room = 5 * (len(points.offsets) - 1)
    objects, tiles = np.empty(room, np.int64), np.empty(room, np.int32)
    inside, regions = np.empty(room, np.bool_), np.empty(room, np.int64)
    near, bounds, size = np.empty(5, np.int32), np.zeros(REGIONS + 1, np.int64), 0
    for i in range(len(points.offsets) - 1):
        last = points.offsets[i + 1] - 1
        for k in range(tiles_near(points.lon[last], points.lat[last], near)):
            objects[size], tiles[size], inside[size] = i, near[k], k == 0
            regions[size] = region_of(near[k])
            bounds[regions[size] + 1] += 1
            size += 1
    order = sorting_order(regions[:size])
    return objects[order], tiles[order], inside[order], np.cumsum(bounds)


@kernel
def tiles_of(lon: F64, lat: F64) -> I32:
    tiles = np.empty(len(lon), np.int32)
    for i in range(len(tiles)):
        tiles[i] = tile_at(lon[i], lat[i])
    return tiles
