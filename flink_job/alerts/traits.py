"""The few numbers that alerts and probabilities keep of a cluster."""

import math

import numpy as np

from flink_job.clusters.batch import Clusters
from flink_job.clusters.extent import extent_of
from flink_job.clusters.identity import Named
from flink_job.clusters.nearness import Pairs
from flink_job.clusters.scene import Scene
from flink_job.geometry import EARTH_RADIUS_M
from flink_job.kernels import F64, I64, U8, U64, kernel
from flink_job.settings import Settings
from flink_job.tracks.alignment import Positions

# The columns of `cluster_traits`.
TRAITS = 23
START_MS, END_MS, LON, LAT, SIZE, WIDTH_M, SPEED_MPS = range(7)
OBSERVED, CONNECTED, NEIGHBOURS, MISS_CHANCE = range(7, 11)
# Those that `candidates` fills in: the range of the start, the share of the futures that hold the
# group or just these members, and the members' likely miss and their speeds and spread at present.
EARLIEST_MS, LATEST_MS, ON_BEST_PATH, DRAWN, SUPPORT, EXACTLY = range(11, 17)
CLOSENESS, CLOSING, MISS_M, SLOWEST_MPS, FASTEST_MPS, APART_M = range(17, TRAITS)
TIMES = [START_MS, END_MS, EARLIEST_MS, LATEST_MS]


def cluster_traits(
    kind: str, named: Named, chosen: I64, scene: Scene, time_ms: int, settings: Settings
) -> F64:
    """A row for each chosen cluster, as it stands in the scene of `time_ms`."""
    where = (scene.positions, scene.pairs, scene.miss_chance, time_ms, settings.step_ms)
    return _traits(named.clusters, named.line, chosen, where, kind == "connected")


@kernel
def _traits(
    clusters: Clusters,
    lines: U64,
    chosen: I64,
    where: tuple[Positions, Pairs, U8, int, int],
    connected: bool,
) -> F64:
    positions, pairs, miss_chance, time_ms, step_ms = where
    rows = np.zeros((len(chosen), TRAITS))
    for row, k in enumerate(chosen):
        members = clusters.members[clusters.offsets[k] : clusters.offsets[k + 1]]
        lon, lat, west, south, east, north, speed_mps = extent_of(positions, members)
        across = math.hypot((east - west) % 360 * math.cos(math.radians(lat)), north - south)
        rows[row, START_MS], rows[row, END_MS] = time_ms - clusters.age[k] * step_ms, time_ms
        rows[row, LON], rows[row, LAT], rows[row, SIZE] = lon, lat, len(members)
        rows[row, WIDTH_M], rows[row, SPEED_MPS] = math.radians(across) * EARTH_RADIUS_M, speed_mps
        rows[row, OBSERVED], rows[row, CONNECTED] = lines[k] != 0, connected
        rows[row, EARLIEST_MS] = rows[row, LATEST_MS] = rows[row, START_MS]
        rows[row, ON_BEST_PATH] = 1
        neighbours = misses = 0
        for i in members:
            neighbours += pairs.stop[i] - pairs.start[i]
            misses += miss_chance[i] if len(miss_chance) else 0
        rows[row, NEIGHBOURS] = neighbours / len(members)
        rows[row, MISS_CHANCE] = misses / 255 / len(members)
    return rows
