"""Where vessels lie, as the stream has shown it.

A vessel *stays* where it keeps within 30 m for an hour, and *waits* where it does so for half of
one. It *calls* where it does so for two minutes, and then gets under way or falls silent. A place
is *in port* if there has been a stay within three miles. A vessel that drifts does none of these.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from flink_job.arrays import first_above
from flink_job.geometry import EARTH_RADIUS_M, arc_m, unit_vector
from flink_job.kernels import F64, I32, I64, Bools, Ids, kernel
from flink_job.objects.attributes import rows_in
from flink_job.settings import Settings
from flink_job.tracks.alignment import Positions

BERTH_M = 500.0  # how far a berth reaches
IN_PORT_M = 3 * 1852.0
MOORED_MPS = 0.1  # a lower median speed is the noise of a receiver
KEPT_MS = 30 * 86_400_000

_STILL_M, _UNDER_WAY_MPS = 30.0, 1.5
_STAY_MS, _WAIT_MS, _CALL_MS = 3_600_000, 1_800_000, 120_000
_CALLS_OF_A_BERTH, _STAYS_OF_A_PORT = 2, 5
_CELL_DEGREES, _COLUMNS = 0.0005, 1 << 20
_NEVER = 2**62
_CALL, _WAIT, _STAY, _STILL_THERE = range(4)


class Berths(NamedTuple):
    """A row for each cell of a grid in which vessels have called or stayed."""

    cell: I64 = np.empty(0, np.int64)  # ascending, from south to north
    calls: I32 = np.empty(0, np.int32)
    stays: I32 = np.empty(0, np.int32)
    first_stay_ms: I64 = np.empty(0, np.int64)  # when it had lasted its hour
    first_wait_ms: I64 = np.empty(0, np.int64)
    used_ms: I64 = np.empty(0, np.int64)

    def forbid(self, lon: F64, lat: F64, start_ms: I64, settings: Settings) -> Bools:
        """Whether groups that began at these times are at a berth, or within `port-distance`.

        A later stay does not count, as it may be the group's own.
        """
        if settings.port_distance_m:
            return _near_ports(self, lon.copy(), lat.copy(), settings.port_distance_m)
        calls, stayed_ms, waited_ms = _around(self, lon.copy(), lat.copy(), BERTH_M)
        waited_in_port = (waited_ms <= start_ms) & self.stay_within(IN_PORT_M, lon, lat)
        return (calls >= _CALLS_OF_A_BERTH) | (stayed_ms <= start_ms) | waited_in_port

    def stay_within(self, reach_m: float, lon: F64, lat: F64) -> Bools:
        return _around(self, lon.copy(), lat.copy(), reach_m)[1] < _NEVER


NO_BERTHS = Berths()


class Resting(NamedTuple):
    """A row for each vessel of a slice: where it has been for a while, and since when."""

    ids: Ids = np.empty(0, "S1")
    lon: F64 = np.empty(0)
    lat: F64 = np.empty(0)
    since_ms: I64 = np.empty(0, np.int64)
    call: I64 = np.empty(0, np.int64)  # the cell of a call that has yet to end, or -1


NOBODY_RESTING = Resting()


def watch(
    berths: Berths, before: Resting, ids: Ids, positions: Positions, time_ms: int, step_ms: int
) -> tuple[Berths, Resting]:
    """Call for every slice, with the vessels that have a position in it."""
    since_ms, call = np.full(len(ids), time_ms), np.full(len(ids), -1)
    after = Resting(ids, positions.lon.copy(), positions.lat.copy(), since_ms, call)
    numbers, speed_mps = rows_in(ids, before.ids), positions.speed_mps
    cells, marks = _rested(before[1:], numbers, after[1:], speed_mps, time_ms, step_ms)
    return _marked(berths, cells, marks, time_ms) if len(cells) else berths, after


def _marked(berths: Berths, cells: I64, marks: I32, time_ms: int) -> Berths:
    berths = Berths._make(column[berths.used_ms > time_ms - KEPT_MS] for column in berths)
    new = np.unique(cells[rows_in(berths.cell, cells) < 0])
    blanks = (new, 0, 0, _NEVER, _NEVER, 0)
    columns: Iterable[tuple[Any, Any]] = zip(berths, blanks, strict=True)
    places = berths.cell.searchsorted(new)
    berths = Berths._make(np.insert(column, places, blank) for column, blank in columns)
    rows = berths.cell.searchsorted(cells)
    np.add.at(berths.calls, rows[marks == _CALL], 1)
    np.add.at(berths.stays, rows[marks == _STAY], 1)
    np.minimum.at(berths.first_stay_ms, rows[marks == _STAY], time_ms)
    np.minimum.at(berths.first_wait_ms, rows[marks >= _WAIT], time_ms)
    berths.used_ms[rows] = time_ms
    return berths


@kernel
def _rested(
    before: tuple[F64, F64, I64, I64],
    numbers: I64,
    after: tuple[F64, F64, I64, I64],
    speed_mps: F64,
    time_ms: int,
    step_ms: int,
) -> tuple[I64, I32]:
    """Carry the rests over to `after`, and return the cells to mark, and how."""
    lon, lat, since_ms, call = after
    cells, marks = np.empty(2 * len(numbers), np.int64), np.empty(2 * len(numbers), np.int32)
    count = 0
    for row, i in enumerate(numbers):
        x, y, calling = before[0][row], before[1][row], before[3][row]
        if i >= 0 and arc_m(unit_vector(x, y), unit_vector(lon[i], lat[i])) <= _STILL_M:
            lon[i], lat[i], since_ms[i] = x, y, before[2][row]
            cell = int((y + 90) / _CELL_DEGREES) * _COLUMNS + int((x + 180) / _CELL_DEGREES)
            lain_ms = time_ms - since_ms[i]
            calling = cell if lain_ms >= _CALL_MS else calling
            if lain_ms // _STAY_MS > (lain_ms - step_ms) // _STAY_MS:
                cells[count] = cell
                marks[count] = _STAY if lain_ms - step_ms < _STAY_MS else _STILL_THERE
                count += 1
            elif lain_ms - step_ms < _WAIT_MS <= lain_ms:
                cells[count], marks[count] = cell, _WAIT
                count += 1
        if i >= 0 and speed_mps[i] < _UNDER_WAY_MPS:
            call[i] = calling
        elif calling >= 0:
            cells[count], marks[count] = calling, _CALL
            count += 1
            if i >= 0:
                since_ms[i] = time_ms
    return cells[:count], marks[:count]


@kernel
def _centre(cell: int) -> tuple[float, float]:
    row, column = divmod(cell, _COLUMNS)
    return (column + 0.5) * _CELL_DEGREES - 180, (row + 0.5) * _CELL_DEGREES - 90


@kernel
def _within(cells: I64, lon: float, lat: float, reach_m: float) -> I64:
    """The rows of the cells within reach."""
    here, band = unit_vector(lon, lat), math.degrees(reach_m / EARTH_RADIUS_M)
    south, north = int((lat - band + 90) / _CELL_DEGREES), int((lat + band + 90) / _CELL_DEGREES)
    low = first_above(cells, 0, len(cells), south * _COLUMNS - 1)
    high = first_above(cells, low, len(cells), (north + 1) * _COLUMNS - 1)
    rows, count = np.empty(high - low, np.int64), 0
    for row in range(low, high):
        x, y = _centre(cells[row])
        rows[count] = row
        count += arc_m(here, unit_vector(x, y)) <= reach_m
    return rows[:count]


@kernel
def _around(berths: Berths, lon: F64, lat: F64, reach_m: float) -> tuple[I64, I64, I64]:
    """For each place, the calls within reach, and the times of the first stay and wait."""
    waited_ms = np.empty(len(lon), np.int64)
    calls, stayed_ms = np.empty(len(lon), np.int64), np.empty(len(lon), np.int64)
    for k in range(len(lon)):
        calls[k], stayed_ms[k], waited_ms[k] = 0, _NEVER, _NEVER
        for row in _within(berths.cell, lon[k], lat[k], reach_m):
            calls[k] += berths.calls[row]
            stayed_ms[k] = min(stayed_ms[k], berths.first_stay_ms[row])
            waited_ms[k] = min(waited_ms[k], berths.first_wait_ms[row])
    return calls, stayed_ms, waited_ms


@kernel
def _near_ports(berths: Berths, lon: F64, lat: F64, reach_m: float) -> Bools:
    near = np.zeros(len(lon), np.bool_)
    for k in range(len(lon)):
        for row in _within(berths.cell, lon[k], lat[k], reach_m):
            if berths.stays[row] and not near[k]:
                (x, y), stays = _centre(berths.cell[row]), 0
                for other in _within(berths.cell, x, y, BERTH_M):
                    stays += berths.stays[other]
                near[k] = stays >= _STAYS_OF_A_PORT
    return near
