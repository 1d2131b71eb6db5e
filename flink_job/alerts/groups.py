"""New groups: the clusters whose forming is news, rather than a variation of an older cluster."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.alerts.overlap import first_overlaps, new_groups, overlaps
from flink_job.alerts.traits import LAT, LON, START_MS, TRAITS, cluster_traits
from flink_job.arrays import id_digests, narrowed, numbered
from flink_job.clusters.berths import Berths
from flink_job.clusters.scene import Slice
from flink_job.kernels import F64, I32, I64, U64, Ids, kernel
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME

ARRIVAL_WINDOW_MS = 30 * 60_000  # before a group's start, for a member to have been under way
_NO_ROWS = np.empty(0, np.int64)


class Groups(NamedTuple):
    sizes: I64
    members: Ids  # of each group in turn
    traits: F64  # a row of `cluster_traits` each, as the group was when it had lasted long enough

    @staticmethod
    def none() -> "Groups":
        return _NO_GROUPS

    @staticmethod
    def joined(parts: Sequence["Groups"]) -> "Groups":
        if not parts:
            return Groups.none()
        return Groups._make(np.concatenate(column) for column in zip(*parts, strict=True))

    @property
    def start_ms(self) -> I64:
        return self.traits[:, START_MS].astype(np.int64)

    def take(self, rows: NDArray) -> "Groups":
        if not len(rows):
            return _NO_GROUPS
        starts = np.cumsum(self.sizes) - self.sizes
        sizes = self.sizes[rows]
        members = narrowed(self.members[ranges(starts[rows], sizes)])
        return Groups(sizes, members, self.traits[rows])

    def matches(self, known: "Groups", *, grow: bool = False) -> I32:
        """For each, the place in `known` of the same group, or -1.

        With `grow`, those without one are appended to `known` as they come.
        """
        if not len(self.sizes) or not (grow or len(known.sizes)):
            return np.full(len(self.sizes), -1, np.int32)
        ids, [members] = numbered(np.concatenate((known.members, self.members)))
        offsets = np.cumsum(np.concatenate(([0], known.sizes, self.sizes)))
        leads = np.arange(len(offsets) - 1) < len(known.sizes)
        return first_overlaps(offsets, members, len(ids), leads, grow)[len(known.sizes) :]

    def names(self) -> U64:
        """A digest of each one's members."""
        return np.add.reduceat(id_digests(self.members), np.cumsum(self.sizes) - self.sizes)

    def alike(self, others: "Groups", within_ms: int) -> tuple[I64, I64]:
        """The pairs of one of these and another that are the same group at about one time."""
        if not (len(self.sizes) and len(others.sizes)):
            return _NO_ROWS, _NO_ROWS
        digests = id_digests(self.members), id_digests(others.members)
        one, other, shared = overlaps(self.sizes, digests[0], others.sizes, digests[1])
        same = 2 * shared > np.minimum(self.sizes[one], others.sizes[other])
        same &= np.abs(self.traits[one, START_MS] - others.traits[other, START_MS]) <= within_ms
        return one[same], other[same]


_NO_GROUPS = Groups(_NO_ROWS, np.empty(0, "S1"), np.empty((0, TRAITS)))


def alike_ms(settings: Settings) -> int:
    """Two starts this close are of one event. Two objects seldom meet twice within a horizon."""
    return (
        settings.horizon_ms
        if settings.min_size == 2
        else max(settings.horizon_ms // 3, settings.step_ms)
    )


def groups_of(current: Slice, settings: Settings) -> list[Groups]:
    """The new groups of a slice, type by type."""
    scene, parts = current.after, []
    start_ms = current.time_ms - settings.min_age * settings.step_ms
    arrived_ms = start_ms - ARRIVAL_WINDOW_MS if settings.arrival_speed_mps else NO_TIME
    for transitions in current.by_type:
        clusters = transitions.after.clusters
        if not len(transitions.changes.events):
            continue
        chosen = new_groups(clusters, settings.min_age, scene.under_way_ms, arrived_ms)
        if len(chosen):
            starts = clusters.offsets[chosen]
            sizes = clusters.offsets[chosen + 1] - starts
            members = scene.ids[clusters.members[ranges(starts, sizes)]]
            traits = cluster_traits(
                transitions.type, transitions.after, chosen, scene, current.time_ms, settings
            )
            parts.append(off_berths(Groups(sizes, members, traits), scene.berths, settings))
    return parts


def off_berths(groups: Groups, berths: Berths, settings: Settings) -> Groups:
    if not len(berths.cell):
        return groups
    lon, lat = groups.traits[:, LON], groups.traits[:, LAT]
    return groups.take(np.flatnonzero(~berths.forbid(lon, lat, groups.start_ms, settings)))


@kernel
def ranges(starts: I64, sizes: I64) -> I64:
    """The indices of these ranges, one after the other."""
    indices, size = np.empty(sizes.sum(), np.int64), 0
    for k, start in enumerate(starts):
        for index in range(start, start + sizes[k]):
            indices[size], size = index, size + 1
    return indices
