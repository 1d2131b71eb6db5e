"""Say what is known of one shard's objects."""

import numpy as np

from flink_job.objects.attributes import Objects
from flink_job.stages.follow import Observation
from flink_job.tracks.tracks import Tracks


def describe(part: Observation, tracks: Tracks, listed: Objects) -> Observation:
    """Takes what `follow` returns. Objects that are not in the slice yet may be in a forecast."""
    if listed.attributes.is_empty:
        return part
    ids = np.union1d(part.ids, tracks.ids)
    return part._replace(described=Objects(ids, listed.of(ids)))
