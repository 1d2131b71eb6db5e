"""Land and water for the page, as square patches of OpenStreetMap's coastline at three scales.

The package `roaring-landmask` holds the polygons, and takes seconds to unpack them. So they are
kept in the cache as arrays, from which a patch reads only the rings that touch it.
"""

import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import shapely
from numpy.typing import NDArray

from flink_job.cache import cache_folder

# By a patch's side, the detail that it keeps. Both are in degrees.
TOLERANCES = {360: 0.08, 10: 0.005, 1: 0.00004}
MAX_BYTES = 2_000_000  # of JSON in one page, for each of the two finer scales
_MARGIN = 0.02  # of the side, so that no cut edge shows as a coast
_CONTINENT = 100_000  # points
_unpacking = threading.Lock()


class Square(NamedTuple):
    side: int
    west: int
    south: int

    @staticmethod
    def around(side: int, lon: float, lat: float) -> "Square":
        return Square(side, int((lon + 180) % 360 // side * side) - 180, int(lat // side * side))

    @property
    def box(self) -> tuple[NDArray, NDArray]:
        """Its corners, with the margin."""
        corner = np.array(self[1:])
        return corner - _MARGIN * self.side, corner + (1 + _MARGIN) * self.side

    @property
    def exists(self) -> bool:
        on_grid = self.side in (10, 1) and self == Square.around(*self)
        return self == WORLD or (on_grid and -90 <= self.south < 90)


WORLD = Square(360, -180, -90)


def patches_for(traffic: Counter[tuple[int, int]]) -> Iterator[bytes]:
    """The world, the squares with traffic and their neighbours. `traffic` is by whole degree."""
    yield patch(WORLD)
    for side in (10, 1):
        busiest = [Square.around(side, *cell) for cell, _ in traffic.most_common()]
        beside = (
            Square.around(side, square.west + side * east, square.south + side * north)
            for square in busiest
            for east, north in product((-1, 0, 1), repeat=2)
        )
        room = MAX_BYTES
        for square in dict.fromkeys([*busiest, *beside]):
            if square.exists and room > 0:
                yield (text := patch(square))
                room -= max(len(text), 2000)  # so that empty ones, too, come to an end


@lru_cache(256)
def patch(square: Square) -> bytes:
    """As JSON. A ring is its steps east and north from the square's corner, in `unit` degrees."""
    if square == WORLD:
        return (_unpacked() / "world.json").read_bytes()
    return _patch(square, _unpacked())


def _patch(square: Square, folder: Path) -> bytes:
    points, starts, bounds = _arrays(folder)
    tolerance, corner, (low, high) = TOLERANCES[square.side], np.array(square[1:]), square.box
    west, south, east, north = bounds
    near = np.flatnonzero((west < high[0]) & (south < high[1]) & (east > low[0]) & (north > low[1]))
    visible = near[np.maximum(east[near] - west[near], north[near] - south[near]) > 2 * tolerance]
    around = Square.around(10, square.west, square.south)
    rings = [
        _part_of_continent(folder, k, around)
        if starts[k + 1] - starts[k] > _CONTINENT and square != WORLD
        else shapely.polygons(points[starts[k] : starts[k + 1]])
        for k in visible
    ]
    pieces = shapely.get_parts(shapely.clip_by_rect(np.array(rings, object), *low, *high))
    outlines = shapely.simplify(shapely.get_rings(pieces), tolerance, preserve_topology=False)
    unit = tolerance / 2
    steps = [
        np.diff(np.rint((ring - corner) / unit).astype(int), axis=0, prepend=0).ravel()
        for ring in map(shapely.get_coordinates, outlines)
        if len(ring) > 3
    ]
    fields = square._asdict() | {"unit": unit, "rings": steps}
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def _arrays(folder: Path) -> list[NDArray]:
    return [np.load(folder / f"{x}.npy", mmap_mode="r") for x in ("points", "starts", "bounds")]


@lru_cache(1024)
def _part_of_continent(folder: Path, ring: int, square: Square) -> shapely.Geometry:
    """Kept for the smaller squares within, as a continent has millions of points."""
    low, high = square.box
    return shapely.clip_by_rect(_continent(folder, ring), *low, *high)


@lru_cache(4)
def _continent(folder: Path, ring: int) -> shapely.Geometry:
    points, starts, _ = _arrays(folder)
    return shapely.polygons(points[starts[ring] : starts[ring + 1]])


@cache
def _unpacked() -> Path:
    folder = cache_folder("land") / version("roaring-landmask")
    with _unpacking:
        if not folder.exists():
            scratch = Path(tempfile.mkdtemp(dir=folder.parent))
            try:
                for name, array in _rings().items():
                    np.save(scratch / name, array)
                (scratch / "world.json").write_bytes(_patch(WORLD, scratch))
                with suppress(OSError):  # another process was first
                    scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def _rings() -> dict[str, NDArray]:
    """Outer and inner rings alike: the page fills them by the even-odd rule."""
    from roaring_landmask import LandmaskProvider, Shapes

    _, points, (starts, *_) = shapely.to_ragged_array(
        [shapely.from_wkb(Shapes.wkb(LandmaskProvider.Osm))]
    )
    points = points.astype(np.float32)  # within two metres
    bounds = [extreme.reduceat(points, starts[:-1]) for extreme in (np.minimum, np.maximum)]
    return {"points": points, "starts": starts, "bounds": np.hstack(bounds).T.copy()}
