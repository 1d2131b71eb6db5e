"""The global operator that compares forecasts with what follows: alerts, and probabilities.

The lines of forecast clusters pass through it, since only here is their calibration known.
"""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import RuntimeContext

from flink_job.alerts.groups import Groups
from flink_job.operators.jvm import bytes_state
from flink_job.operators.records import GLOBAL_KEY, company_tag
from flink_job.operators.stepping import SteppingFunction
from flink_job.output.lines import ForecastLines, alert_chunks
from flink_job.stages.alert import AlertRules, Feed, Ledger, ObservedGroups
from flink_job.stages.calibrate import NO_CASES, Calibration, Cases
from flink_job.stages.events import Foretold
from flink_job.state import formats


class Alert(SteppingFunction):
    def __init__(self, rules: AlertRules) -> None:
        super().__init__(rules.settings)
        self._rules = rules

    def open(self, context: RuntimeContext) -> None:
        super().open(context)
        self._calibration = bytes_state(context, "calibration")

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        stored = self.state.value(), self._calibration.value()
        ledger = formats.decode(stored[0]) if stored[0] else Ledger()
        calibration = formats.decode(stored[1]) if stored[1] else Calibration()
        # Nothing comes once a job is restored with no horizon; that withdraws the open alerts.
        seen, foreseen = ObservedGroups(Groups.none(), Feed.SILENT), Groups.none()
        cases, lines = NO_CASES, []
        for part in map(formats.decode, parts):
            match part:
                case ObservedGroups():
                    seen = part
                case Groups():
                    foreseen = part
                case Cases():
                    cases = part
                case ForecastLines():
                    lines.append(part)
        calibrated = seen.teach(calibration, cases, now_ms - self.settings.lag_ms)
        if calibrated is not calibration:
            self._calibration.update(formats.encode(calibrated))
        for each in lines:
            yield each.chunk(now_ms, calibrated.curve())
        ledger, changes = self._rules.step(ledger, seen, foreseen, now_ms)
        if ledger.is_empty:  # its odds stay, but need no timer
            self.state.update(formats.encode(ledger))
        else:
            self.keep(formats.encode(ledger), now_ms, context)
        yield from alert_chunks(changes)
        if self.settings.events and (foretold := Foretold.of(changes)):
            yield company_tag(), Row(GLOBAL_KEY, (now_ms, formats.encode(foretold)))
