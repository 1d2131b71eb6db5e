"""Where a cluster is in one slice."""

import numpy as np

from flink_job.clusters.batch import Clusters
from flink_job.kernels import F64, I32, I64, kernel
from flink_job.tracks.alignment import Positions


@kernel
def extent_of(positions: Positions, members: I32) -> tuple[float, ...]:
    """Mean lon and lat; west, south, east and north; mean speed."""
    origin = positions.lon[members[0]]  # longitudes count from here, to span the antimeridian
    west = east = lon = lat = speed = 0.0
    south, north = 90.0, -90.0
    for i in members:
        offset = _wrapped(positions.lon[i] - origin)
        west, east = min(west, offset), max(east, offset)
        south, north = min(south, positions.lat[i]), max(north, positions.lat[i])
        lon, lat, speed = lon + offset, lat + positions.lat[i], speed + positions.speed_mps[i]
    count = len(members)
    west, east, lon = _wrapped(origin + west), _wrapped(origin + east), origin + lon / count
    return _wrapped(lon), lat / count, west, south, east, north, speed / count


@kernel
def extents(positions: Positions, clusters: Clusters, chosen: I64) -> F64:
    """A row of `extent_of` for each chosen cluster, rounded as the outputs have it."""
    rows = np.empty((len(chosen), 7))
    for row, k in enumerate(chosen):
        members = clusters.members[clusters.offsets[k] : clusters.offsets[k + 1]]
        for column, value in enumerate(extent_of(positions, members)):
            scale = 1e6 if column < 6 else 100
            rows[row, column] = np.rint(value * scale) / scale
    return rows


@kernel
def _wrapped(lon: float) -> float:
    return lon - 360 if lon > 180 else lon + 360 if lon < -180 else lon
