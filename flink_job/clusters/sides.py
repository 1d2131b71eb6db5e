"""The clusters that `--between` asks for."""

import numpy as np

from flink_job.clusters.batch import Clusters
from flink_job.kernels import U8, kernel
from flink_job.objects.choice import ONE_SIDE, OTHER_SIDE


@kernel
def with_both_sides(clusters: Clusters, roles: U8) -> Clusters:
    """Those with a member on one side, and another member on the other."""
    offsets, members, age = clusters
    kept = Clusters(np.zeros_like(offsets), np.empty_like(members), np.empty_like(age))
    count = 0
    for k in range(len(age)):
        sides = on_a_side = 0
        for at in range(offsets[k], offsets[k + 1]):
            own = roles[members[at]] & (ONE_SIDE | OTHER_SIDE)
            sides, on_a_side = sides | own, on_a_side + (own != 0)
        if sides == ONE_SIDE | OTHER_SIDE and on_a_side > 1:
            size = kept.offsets[count]
            for at in range(offsets[k], offsets[k + 1]):
                kept.members[size] = members[at]
                size += 1
            kept.age[count], kept.offsets[count + 1] = age[k], size
            count += 1
    return Clusters(
        kept.offsets[: count + 1], kept.members[: kept.offsets[count]], kept.age[:count]
    )
