"""ST-FLP's online half: match an object to a mined route pattern, and follow that."""

import functools

import numpy as np

from flink_job.geometry import frame_at
from flink_job.kernels import F32, I32, I64, kernel
from flink_job.predictors.base import Cases, Prediction, Predictor, recent_legs
from flink_job.predictors.bundle import FILES, Bundle
from flink_job.predictors.kinematic import damped_moves
from flink_job.predictors.paths import SAMPLE_S, Paths, abreast, seen_from
from flink_job.predictors.search import Forest, Matches, nearest
from flink_job.predictors.states import Likeness, States, path_states, track_states

_LIKENESS = Likeness(1.2, 0.4, 0.15)
_OWN_RADIUS, _RADIUS = 0.8, 4.0
_MATCHES, _EFFORT = 6, 12
_REJOIN_S = 300  # the time in which an object beside a route comes back to it


class Routes(Predictor):
    description = "routes"

    def __init__(self, bundle: Bundle) -> None:
        self._paths = Paths.load(bundle.folder / FILES["routes"])
        self._path = self._paths.path_of_samples()
        self._minute_m, self._reach_s = 60 * bundle.typical_speed_mps, bundle.reach_s

    @functools.cached_property
    def _forests(self) -> tuple[Forest, Forest]:
        """Of each object's own patterns, and of everyone's."""
        paths, samples = self._paths, np.flatnonzero(self._paths.support)
        keys = _LIKENESS.keys(path_states(paths, samples), self._minute_m)
        owner = paths.owner[self._path[samples]]
        return Forest.of(keys, samples, owner, len(paths.ids)), Forest.of(
            keys, samples, owner * 0, 1
        )

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        states, paths = track_states(cases.points, cases.last), self._paths
        moves_m = damped_moves(recent_legs(cases.points, cases.last, 2), ahead_s)
        keys, resting = _LIKENESS.keys(states, self._minute_m), states.resting()
        moves_m[resting] = 0
        usable = (states.known_s > 0) & (ahead_s.max(axis=1, initial=0) <= self._reach_s)
        unmatched = usable & ~resting
        turns = ((paths.owners_of(cases.ids), _OWN_RADIUS), (np.zeros(len(keys), int), _RADIUS))
        memory = (self._path, paths.offsets, paths.xyz_m, paths.support)
        for forest, (groups, radius) in zip(self._forests, turns, strict=True):
            groups = np.where(unmatched, groups, -1)
            matches = nearest(forest, keys, groups, _MATCHES, radius, _EFFORT)
            _follow(states, matches, memory, self._reach_s, ahead_s, moves_m)
            unmatched &= matches.samples[:, 0] < 0
        return Prediction.single(moves_m, unmatched | ~usable)


@kernel
def _follow(
    states: States,
    matches: Matches,
    memory: tuple[I32, I64, F32, I32],
    reach_s: float,
    ahead_s: F32,
    moves_m: F32,
) -> None:
    """Where routes fork, follow the match that is nearest to the others, by their support."""
    path_of, offsets, xyz_m, support = memory
    ranks = matches.samples.shape[1]
    ways, weights = np.empty((ranks, 4, 2)), np.empty(ranks)
    for i in range(len(ahead_s)):
        samples, count = matches.samples[i], 0
        if samples[0] < 0:
            continue
        frame = frame_at(states.lon[i], states.lat[i])
        while count < ranks and samples[count] >= 0:
            sample = samples[count]
            first, last = offsets[path_of[sample]], offsets[path_of[sample] + 1] - 1
            at = abreast(frame, xyz_m, first, last, sample)
            weights[count] = np.sqrt(support[sample]) / (0.1 + matches.squared[i, count])
            for k in range(4):
                then = at + (k + 1) * reach_s / 8 / SAMPLE_S
                ways[count, k, 0], ways[count, k, 1] = seen_from(frame, xyz_m, first, last, then)
            count += 1
        sample, least = samples[0], np.inf
        for a in range(count):
            cost = 0.0
            for b in range(count):
                for k in range(4):
                    dx, dy = ways[a, k, 0] - ways[b, k, 0], ways[a, k, 1] - ways[b, k, 1]
                    cost += weights[b] * np.sqrt(dx * dx + dy * dy) / (k + 1)
            if cost < least:
                sample, least = samples[a], cost
        first, last = offsets[path_of[sample]], offsets[path_of[sample] + 1] - 1
        at = abreast(frame, xyz_m, first, last, sample)
        off_east, off_north = seen_from(frame, xyz_m, first, last, at)
        for j in range(ahead_s.shape[1]):
            east, north = seen_from(frame, xyz_m, first, last, at + ahead_s[i, j] / SAMPLE_S)
            still_off = _REJOIN_S / (_REJOIN_S + ahead_s[i, j])
            moves_m[i, j, 0] = east - still_off * off_east
            moves_m[i, j, 1] = north - still_off * off_north
