"""Follow one shard's objects: clean their reports, and close the slice that is now final."""

from typing import NamedTuple

import numpy as np

from flink_job.kernels import Ids
from flink_job.objects.attributes import NO_OBJECTS, Objects
from flink_job.settings import Settings
from flink_job.tracks.alignment import Positions, align
from flink_job.tracks.cleaning import extend_tracks
from flink_job.tracks.latest import Latest
from flink_job.tracks.reports import NO_TIME, Rejects, Reports
from flink_job.tracks.tracks import Tracks


class Observation(NamedTuple):
    """A shard's part of the slice that has just become final, and its account of the step."""

    ids: Ids
    positions: Positions
    rejects: Rejects
    reports: int
    latest_ms: int  # of those reports
    live_objects: int
    latest: Latest  # only for a map
    described: Objects = NO_OBJECTS  # see `describe`


def follow(
    tracks: Tracks, reports: Reports, now_ms: int, settings: Settings
) -> tuple[Tracks, Observation]:
    """Take the reports of step `now_ms`. Call for every step while any track is left."""
    tracks, rejects = extend_tracks(tracks, reports, settings)
    final = align(tracks.points, now_ms - settings.lag_ms, settings.step_ms, 1).pick(0)
    known = ~np.isnan(final.lon)
    left = tracks.still_needed(now_ms - settings.max_gap_ms)
    latest_ms = int(reports.time_ms.max(initial=NO_TIME))
    return left, Observation(
        tracks.ids[known],
        final.pick(known),
        rejects,
        len(reports.id),
        latest_ms,
        len(left.ids),
        Latest.of(left) if settings.tracks else Latest.none(),
    )
