"""Keep the probabilities of forecast clusters true to what the stream then shows.

A forecast gives each cluster a first probability. Some clusters of every forecast are followed
until their time is over, and their outcomes teach a curve from that probability to the one written.
"""

from typing import NamedTuple

import numpy as np

from flink_job.alerts.odds import Odds
from flink_job.alerts.overlap import overlaps
from flink_job.alerts.traits import END_MS, START_MS
from flink_job.clusters.batch import Clusters
from flink_job.clusters.scene import Scene
from flink_job.kernels import F64, I64, U8, U64, Bools, kernel
from flink_job.settings import TYPES
from flink_job.stages.forecast import Forecast

MIN_JACCARD = 0.5
_PER_FORECAST, _WORTH = 32, 0.1
_LOG_ODDS = np.log(np.arange(100).clip(1) / (100 - np.arange(100)))
_FEATURES = np.column_stack((np.ones(100), _LOG_ODDS, np.tanh(_LOG_ODDS)))  # of each percent
_FIRST_ODDS = Odds.about((0, 1, 0), (1, 0.4, 0.5))


class Memberships(NamedTuple):
    """Clusters as the digests of their members."""

    sizes: I64
    digests: U64
    type: U8

    @staticmethod
    def of(parts: list[tuple[str, Clusters, I64, Scene]]) -> "Memberships":
        """Of the chosen clusters of each part."""
        sizes, digests, types = [np.empty(0, np.int64)], [np.empty(0, np.uint64)], []
        for name, clusters, chosen, scene in parts:
            own_sizes, own_digests = _members(clusters, chosen, scene.digests)
            sizes.append(own_sizes)
            digests.append(own_digests)
            types += [TYPES.index(name)] * len(chosen)
        return Memberships(
            np.concatenate(sizes), np.concatenate(digests), np.array(types, np.uint8)
        )


class Cases(NamedTuple):
    """Forecast clusters. One comes true if a like one is alive in a slice of its forecast."""

    clusters: Memberships
    first_ms: I64
    last_ms: I64
    percent: U8
    came_true: Bools

    @staticmethod
    def of(forecast: Forecast | None, most: int = _PER_FORECAST) -> "Cases":
        """An even sample."""
        if not (forecast and forecast.clusters):
            return NO_CASES
        every = forecast.clusters
        stride = sum(len(each.chosen) for each in every) // most + 1
        passed, parts, facts = 0, [], []
        for name, named, chosen, scene, _, traits, chance in every:
            picked, passed = slice(-passed % stride, None, stride), passed + len(chosen)
            parts.append((name, named.clusters, chosen[picked].copy(), scene))
            facts.append(
                np.column_stack((traits[picked, START_MS], traits[picked, END_MS], chance[picked]))
            )
        start_ms, end_ms, chance = np.concatenate(facts).T
        return Cases(
            Memberships.of(parts),
            start_ms.astype(np.int64).clip(forecast.issued_ms),
            end_ms.astype(np.int64),
            percents(chance),
            np.zeros(len(chance), np.bool_),
        )

    def judged(self, live: Memberships, slice_ms: int, final: bool) -> tuple["Cases", Bools]:
        """After this slice, and which of them are decided."""
        came_true = self.came_true
        if len(came_true) and len(live.sizes):
            came_true = came_true | _have_their_like(self.clusters, live) & (
                self.first_ms <= slice_ms
            )
        return self._replace(came_true=came_true), (self.last_ms <= slice_ms) | final

    def renewed(self, kept: Bools, new: "Cases") -> "Cases":
        sizes, digests, types = self.clusters
        old: tuple[np.ndarray, ...] = (
            sizes[kept],
            digests[kept.repeat(sizes)],
            types[kept],
            *(each[kept] for each in self[1:]),
        )
        added: tuple = (*new.clusters, *new[1:])
        columns = [np.concatenate(pair) for pair in zip(old, added, strict=True)]
        return Cases._make((Memberships._make(columns[:3]), *columns[3:]))


NO_CASES = Cases._make((Memberships.of([]), *(np.empty(0, kind) for kind in "llB?")))


class Calibration(NamedTuple):
    """The state of this stage."""

    cases: Cases = NO_CASES
    odds: Odds = _FIRST_ODDS

    def step(self, live: Memberships, slice_ms: int, final: bool, new: Cases) -> "Calibration":
        """Call for every observed step. After a `final` one, no slice follows for a while."""
        if not (len(self.cases.percent) or len(new.percent)):
            return self
        cases, decided = self.cases.judged(live, slice_ms, final)
        rows, came_true = _FEATURES[cases.percent[decided]], cases.came_true[decided]
        return Calibration(
            cases.renewed(~decided, new), self.odds.taught(rows, came_true, _WORTH, _FIRST_ODDS)
        )

    def curve(self) -> U8:
        """For each first probability in percent, the one to write."""
        return percents(self.odds.chances(_FEATURES))


def percents(chances: F64) -> U8:
    return (chances * 100 + 0.5).astype(np.uint8)


def calibrated(forecast: Forecast, calibration: Calibration) -> Forecast:
    if not forecast.clusters:
        return forecast
    curve = calibration.curve()
    clusters = [
        each._replace(probability=curve[percents(each.probability)] / 100)
        for each in forecast.clusters
    ]
    return forecast._replace(clusters=clusters)


@kernel
def _members(clusters: Clusters, chosen: I64, digests: U64) -> tuple[I64, U64]:
    sizes = clusters.offsets[chosen + 1] - clusters.offsets[chosen]
    members, size = np.empty(sizes.sum(), np.uint64), 0
    for k in chosen:
        for i in clusters.members[clusters.offsets[k] : clusters.offsets[k + 1]]:
            members[size], size = digests[i], size + 1
    return sizes, members


def _have_their_like(cases: Memberships, live: Memberships) -> Bools:
    case, other, shared = overlaps(cases.sizes, cases.digests, live.sizes, live.digests)
    alike = shared >= MIN_JACCARD * (cases.sizes[case] + live.sizes[other] - shared)
    found = np.zeros(len(cases.sizes), np.bool_)
    found[case[alike & (cases.type[case] == live.type[other])]] = True
    return found
