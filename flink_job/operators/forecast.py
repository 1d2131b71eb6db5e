"""The stateless operator that turns one issue time's window of parts into a forecast."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.operators.records import GLOBAL_KEY, groups_tag, payload_of
from flink_job.output.lines import forecast_chunks
from flink_job.stages.alert import AlertRules
from flink_job.stages.forecast import forecast, gathered
from flink_job.stages.observe import ObservedScene
from flink_job.stages.predict import Predicted
from flink_job.state import formats


class IssueForecast(ProcessFunction):
    def __init__(self, rules: AlertRules) -> None:
        self._rules = rules

    def open(self, context: RuntimeContext) -> None:
        self._groups = groups_tag()

    def process_element(self, value: list, context: Any) -> Iterator[Any]:
        parts = [formats.decode(payload_of(packet)) for packet in value]
        scenes = [part.scene for part in parts if isinstance(part, ObservedScene)]
        parts = [part for part in parts if isinstance(part, Predicted)]
        if not (scenes and parts):  # the input has ended, or no object is alive
            return
        (settings, calibration, _), now_ms = self._rules, context.timestamp()
        scene, predicted = gathered(scenes[0], parts)
        del parts
        issued = forecast(scene, predicted, now_ms, settings, calibration)
        yield from forecast_chunks(issued, settings)
        if len((groups := issued.new_groups).sizes):
            yield self._groups, Row(GLOBAL_KEY, (now_ms, formats.encode(groups)))
