"""The stateless operator that turns one issue time's window of parts into a forecast."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.operators.records import GLOBAL_KEY, groups_tag, payload_of
from flink_job.output.lines import ForecastLines, forecast_chunks
from flink_job.settings import Settings
from flink_job.stages.calibrate import Cases
from flink_job.stages.forecast import forecast, gathered
from flink_job.stages.observe import ObservedScene
from flink_job.stages.predict import Predicted
from flink_job.state import formats
from flink_job.turns import in_turn


class IssueForecast(ProcessFunction):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def open(self, context: RuntimeContext) -> None:
        self._groups = groups_tag()

    def process_element(self, value: list, context: Any) -> Iterator[Any]:
        return iter(in_turn(self._issue(value, context), value))

    def _issue(self, value: list, context: Any) -> Iterator[Any]:
        parts = [formats.decode(payload_of(packet)) for packet in value]
        scenes = [part.scene for part in parts if isinstance(part, ObservedScene)]
        parts = [part for part in parts if isinstance(part, Predicted)]
        if not (scenes and parts):  # the input has ended, or no object is alive
            return
        settings, now_ms = self._settings, context.timestamp()
        scene, predicted = gathered(scenes[0], parts)
        del parts
        issued = forecast(scene, predicted, now_ms, settings)
        for chunk in forecast_chunks(issued, settings):
            is_final = chunk.output != "forecasts"
            yield chunk if is_final else self._for_alert(ForecastLines.of(chunk), now_ms)
        if issued.clusters:
            yield self._for_alert(Cases.of(issued), now_ms)
        if len(issued.new_groups.sizes):
            yield self._for_alert(issued.new_groups, now_ms)

    def _for_alert(self, value: tuple, now_ms: int) -> tuple:
        return self._groups, Row(GLOBAL_KEY, (now_ms, formats.encode(value)))
