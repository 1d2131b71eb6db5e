"""Decide which reports join their object's track.

A verdict rests on earlier reports alone, so it is the same however the input is cut into batches.

    far fixes             o--o--o--o  x  x  x  o--o    rejected, however well they agree
    a lasting jump        o--o--o  x  x  o--o--o       followed once it has outlasted the track
    a bad first report    o  x  o--o--o--o             against a lone report, two are enough
"""

import numpy as np

from flink_job.arrays import numbered, sorting_order, text_digest
from flink_job.kernels import F32, F64, I32, I64, U8, kernel
from flink_job.settings import Settings
from flink_job.tracks.reports import Reason, Rejects, Reports, Texts
from flink_job.tracks.stale import Place, is_under_way, mend_repeats, repeats, way_m
from flink_job.tracks.tracks import Jumps, Points, Quality, Tracks, history_start

MIN_INTERVAL_MS = 50  # bounds a track's size; 20 reports a second is beyond any position feed
_RUN_TO_MOVE_TRACK = 3
_FRESH_RUN = 4  # so many new fixes in a row show that a feed is no longer stale
_FAR_M = 1000.0  # a shorter jump may come from a time that is some seconds off


def extend_tracks(tracks: Tracks, reports: Reports, settings: Settings) -> tuple[Tracks, Rejects]:
    """Add reports that are later than all those in `tracks`."""
    tracks, verdicts = judge(tracks, reports, settings)
    return tracks, reports.rejected(verdicts)


def judge(tracks: Tracks, reports: Reports, settings: Settings) -> tuple[Tracks, U8]:
    """As `extend_tracks`, with a `Reason` or 0 for each report."""
    ids, (known, owners) = numbered(tracks.ids, reports.id)
    jumps, quality = Jumps.none(len(ids)), Quality.none(len(ids))
    columns: tuple[np.ndarray, ...] = (*jumps, *quality)
    for new, old in zip(columns, (*tracks.jumps, *tracks.quality), strict=True):
        new[known] = old
    error_m, verdicts = reports.errors_m(), np.zeros(len(owners), np.uint8)
    verdicts[error_m > settings.distance_m] = Reason.IMPRECISE
    order = _judging_order(owners, reports.time_ms, reports.lon, reports.lat, verdicts)
    verdicts[np.flatnonzero(reports.is_static)] = Reason.NOT_A_POSITION
    points = _extend(
        tracks.points,
        known,
        (owners, reports.time_ms, reports.lon, reports.lat, error_m, reports.raw),
        order,
        jumps,
        quality,
        verdicts,
        settings.max_gap_ms,
        float(settings.max_speed_mps),
    )
    return Tracks(ids, points, jumps, quality), verdicts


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
    reports: tuple[I32, I64, F64, F64, F32, Texts],
    order: I32,
    jumps: Jumps,
    quality: Quality,
    verdicts: U8,
    max_gap_ms: int,
    max_speed_mps: float,
) -> Points:
    owners, time_ms, lon, lat, error_m, raw = reports
    room = len(old.time_ms) + len(order)
    offsets = np.zeros(len(jumps.run) + 1, np.int64)
    times, lons, lats = np.empty(room, np.int64), np.empty(room), np.empty(room)
    joined = np.empty(room, np.bool_)
    points, (stale, last_error_m) = Points(offsets, times, lons, lats, joined), quality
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
                row = _settle_tie(order[at:end], lon, lat, error_m, raw, anchor, verdicts)
            at = end
            here, error, follows = (lon[row], lat[row]), error_m[row], False
            if size > offsets[i] and now - times[last] < MIN_INTERVAL_MS:
                verdicts[row] = Reason.TOO_FREQUENT
                continue
            if alive:
                moved_m, elapsed_ms = way_m(anchor, here), now - times[last]
                slack_m, since_ms = max(error, last_error_m[i]), now - max_gap_ms
                follows = (moved_m - slack_m) * 1000 / elapsed_ms <= max_speed_mps
                was_still = repeats(points, last)
                can_spare = 2 * elapsed_ms < max_gap_ms  # the next report will still be bridged
                if slack_m and moved_m <= slack_m:  # the errors can explain the whole move
                    if 2 * error <= last_error_m[i]:
                        follows = joined[last] and not was_still
                    elif can_spare:
                        verdicts[row] = Reason.IMPRECISE
                        continue
                    else:
                        here, error = anchor, last_error_m[i]
                elif here == anchor:
                    if not was_still:
                        leapt, fix = joined[last] and repeats(points, last - 1), (times[last], here)
                        if leapt and mend_repeats(
                            points, last - 1, fix, True, since_ms, max_speed_mps
                        ):
                            stale[i] = _FRESH_RUN
                        if stale[i] and can_spare:
                            verdicts[row], stale[i] = Reason.STALE, _FRESH_RUN
                            continue
                elif was_still and mend_repeats(
                    points, last, (now, here), stale[i] > 0, since_ms, max_speed_mps
                ):
                    follows, stale[i] = True, _FRESH_RUN
                elif not follows or (
                    # A far fix does not come within reach by being repeated.
                    jumps.run[i] and moved_m > _FAR_M and here == (jumps.lon[i], jumps.lat[i])
                ):
                    if not _takes_over(points, last, jumps, i, (now, here), max_speed_mps):
                        verdicts[row] = Reason.JUMP
                        continue
                    follows = False
                elif stale[i]:
                    stale[i] = stale[i] - 1 if is_under_way(moved_m, elapsed_ms) else 0
            jumps.run[i], stale[i], last_error_m[i] = 0, stale[i] * follows, error
            times[size], lons[size], lats[size], joined[size] = now, here[0], here[1], follows
            size += 1
        offsets[i + 1] = size
    return Points(offsets, times[:size], lons[:size], lats[:size], joined[:size])


@kernel
def _takes_over(
    points: Points, last: int, jumps: Jumps, i: int, fix: tuple[int, Place], max_speed_mps: float
) -> bool:
    """Add a jump to object i's run. Whether the run now outweighs the track that ends at `last`."""
    (now_ms, here), before, is_lone = fix, (jumps.lon[i], jumps.lat[i]), not points.joined[last]
    if not jumps.run[i] or way_m(before, here) * 1000 / (now_ms - jumps.time_ms[i]) > max_speed_mps:
        jumps.run[i], jumps.since_ms[i] = 1, now_ms
    elif here != before or is_lone:
        jumps.run[i] += 1
    jumps.time_ms[i], jumps.lon[i], jumps.lat[i] = now_ms, here[0], here[1]
    if is_lone:
        return jumps.run[i] > 1
    followed_ms = points.time_ms[last] - points.time_ms[history_start(points, last)]
    return jumps.run[i] >= _RUN_TO_MOVE_TRACK and now_ms - jumps.since_ms[i] >= followed_ms


@kernel
def _settle_tie(
    rows: I32,
    lon: F64,
    lat: F64,
    error_m: F32,
    raw: Texts,
    anchor: Place,
    verdicts: U8,
) -> int:
    """Of reports with one id and time, the most exact and nearest. The others get a verdict."""
    best, best_rank = rows[0], (np.float32(np.inf), 0.0, 0.0, 0.0, np.uint64(0))
    for row in rows:
        digest = text_digest(raw.data[raw.offsets[row] : raw.offsets[row + 1]])
        rank = (error_m[row], way_m(anchor, (lon[row], lat[row])), lon[row], lat[row], digest)
        if rank < best_rank:
            best, best_rank = row, rank
    for row in rows:
        if row != best:
            same = lon[row] == lon[best] and lat[row] == lat[best]
            verdicts[row] = Reason.REPEAT if same else Reason.CONFLICT
    return best
