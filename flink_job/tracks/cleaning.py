"""Decide which reports join their object's track.

A verdict rests on earlier reports alone, so it is the same however the input is cut into batches.

    a one-report jump     o--o--o  x  o--o--o       x is rejected
    a lasting jump        o--o--o  x  x  o--o--o    the third that agrees starts the track anew
    a bad first report    o  x  o--o--o--o          against a lone report, the second does
"""

import numpy as np

from flink_job.arrays import numbered, sorting_order, text_digest
from flink_job.geometry import arc_m, unit_vector
from flink_job.kernels import F64, I32, I64, U8, kernel
from flink_job.settings import Settings
from flink_job.tracks.reports import Reason, Rejects, Reports, Texts
from flink_job.tracks.tracks import Jumps, Points, Tracks

MIN_INTERVAL_MS = 50  # bounds a track's size; 20 reports a second is beyond any position feed
_RUN_TO_MOVE_TRACK = 3


def extend_tracks(tracks: Tracks, reports: Reports, settings: Settings) -> tuple[Tracks, Rejects]:
    """Add reports that are later than all those in `tracks`."""
    ids, (known, owners) = numbered(tracks.ids, reports.id)
    jumps = Jumps.none(len(ids))
    jumps.run[known], jumps.time_ms[known], jumps.lon[known], jumps.lat[known] = tracks.jumps
    verdicts = np.zeros(len(owners), np.uint8)
    order = _judging_order(owners, reports.time_ms, reports.lon, reports.lat, verdicts)
    points = _extend(
        tracks.points,
        known,
        (owners, reports.time_ms, reports.lon, reports.lat, reports.raw),
        order,
        jumps,
        verdicts,
        settings.max_gap_ms,
        float(settings.max_speed_mps),
    )
    return Tracks(ids, points, jumps), reports.rejected(verdicts)


@kernel
def _judging_order(owners: I32, time_ms: I64, lon: F64, lat: F64, verdicts: U8) -> I32:
    """The reports with a possible position, by object and time. The others get their verdict."""
    keys = np.empty(len(owners), np.int64)
    earliest = time_ms.min() if len(time_ms) else 0
    for i in range(len(keys)):
        keys[i] = time_ms[i] - earliest
        if np.isnan(lon[i]) or np.isnan(lat[i]) or (lon[i] == 0 and lat[i] == 0):
            verdicts[i] = Reason.NO_POSITION
        elif abs(lon[i]) > 180 or abs(lat[i]) > 90:
            verdicts[i] = Reason.IMPOSSIBLE_POSITION
    by_time = sorting_order(keys)
    for i, row in enumerate(by_time):
        keys[i] = owners[row]
    order = sorting_order(keys)
    count = 0
    for i in range(len(order)):
        row = by_time[order[i]]
        if not verdicts[row]:
            order[count] = row
            count += 1
    return order[:count]


@kernel
def _extend(
    old: Points,
    known: I32,
    reports: tuple[I32, I64, F64, F64, Texts],
    order: I32,
    jumps: Jumps,
    verdicts: U8,
    max_gap_ms: int,
    max_speed_mps: float,
) -> Points:
    owners, time_ms, lon, lat, raw = reports
    room = len(old.time_ms) + len(order)
    offsets = np.zeros(len(jumps.run) + 1, np.int64)
    times, lons, lats = np.empty(room, np.int64), np.empty(room), np.empty(room)
    joined = np.empty(room, np.bool_)
    size = next_known = at = 0
    for i in range(len(jumps.run)):
        if next_known < len(known) and known[next_known] == i:
            for row in range(old.offsets[next_known], old.offsets[next_known + 1]):
                times[size], lons[size], lats[size] = old.time_ms[row], old.lon[row], old.lat[row]
                joined[size] = old.joined[row]
                size += 1
            next_known += 1
        while at < len(order) and owners[order[at]] == i:
            row, end = order[at], at + 1
            now, last = time_ms[row], size - 1
            while end < len(order) and owners[order[end]] == i and time_ms[order[end]] == now:
                end += 1
            alive = size > offsets[i] and now - times[last] <= max_gap_ms
            anchor = (lons[last], lats[last]) if alive else (0.0, 0.0)
            if end > at + 1:
                row = _settle_tie(order[at:end], lon, lat, raw, anchor, verdicts)
            at = end
            here = (lon[row], lat[row])
            if size > offsets[i] and now - times[last] < MIN_INTERVAL_MS:
                verdicts[row] = Reason.TOO_FREQUENT
                continue
            follows = alive and _speed_mps(anchor, here, now - times[last]) <= max_speed_mps
            if alive and not follows:
                jump = (jumps.lon[i], jumps.lat[i])
                agrees = _speed_mps(jump, here, now - jumps.time_ms[i]) <= max_speed_mps
                jumps.run[i] = jumps.run[i] + 1 if agrees else 1
                jumps.time_ms[i], jumps.lon[i], jumps.lat[i] = now, lon[row], lat[row]
                if jumps.run[i] < (_RUN_TO_MOVE_TRACK if joined[last] else 2):
                    verdicts[row] = Reason.JUMP
                    continue
            jumps.run[i] = 0
            times[size], lons[size], lats[size], joined[size] = now, lon[row], lat[row], follows
            size += 1
        offsets[i + 1] = size
    return Points(offsets, times[:size], lons[:size], lats[:size], joined[:size])


@kernel
def _speed_mps(start: tuple[float, float], end: tuple[float, float], elapsed_ms: int) -> float:
    return arc_m(unit_vector(start[0], start[1]), unit_vector(end[0], end[1])) * 1000 / elapsed_ms


@kernel
def _settle_tie(
    rows: I32,
    lon: F64,
    lat: F64,
    raw: Texts,
    anchor: tuple[float, float],
    verdicts: U8,
) -> int:
    """Of reports with one id and time, the nearest to `anchor`. The others get their verdict."""
    best, best_rank = rows[0], (np.inf, 0.0, 0.0, np.uint64(0))
    for row in rows:
        digest = text_digest(raw.data[raw.offsets[row] : raw.offsets[row + 1]])
        rank = (_speed_mps(anchor, (lon[row], lat[row]), 1), lon[row], lat[row], digest)
        if rank < best_rank:
            best, best_rank = row, rank
    for row in rows:
        if row != best:
            same = lon[row] == lon[best] and lat[row] == lat[best]
            verdicts[row] = Reason.REPEAT if same else Reason.CONFLICT
    return best
