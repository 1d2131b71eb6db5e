"""The stateless operator that turns one issue time's window of parts into a forecast."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.operators.records import GLOBAL_KEY, groups_tag, payload_of
from flink_job.output.lines import forecast_chunks
from flink_job.stages.alert import AlertRules, Foresight
from flink_job.stages.forecast import Forecast
from flink_job.state import formats
from flink_job.state.packing import kind_of


class IssueForecast(ProcessFunction):
    def __init__(self, rules: AlertRules) -> None:
        self._rules = rules

    def open(self, context: RuntimeContext) -> None:
        self._groups = groups_tag()

    def process_element(self, value: list, context: Any) -> Iterator[Any]:
        parts = [payload_of(packet) for packet in value]
        watches = [formats.decode_watch(part) for part in parts if kind_of(part) == formats.WATCH]
        outlooks = [formats.decode_outlook(p) for p in parts if kind_of(p) != formats.WATCH]
        if not (watches and outlooks):  # the input has ended, or no object is alive
            return
        (settings, calibration, _), now_ms = self._rules, context.timestamp()
        forecast = Forecast.assemble(watches[0].scene, outlooks, now_ms, settings)
        del outlooks
        foresight = Foresight(settings)
        strides = foresight.along(forecast.strides(settings))
        yield from forecast_chunks(forecast, strides, settings, calibration)
        if len((groups := foresight.groups).sizes):
            yield self._groups, Row(GLOBAL_KEY, (now_ms, formats.encode_groups(groups)))
