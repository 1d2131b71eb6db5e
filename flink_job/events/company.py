"""What events need of a final slice: who has company, and the live clusters of every type."""

from typing import NamedTuple

import numpy as np

from flink_job.arrays import sorting_order
from flink_job.clusters.batch import Clusters
from flink_job.clusters.berths import Berths
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene
from flink_job.kernels import I32, I64, U64, Bools, Ids, kernel
from flink_job.objects.attributes import Attributes
from flink_job.tracks.alignment import Positions


class Sighting(NamedTuple):
    """The objects that are near another. Any of them may turn out to have been in a cluster."""

    ids: Ids  # ascending
    positions: Positions


class Company(NamedTuple):
    sighting: Sighting
    attributes: Attributes
    under_way_ms: I64
    clusters: Clusters  # the oldest first, and then the largest
    digests: U64  # of the clusters
    berths: Berths

    @staticmethod
    def of(scene: Scene) -> "Company":
        near = scene.pairs.stop > scene.pairs.start
        near[scene.nest.order] = True  # a crowd has no pairs
        rows = near.nonzero()[0]
        offsets, members, age, digests = _together(*scene.live, near)
        sighting = Sighting(
            scene.ids[rows], Positions._make(axis[rows] for axis in scene.positions)
        )
        return Company(
            sighting,
            scene.attributes.take(rows),
            scene.under_way_ms[rows],
            Clusters(offsets, members, age),
            digests,
            scene.berths,
        )


@kernel
def _together(one: Named, other: Named, near: Bools) -> tuple[I64, I32, I32, U64]:
    """The clusters in order, with their members numbered among those that are `near`."""
    number, count = np.empty(len(near), np.int32), 0
    for i in range(len(near)):
        number[i] = count
        count += near[i]
    firsts, count = len(one.digest), len(one.digest) + len(other.digest)
    keys = np.empty(count, np.int64)
    for k in range(count):
        (offsets, _, age), at = (one.clusters, k) if k < firsts else (other.clusters, k - firsts)
        keys[k] = np.int64(age[at]) << 24 | min(offsets[at + 1] - offsets[at], (1 << 24) - 1)
    highest = keys.max() if count else 0
    for k in range(count):
        keys[k] = highest - keys[k]
    members = np.empty(len(one.clusters.members) + len(other.clusters.members), np.int32)
    offsets, age = np.zeros(count + 1, np.int64), np.empty(count, np.int32)
    digests, size = np.empty(count, np.uint64), 0
    order = sorting_order(keys)
    for n in range(count):
        k = int(order[n])
        (clusters, digest, _), at = one if k < firsts else other, k - firsts * (k >= firsts)
        for i in clusters.members[clusters.offsets[at] : clusters.offsets[at + 1]]:
            members[size] = number[i]
            size += 1
        offsets[n + 1], age[n], digests[n] = size, clusters.age[at], digest[at]
    return offsets, members, age, digests
