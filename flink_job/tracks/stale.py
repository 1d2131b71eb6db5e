"""Tell an old fix that is sent under new times from a stop.

    a stop      o--o--o==o==o--o--o      it goes on as fast as it came, or slower
    stale       o--o--o==o==o--------o   it leaps to where it would have been without stopping
    stale       o==o==o--------o==o      it does nothing but leap

Only what follows shows which it was. The repeats are then moved to where the object has passed.
That reaches back at most `max-gap`, so no final slice changes.
"""

from flink_job.geometry import arc_m, between, lon_lat, unit_vector
from flink_job.kernels import kernel
from flink_job.tracks.tracks import Points, history_start

Place = tuple[float, float]

# Below these, a receiver at rest may merely have drifted.
_LEAST_MPS, _LEAST_M = 0.5, 10.0


@kernel
def way_m(start: Place, end: Place) -> float:
    return arc_m(unit_vector(start[0], start[1]), unit_vector(end[0], end[1]))


@kernel
def is_under_way(length_m: float, elapsed_ms: int) -> bool:
    return length_m >= _LEAST_M and length_m * 1000 >= _LEAST_MPS * elapsed_ms


@kernel
def repeats(points: Points, row: int) -> bool:
    """Whether this row has the position of the one before."""
    lon, lat = points.lon, points.lat
    return points.joined[row] and lon[row] == lon[row - 1] and lat[row] == lat[row - 1]


@kernel
def mend_repeats(
    points: Points,
    last: int,
    fix: tuple[int, Place],
    is_known_stale: bool,
    since_ms: int,
    max_speed_mps: float,
) -> bool:
    """Move the repeats that end at row `last` if the next `fix` shows them to be stale."""
    time_ms, lon, lat, (now_ms, there) = points.time_ms, points.lon, points.lat, fix
    first = last
    while time_ms[first] >= since_ms and repeats(points, first):
        first -= 1
    here = (lon[last], lat[last])
    length_m, elapsed_ms = way_m(here, there), now_ms - time_ms[first]
    mean_mps, leap_mps = length_m * 1000 / elapsed_ms, length_m * 1000 / (now_ms - time_ms[last])
    if time_ms[first] < since_ms or mean_mps > max_speed_mps:
        return False
    if is_known_stale:
        is_stale = True
    elif points.joined[first]:
        came_mps = latest_mps = _speed_mps(points, first)
        if first - 1 > history_start(points, last):  # a ferry brakes before it calls
            came_mps = max(came_mps, _speed_mps(points, first - 1))
        # By ratio, the speed at which it came is nearer to the mean than to the leap.
        fits = mean_mps * leap_mps > came_mps**2 and leap_mps > 1.25 * mean_mps
        is_stale = (fits or leap_mps > max_speed_mps) and mean_mps < 2 * latest_mps
    else:
        is_stale = leap_mps > max_speed_mps
    if not (is_stale and is_under_way(length_m, elapsed_ms)):
        return False
    start, end = unit_vector(here[0], here[1]), unit_vector(there[0], there[1])
    for row in range(first + 1, last + 1):
        share = (time_ms[row] - time_ms[first]) / elapsed_ms
        lon[row], lat[row] = lon_lat(between(start, end, share))
    return True


@kernel
def _speed_mps(points: Points, row: int) -> float:
    """Of the segment that leads to this row."""
    start, end = (points.lon[row - 1], points.lat[row - 1]), (points.lon[row], points.lat[row])
    return way_m(start, end) * 1000 / (points.time_ms[row] - points.time_ms[row - 1])
