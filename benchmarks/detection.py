"""Detection and transitions on slices of the taxi data, against the plain baseline."""

import time
from itertools import islice

import numpy as np

from benchmarks.fleets import TAXIS, load
from benchmarks.plain import PlainDetector
from flink_job.arrays import id_digests, numbered
from flink_job.clusters.cliques import live_cliques
from flink_job.clusters.connected import Nest, live_connected, refine
from flink_job.clusters.identity import member_digests
from flink_job.clusters.nearness import Pairs, nearness_graph
from flink_job.clusters.transitions import Thresholds, find_changes
from flink_job.predictors import Kinematic
from flink_job.settings import Settings
from flink_job.stages.engine import Engine
from flink_job.tracks.alignment import Positions

ROWS = [(100, 3), (200, 3), (500, 5)]
SLICES, WARM_UP = 60, 15


def detection(data, scratch):
    settings = Settings.parse({"profile": "urban", "horizon": "0min"})
    steps = Engine(settings, Kinematic()).run([load(data / TAXIS)])
    parts = [step.observed.parts[0] for step in islice(steps, 25, 25 + SLICES)]
    ids, numbers = numbered(*(part.ids for part in parts))
    slices = [
        Positions.gathered(len(ids), [part.positions], [objects])
        for part, objects in zip(parts, numbers, strict=True)
    ]
    for distance_m, min_size in ROWS:
        plain_s, fast_s, changes_s, clusters = np.mean(
            list(_compare(slices, id_digests(ids), distance_m, min_size, settings))[WARM_UP:],
            axis=0,
        )
        yield {
            "case": f"{distance_m} m, size {min_size}",
            "objects": round(np.mean(list(map(len, numbers)))),
            "clusters": round(clusters),
            "baseline ms": plain_s * 1000,
            "comove ms": fast_s * 1000,
            "ratio": plain_s / fast_s,
            "transitions ms": changes_s * 1000,
        }


def _compare(slices, digests, distance_m, min_size, settings):
    """For each slice: CPU seconds of the baseline, of detection and of transitions; clusters."""
    min_age, count = settings.min_age, len(digests)
    plain, tau = PlainDetector(distance_m, min_size, min_age), Thresholds(0.3, 0.1, 0.5)
    nothing = np.zeros(count, np.int64)
    pairs, nest, before = Pairs.none()._replace(start=nothing, stop=nothing), Nest.none(), []
    for positions in slices:
        moving = positions.moving(settings)
        began = time.thread_time()
        expected = plain.step(np.flatnonzero(moving), positions.lon[moving], positions.lat[moving])
        plain_done = time.thread_time()
        graph = nearness_graph(positions.lon, positions.lat, moving, distance_m, pairs)
        pairs, nest = graph.pairs, refine(nest, graph.component, min_size)
        live = (
            live_cliques(graph, min_size, min_age),
            live_connected(nest, count, min_size, min_age),
        )
        fast_done = time.thread_time()
        after = [(clusters, member_digests(clusters, digests, 0)) for clusters in live]
        for old, new in zip(before, after, strict=False):
            find_changes(*old, *new, count, min_age, tau)
        changes_done, before = time.thread_time(), after
        for clusters, wanted in zip(live, expected, strict=True):
            found = {
                tuple(clusters.members_of(k).tolist()): age for k, age in enumerate(clusters.age)
            }
            if found != wanted:
                raise SystemExit("comove and the baseline disagree")
        times = np.diff([began, plain_done, fast_done, changes_done])
        yield *times, sum(map(len, expected))
