"""Walk the observed scene over the predicted slices, up to the horizon."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flink_job.alerts.candidates import candidates
from flink_job.alerts.groups import Groups, groups_of
from flink_job.alerts.probability import first_probabilities
from flink_job.alerts.traits import cluster_traits
from flink_job.arrays import side_by_side
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Slice, advance
from flink_job.kernels import F64, I64
from flink_job.predictors.base import Learning
from flink_job.settings import Settings
from flink_job.stages.predict import Predicted
from flink_job.tracks.alignment import Positions


class ForecastClusters(NamedTuple):
    """Clusters of one type, in the last slice for which they are forecast."""

    type: str
    named: Named
    chosen: I64
    scene: Scene
    end_ms: int
    traits: F64
    probability: F64  # see `calibrate`


class Forecast(NamedTuple):
    issued_ms: int
    scene: Scene  # the last final one
    predicted: Predicted  # numbered as in the scene
    slices: list[Slice]  # those after the issue time
    clusters: list[ForecastClusters]  # each cluster of those slices, once
    new_groups: Groups  # the candidates for alerts, those of the open slices too


def gathered(scene: Scene, parts: Sequence[Predicted]) -> tuple[Scene, Predicted]:
    """The parts in one, and the scene with its objects numbered alike."""
    scene, numbers = scene.with_objects([part.ids for part in parts])
    count, trust = len(scene.ids), zip(*(part[2:5] for part in parts), strict=True)
    miss_chance, miss, going = (side_by_side(each, numbers, count, 0) for each in trust)
    return scene, Predicted(
        scene.ids,
        Positions.gathered(count, [part.positions for part in parts], numbers),
        miss_chance,
        miss,
        going,
        sum(part.predictions for part in parts),
        sum(part.fallbacks for part in parts),
        Learning._make(map(math.fsum, zip(*(part.learning for part in parts), strict=True))),
    )


def forecast(final: Scene, predicted: Predicted, issued_ms: int, settings: Settings) -> Forecast:
    """Takes what `gathered` returns."""
    scene, time_ms = final, issued_ms - settings.lag_ms
    slices, clusters, groups = [], [], []
    for *columns, miss_chance in zip(*predicted.positions, predicted.miss_chance, strict=True):
        time_ms += settings.step_ms
        current = advance(scene, Positions(*columns), time_ms, settings, miss_chance)
        scene = current.after
        if settings.raises_alerts:
            groups += groups_of(current, settings)
        if time_ms <= issued_ms:
            continue
        ends = current.before.without_pairs(), scene.without_pairs()
        slices.append(Slice(time_ms, *ends, [] if settings.brief else current.by_type))
        for kind, named, chosen, where, end_ms in _ending(current, issued_ms, settings):
            traits = cluster_traits(kind, named, chosen, where, end_ms, settings)
            chance = first_probabilities(traits, issued_ms, settings)
            where = where.without_pairs()
            clusters.append(ForecastClusters(kind, named, chosen, where, end_ms, traits, chance))
    coming = Groups.joined(groups)
    if settings.raises_alerts:
        paths = (predicted.positions, predicted.miss, predicted.going)
        coming = candidates(coming, scene, paths, issued_ms, settings)
    return Forecast(issued_ms, final, predicted, slices, clusters, coming)


def _ending(
    current: Slice, issued_ms: int, settings: Settings
) -> Iterator[tuple[str, Named, I64, Scene, int]]:
    """The clusters that this slice ends and, at the horizon, those that it still holds."""
    for each in current.detailed(settings):
        ended = each.ended
        if settings.brief:
            ended = ended[each.before.clusters.age[ended] > settings.min_age]
        if len(ended):
            yield each.type, each.before, ended, current.before, current.time_ms - settings.step_ms
    if current.time_ms + settings.step_ms > issued_ms + settings.horizon_ms:
        for each in current.detailed(settings):
            if len(alive := np.arange(len(each.after.line))):
                yield each.type, each.after, alive, current.after, current.time_ms
