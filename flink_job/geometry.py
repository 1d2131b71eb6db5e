"""Geometry on the sphere, through unit vectors: no special case at the poles or antimeridian."""

import math

import numpy as np

from flink_job.kernels import F64, kernel

EARTH_RADIUS_M = 6_371_000.0

Vector = tuple[float, float, float]
Frame = tuple[Vector, Vector, Vector]  # up, east, north

# A large fleet's step needs some hundred of these for each object. The C library's take several
# times as long as Taylor's series, which here are as exact.
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))
_SMALL = 0.01  # radians: 64 km


@kernel
def sin_cos(degrees: float) -> tuple[float, float]:
    quarters = np.rint(degrees * (1 / 90))
    x = math.radians(degrees - 90 * quarters)
    square, sine, cosine = x * x, 0.0, 0.0
    for k in range(len(_SIN)):
        sine, cosine = (sine + _SIN[k]) * square, (cosine + _COS[k]) * square
    sine, cosine, turns = x + x * sine, 1 + cosine, np.int64(quarters) if x == x else 0
    if turns & 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if turns & 2 else (sine, cosine)


@kernel
def _atan2(y: float, x: float) -> float:
    if not abs(y) < _SMALL * x:
        return math.atan2(y, x)
    slope = y / x
    square = slope * slope
    return slope - slope * square * (1 / 3 - square * (1 / 5 - square * (1 / 7)))


@kernel
def unit_vector(lon: float, lat: float) -> Vector:
    (sin_lon, cos_lon), (sin_lat, cos_lat) = sin_cos(lon), sin_cos(lat)
    return cos_lat * cos_lon, cos_lat * sin_lon, sin_lat


@kernel
def lon_lat(point: Vector) -> tuple[float, float]:
    """Degrees of a vector of any length."""
    x, y, z = point
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.sqrt(x * x + y * y)))


@kernel
def chord_squared(a: Vector, b: Vector) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@kernel
def chord_of(distance_m: float) -> float:
    """The straight line between two unit vectors that are this far apart on the surface."""
    return 2 * math.sin(distance_m / (2 * EARTH_RADIUS_M))


@kernel
def arc_m(a: Vector, b: Vector) -> float:
    """The great-circle distance."""
    return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(chord_squared(a, b)) / 2))


@kernel
def between(a: Vector, b: Vector, share: float) -> Vector:
    """The point at this share of the great circle from `a` to `b`."""
    angle = arc_m(a, b) / EARTH_RADIUS_M
    of_a, of_b = 1 - share, share
    if angle > 1e-4:  # below 640 m the straight line is within a micrometre
        of_a, of_b = math.sin(of_a * angle), math.sin(of_b * angle)
    return of_a * a[0] + of_b * b[0], of_a * a[1] + of_b * b[1], of_a * a[2] + of_b * b[2]


@kernel
def frame_at(lon: float, lat: float) -> Frame:
    """A flat map in metres that touches the Earth here. Great circles are straight lines on it."""
    (sin_lon, cos_lon), (sin_lat, cos_lat) = sin_cos(lon), sin_cos(lat)
    return (
        (cos_lat * cos_lon, cos_lat * sin_lon, sin_lat),
        (-sin_lon, cos_lon, 0.0),
        (-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat),
    )


@kernel
def to_frame(frame: Frame, lon: float, lat: float) -> tuple[float, float]:
    """Metres east and north of the frame's origin."""
    up, east, north = frame
    x, y, z = unit_vector(lon, lat)
    scale = EARTH_RADIUS_M / max(x * up[0] + y * up[1] + z * up[2], 1e-3)
    return scale * (x * east[0] + y * east[1]), scale * (x * north[0] + y * north[1] + z * north[2])


@kernel
def from_frame(
    origin: tuple[float, float], frame: Frame, east_m: float, north_m: float
) -> tuple[float, float]:
    """Degrees, for the frame at this origin. They count from it, so the angles are small."""
    sin_lat, cos_lat = frame[0][2], frame[2][2]
    east, north = east_m * (1 / EARTH_RADIUS_M), north_m * (1 / EARTH_RADIUS_M)
    outward, z = cos_lat - north * sin_lat, sin_lat + north * cos_lat
    from_axis = math.sqrt(outward * outward + east * east)
    rise = _atan2(z * cos_lat - from_axis * sin_lat, from_axis * cos_lat + z * sin_lat)
    lon = origin[0] + math.degrees(_atan2(east, outward))
    lon = lon - 360 if lon > 180 else lon + 360 if lon < -180 else lon
    return lon, origin[1] + math.degrees(rise)


@kernel
def distances_m(lon: F64, lat: F64, other_lon: F64, other_lat: F64) -> F64:
    apart_m = np.empty(len(lon))
    for i in range(len(lon)):
        apart_m[i] = arc_m(unit_vector(lon[i], lat[i]), unit_vector(other_lon[i], other_lat[i]))
    return apart_m
