"""Keep what one shard's reports say of their objects, and add it to the slice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.arrays import narrowed, numbered
from flink_job.kernels import I32, I64
from flink_job.objects.attributes import NO_OBJECTS, Attributes, Objects, is_known
from flink_job.settings import Settings
from flink_job.stages.follow import Observation
from flink_job.tracks.reports import DAY_MS, Reports
from flink_job.tracks.tracks import Tracks


class Known(NamedTuple):
    """The state of this stage. It outlasts a track, as a name may be sent far more seldom."""

    objects: Objects = NO_OBJECTS
    heard_ms: I64 = np.empty(0, np.int64)

    def take(self, rows: NDArray) -> "Known":
        ids, attributes = self.objects
        return Known(Objects(narrowed(ids[rows]), attributes.take(rows)), self.heard_ms[rows])


NOTHING_KNOWN = Known()


def remember(known: Known, reports: Reports, now_ms: int, settings: Settings) -> Known:
    """Of each attribute, the latest value counts. Steps without reports may be left out."""
    if not len(known.heard_ms) and reports.attributes.is_empty:
        return known
    known = known.take(np.flatnonzero(known.heard_ms >= now_ms - settings.lag_ms - DAY_MS))
    ids, (old, owners) = numbered(known.objects.ids, reports.id)
    heard_ms, rows = np.full(len(ids), now_ms), np.full(len(ids), -1)
    heard_ms[old], rows[old] = known.heard_ms, np.arange(len(old))
    heard_ms[owners] = now_ms
    before = known.objects.attributes.at(rows).filled(len(ids))
    attributes = Attributes._make(
        _updated(column, said, owners, reports.time_ms)
        for column, said in zip(before, reports.attributes, strict=True)
    )
    described = np.flatnonzero(np.any([is_known(column) for column in attributes], axis=0))
    return Known(Objects(ids, attributes), heard_ms).take(described)


def describe(part: Observation, tracks: Tracks, known: Known, listed: Objects) -> Observation:
    """Takes what `follow` returns. Objects that are not in the slice yet may be in a forecast."""
    if listed.attributes.is_empty and known.objects.attributes.is_empty:
        return part
    ids, _ = numbered(part.ids, tracks.ids)
    return part._replace(described=Objects(ids, listed.of(ids).over(known.objects.of(ids))))


def _updated(column: NDArray, said: NDArray, owners: I32, time_ms: I64) -> NDArray:
    """Few objects say anything new, and only their reports are sorted."""
    rows = np.flatnonzero(is_known(said))
    changing = owners[rows][said[rows] != column[owners[rows]]]
    if not len(changing):
        return column
    rows = rows[np.isin(owners[rows], changing)]
    rows = rows[np.lexsort((said[rows], time_ms[rows], owners[rows]))]
    latest = rows[np.append(np.diff(owners[rows]) > 0, True)]
    column = column.astype(np.result_type(column, said))
    column[owners[latest]] = said[latest]
    return column
