"""Bring the observed scene up to the slice that has just become final."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from flink_job.clusters.berths import NO_BERTHS, NOBODY_RESTING, Resting, watch
from flink_job.clusters.scene import Scene, Slice, Transitions, advance
from flink_job.kernels import U8
from flink_job.objects.attributes import NO_ATTRIBUTES, Objects
from flink_job.objects.choice import are_vessels
from flink_job.settings import Settings
from flink_job.stages.follow import Observation
from flink_job.tracks.alignment import Positions
from flink_job.tracks.reports import NO_TIME, Rejects


class Cause(IntEnum):
    """Why an observed cluster ended. If its members give several, the highest counts."""

    SEPARATED = 0
    CROWDED = 1
    SIGNAL_LOST = 2
    INPUT_ENDED = 3
    STOPPED = 4


class ObservedScene(NamedTuple):
    """The state of this stage."""

    scene: Scene
    latest_ms: int  # the time of the latest report so far
    resting: Resting = NOBODY_RESTING  # only with `skip-berths`

    @staticmethod
    def none() -> "ObservedScene":
        return ObservedScene(Scene.none(), NO_TIME)

    def is_idle(self, now_ms: int, settings: Settings) -> bool:
        """Whether steps may be skipped, and all but its berths dropped, until the next report."""
        return self.scene.is_empty and now_ms > self.latest_ms + settings.lag_ms


class Observed(NamedTuple):
    now_ms: int
    slice: Slice
    parts: Sequence[Observation]
    input_ended: bool  # too soon after the previous slice to tell whether a silent object is lost
    past_input: bool  # the slice lies after the last report: it ends clusters, but is no change
    issues_forecast: bool
    idle: bool  # no step follows until the next report

    @property
    def rejects(self) -> Rejects | None:
        some = [part.rejects for part in self.parts if len(part.rejects.reason)]
        return Rejects.joined(some) if some else None

    def causes(self, transitions: Transitions, settings: Settings) -> U8:
        """A `Cause` for each of the ended clusters."""
        after, clusters = self.slice.after, transitions.before.clusters
        causes = np.where(after.positions.stopped(settings), Cause.STOPPED, Cause.SEPARATED)
        causes[after.crowded & (transitions.type == "clique")] = Cause.CROWDED
        causes[np.isnan(after.positions.lon)] = (
            Cause.INPUT_ENDED if self.input_ended else Cause.SIGNAL_LOST
        )
        by_member = causes.astype(np.uint8)[clusters.members]
        return np.maximum.reduceat(by_member, clusters.offsets[:-1])[transitions.ended]


def observe(
    state: ObservedScene,
    parts: Sequence[Observation],
    now_ms: int,
    input_end_ms: int | None,
    settings: Settings,
) -> tuple[ObservedScene, Observed]:
    """Call for every step until the state is idle.

    `input_end_ms` is the time of the input's last report. It may be None while that is known to
    lie after `now_ms`.
    """
    slice_ms = now_ms - settings.lag_ms
    described = Objects.joined([part.described for part in parts])
    scene = state.scene._replace(attributes=NO_ATTRIBUTES)
    scene, (*numbers, _) = scene.with_objects([*(part.ids for part in parts), described.ids])
    scene = scene._replace(attributes=described.of(scene.ids))
    positions = Positions.gathered(len(scene.ids), [part.positions for part in parts], numbers)
    berths, resting = NO_BERTHS, NOBODY_RESTING
    if settings.skip_berths:
        vessels = ~np.isnan(positions.lon) & are_vessels(scene.attributes.kind, len(scene.ids))
        seen = (scene.ids[vessels], positions.pick(vessels))
        berths, resting = watch(scene.berths, state.resting, *seen, slice_ms, settings.step_ms)
    current = advance(scene._replace(berths=berths), positions, slice_ms, settings)
    latest_ms = max([state.latest_ms, *(part.latest_ms for part in parts)])
    state = ObservedScene(current.after, latest_ms, resting)
    end_ms = now_ms + 1 if input_end_ms is None else input_end_ms
    observed = Observed(
        now_ms,
        current,
        parts,
        input_ended=end_ms <= slice_ms - settings.step_ms + settings.max_gap_ms,
        past_input=slice_ms > end_ms,
        issues_forecast=settings.horizon_slices > 0 and now_ms <= end_ms,
        idle=state.is_idle(now_ms, settings),
    )
    return state, observed
