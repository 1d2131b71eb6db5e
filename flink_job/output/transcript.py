"""All the output of an `Engine`, as the Flink job would write it."""

from collections.abc import Iterable, Iterator

from flink_job.output.alert_lines import alert_chunks
from flink_job.output.lines import Chunk, forecast_chunks, observed_chunks
from flink_job.settings import Settings
from flink_job.stages.alert import AlertRules, Facts, Foresight, Ledger
from flink_job.stages.engine import Step


class Transcript:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._rules = settings, AlertRules.load(settings)
        self._ledger = Ledger.none()

    def of(self, steps: Iterable[Step]) -> Iterator[Chunk]:
        """Call with the steps that follow those of the last call."""
        settings = self._settings
        for observed, forecast in steps:
            yield from observed_chunks(observed, settings)
            foresight = Foresight(settings)
            if forecast is not None:
                strides = foresight.along(forecast.strides(settings))
                yield from forecast_chunks(forecast, strides, settings, self._rules.calibration)
            if settings.raises_alerts:
                facts, now_ms = Facts.of(observed, settings), observed.now_ms
                self._ledger, news = self._rules.step(self._ledger, facts, foresight.groups, now_ms)
                yield from alert_chunks(news, now_ms)
