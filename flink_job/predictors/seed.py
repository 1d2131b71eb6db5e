"""A model's tracks as the first content of each region's memory."""

import numpy as np

from flink_job.arrays import id_digests, sorting_order
from flink_job.geometry import lon_lat
from flink_job.kernels import F32, I32, I64, kernel
from flink_job.memory.index import Samples
from flink_job.memory.tiles import map_of, on_map, region_of, tiles_near
from flink_job.predictors.paths import Paths


def seeds_of(paths: Paths) -> dict[int, Samples]:
    sample, tile, region, place_m = _on_tiles(paths.xyz_m)
    path = paths.path_of_samples()[sample]
    joined = np.zeros(len(sample), np.bool_)
    joined[1:] = (np.diff(sample) == 1) & (np.diff(path) == 0) & (np.diff(tile) == 0)
    owner, time_ms = id_digests(paths.ids)[paths.owner[path]], paths.sample_times_s()[sample] * 1000
    samples = Samples(owner, tile, time_ms, place_m, joined)
    # In the order of time, as the stream would have brought them: a search reads the newest.
    order = np.argsort(time_ms, kind="stable")
    return {int(each): samples.take(order[region[order] == each]) for each in np.unique(region)}


@kernel
def _on_tiles(xyz_m: F32) -> tuple[I64, I32, I64, F32]:
    """Each sample once for every tile that it is near, tile by tile."""
    room, near, size = 5 * len(xyz_m), np.empty(5, np.int32), 0
    sample, tile, region = (
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
    )
    place_m = np.empty((room, 2), np.float32)
    for i, (x, y, z) in enumerate(xyz_m):
        lon, lat = lon_lat((np.float64(x), np.float64(y), np.float64(z)))
        for k in range(tiles_near(lon, lat, near)):
            place = on_map(map_of(near[k]), lon, lat)
            sample[size], tile[size], region[size] = i, near[k], region_of(near[k])
            place_m[size, 0], place_m[size, 1] = place.real, place.imag
            size += 1
    order = sorting_order(tile[:size])
    return sample[order], tile[order].astype(np.int32), region[order], place_m[order]
