"""The keyed operator that holds a region's memory, and predicts the objects in it."""

from collections.abc import Iterator
from typing import Any

from pyflink.datastream import RuntimeContext

from flink_job.memory.tiles import Visitors
from flink_job.operators.jvm import bytes_map_state
from flink_job.operators.records import lane_prefix
from flink_job.operators.stepping import SteppingFunction
from flink_job.predictors import load_predictor
from flink_job.predictors.base import Learner
from flink_job.settings import Settings
from flink_job.stages.predict import learn_and_predict
from flink_job.state import formats


class Predict(SteppingFunction):
    """A region is read from state once. After any failure, Flink makes the operator anew."""

    def __init__(self, settings: Settings, lanes: list[int]) -> None:
        super().__init__(settings)
        self._lanes = lanes

    def open(self, context: RuntimeContext) -> None:
        super().open(context)
        self._predictor = load_predictor(self.settings)
        self._learnt = bytes_map_state(context, "learnt")
        self._regions: dict[int, Learner] = {}

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        if not isinstance(self._predictor, Learner):  # an upgrade has chosen another
            self._learnt.clear()
            return
        region = self._lanes.index(context.get_current_key())
        if region not in self._regions:
            stored = (formats.decode(value) for value in self._learnt.values() or ())
            self._regions[region] = self._predictor.for_region(region, stored)
        learner = self._regions[region]
        if parts:
            visitors = Visitors.joined([formats.decode(part) for part in parts])
            if predicted := learn_and_predict(visitors, now_ms, learner, self.settings):
                prefix = lane_prefix(self._lanes, now_ms, self.settings.step_ms)
                yield prefix + formats.encode(predicted)
        # Also a region that has fallen silent must forget in time.
        if (due_ms := learner.forget(now_ms)) is not None:
            context.timer_service().register_event_time_timer(due_ms)
        for name, value in learner.changes().items():
            if value is None:
                self._learnt.remove(name)
            else:
                self._learnt.put(name, formats.encode(value))
