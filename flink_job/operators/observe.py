"""The global operator for observed clusters and transitions."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import RuntimeContext

from flink_job.operators.records import (
    END_OF_TIME,
    GLOBAL_KEY,
    chunks_tag,
    company_tag,
    groups_tag,
    lane_prefix,
)
from flink_job.operators.stepping import SteppingFunction
from flink_job.output.lines import observed_chunks
from flink_job.settings import Settings
from flink_job.stages.alert import ObservedGroups
from flink_job.stages.events import ObservedCompany
from flink_job.stages.follow import Observation
from flink_job.stages.observe import ObservedScene, observe
from flink_job.state import formats


class Observe(SteppingFunction):
    def __init__(self, settings: Settings, lanes: list[int]) -> None:
        super().__init__(settings)
        self._lanes = lanes

    def open(self, context: RuntimeContext) -> None:
        super().open(context)
        self._chunks, self._groups = chunks_tag(), groups_tag()
        self._company = company_tag()
        self._input_end_ms: int | None = None  # derived from state, so it need not be stored

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        settings, stored = self.settings, self.state.value()
        state = formats.decode(stored) if stored else ObservedScene.none()
        observations = [formats.decode(part) for part in parts]
        self._notice_input_end(state, observations, context)
        state, observed = observe(state, observations, now_ms, self._input_end_ms, settings)
        stored = formats.encode(state)
        self.keep(None if observed.idle else stored, now_ms, context)
        if observed.idle and len(state.scene.berths.cell):
            self.state.update(stored)  # they outlast a silence, and need no timer
        if observed.issues_forecast:
            yield lane_prefix(self._lanes, now_ms, settings.step_ms) + stored
        if settings.horizon_slices:
            seen = formats.encode(ObservedGroups.of(observed, settings))
            yield self._groups, Row(GLOBAL_KEY, (now_ms, seen))
        if settings.events:
            company = formats.encode(ObservedCompany.of(observed, settings))
            yield self._company, Row(GLOBAL_KEY, (now_ms, company))
        for chunk in observed_chunks(observed, settings):
            yield self._chunks, chunk

    def _notice_input_end(
        self, state: ObservedScene, parts: list[Observation], context: Any
    ) -> None:
        """Any other watermark comes from a later report, so the input has not ended."""
        watermark = context.timer_service().current_watermark()
        if self._input_end_ms is None and watermark == END_OF_TIME:
            rest = [*parts, *map(formats.decode, self.waiting())]
            self._input_end_ms = max([state.latest_ms, *(part.latest_ms for part in rest)])
