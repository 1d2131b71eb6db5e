"""The paper's similarity of each predicted cluster to the actual one that is most like it."""

from collections.abc import Iterator, Sequence

import numpy as np

from flink_job.evaluation.trial import Overlaps, Row, Table, Trial, quartiles
from flink_job.kernels import F32, F64, I64, kernel

PARTS = ("spatial", "temporal", "membership")
WEIGHTS = {  # the λ, in the order of PARTS
    "1:1:1": (1, 1, 1),
    "2:1:1": (2, 1, 1),
    "1:2:1": (1, 2, 1),
    "1:1:2": (1, 1, 2),
    "8:1:1": (8, 1, 1),
    "1:8:1": (1, 8, 1),
    "1:1:8": (1, 1, 8),
}
LOOK_BACK = 120  # slices; else a cluster that lasts for days would cost more at every step
_LAMBDAS = np.array([np.divide(each, sum(each)) for each in WEIGHTS.values()])
_PAD_DEGREES = 5e-6  # half a metre, so that objects in a line or at one point have an area


class Similarity:
    """At each horizon, lifetimes are cut off there and later clusters are left out."""

    def __init__(self, horizons: Sequence[int]) -> None:
        self._horizons = np.array(horizons)
        self._scores = [np.empty((0, len(horizons), len(PARTS) + len(WEIGHTS)), np.float32)]

    def add(self, trial: Trial) -> None:
        if not trial.predicted:
            return
        predicted, actual = trial.tables
        final = trial.issued - trial.settings.lag_slices
        base = min(max(predicted.start.min(), trial.issued - LOOK_BACK), final + 1)
        objects = np.union1d(trial.objects, actual.members)
        true = np.ascontiguousarray(trial.truth.places(objects, base, trial.last))
        foreseen, columns = true.copy(), objects.searchsorted(trial.objects)
        for axis in range(2):
            foreseen[final + 1 - base :, columns, axis] = trial.forecast.predicted.positions[axis]
        scores = similarities(
            predicted._replace(members=objects.searchsorted(predicted.members)),
            actual._replace(members=objects.searchsorted(actual.members)),
            trial.overlaps,
            (foreseen, true),
            base,
            trial.issued + self._horizons,
            float(trial.settings.tau_match),
            _LAMBDAS,
        )
        self._scores.append(scores)

    def rows(self) -> Iterator[tuple[str, int, Row]]:
        every = np.concatenate(self._scores)
        for k, horizon in enumerate(self._horizons.tolist()):
            scores = every[~np.isnan(every[:, k, 0]), k].T
            parts, overall, cases = scores[: len(PARTS)], scores[len(PARTS) :], scores.shape[1]
            spread = {name: quartiles(each) for name, each in zip(PARTS, parts, strict=True)}
            yield (
                "similarity",
                horizon,
                {"cases": cases, "overall": quartiles(overall[0]), **spread},
            )
            medians = [quartiles(each)["median"] for each in overall]
            yield "weights", horizon, {"cases": cases, **dict(zip(WEIGHTS, medians, strict=True))}


@kernel
def similarities(
    predicted: Table,
    actual: Table,
    overlaps: Overlaps,
    places: tuple[F64, F64],
    base: int,
    cuts: I64,
    tau_match: float,
    lambdas: F64,
) -> F32:
    """[predicted, cut]: the three parts under the first λ, then the best score under each λ.

    NaN for a cluster that is not live by the cut. `places` are [slice - base, object, lon and lat].
    """
    out = np.zeros((len(predicted.start), len(cuts), 3 + len(lambdas)), np.float32)
    sums = np.zeros(len(places[0]) + 1)
    for pair, membership in enumerate(overlaps.jaccard):
        if membership < tau_match:
            continue
        p, a = overlaps.predicted[pair], overlaps.actual[pair]
        start = max(predicted.start[p], actual.start[a])
        end, since = min(predicted.last[p], actual.last[a]), max(start, base)
        for now in range(since, end + 1):
            around = places[0][now - base, predicted.members[predicted.offsets[p]], 0]
            one = _box(predicted, p, places[0], now - base, around)
            other = _box(actual, a, places[1], now - base, around)
            sums[now - since + 1] = sums[now - since] + _box_overlap(one, other)
        for k, cut in enumerate(cuts):
            until = min(end, cut)
            if until < start or actual.first[a] > cut:
                continue
            spatial = sums[until - since + 1] / (until - since + 1)
            last = min(max(predicted.last[p], actual.last[a]), cut)
            temporal = (until - start + 1) / (last - min(predicted.start[p], actual.start[a]) + 1)
            for j in range(len(lambdas)):
                score = lambdas[j, 0] * spatial + lambdas[j, 1] * temporal
                score += lambdas[j, 2] * membership
                if score > out[p, k, 3 + j]:
                    out[p, k, 3 + j] = score
                    if j == 0:
                        out[p, k, 0], out[p, k, 1], out[p, k, 2] = spatial, temporal, membership
    for p, first in enumerate(predicted.first):
        for k, cut in enumerate(cuts):
            if first > cut:
                out[p, k] = np.nan
    return out


_Box = tuple[float, float, float, float]


@kernel
def _box(table: Table, cluster: int, places: F64, row: int, around_lon: float) -> _Box:
    west, east, south, north = np.inf, -np.inf, np.inf, -np.inf
    for at in range(table.offsets[cluster], table.offsets[cluster + 1]):
        lon, lat = places[row, table.members[at], 0] - around_lon, places[row, table.members[at], 1]
        lon -= 360 * np.rint(lon / 360)
        west, east, south, north = min(west, lon), max(east, lon), min(south, lat), max(north, lat)
    return west - _PAD_DEGREES, east + _PAD_DEGREES, south - _PAD_DEGREES, north + _PAD_DEGREES


@kernel
def _box_overlap(a: _Box, b: _Box) -> float:
    width, height = min(a[1], b[1]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[2], b[2])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[1] - a[0]) * (a[3] - a[2]) + (b[1] - b[0]) * (b[3] - b[2]) - shared)
