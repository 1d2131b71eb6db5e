"""The global operator that keeps the ledger of alerts. It sees new groups only, which are few."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row

from flink_job.alerts.groups import Groups
from flink_job.operators.records import GLOBAL_KEY, company_tag
from flink_job.operators.stepping import SteppingFunction
from flink_job.output.lines import alert_chunks
from flink_job.stages.alert import AlertRules, Feed, Ledger, ObservedGroups
from flink_job.stages.events import Foretold
from flink_job.state import formats


class Alert(SteppingFunction):
    def __init__(self, rules: AlertRules) -> None:
        super().__init__(rules.settings)
        self._rules = rules

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        stored = self.state.value()
        ledger = formats.decode(stored) if stored else Ledger.none()
        # Nothing comes once a job is restored with alerts off; that withdraws the open ones.
        seen, foreseen = ObservedGroups(Groups.none(), Feed.SILENT), Groups.none()
        for part in map(formats.decode, parts):
            if isinstance(part, ObservedGroups):
                seen = part
            else:
                foreseen = part
        ledger, changes = self._rules.step(ledger, seen, foreseen, now_ms)
        self.keep(None if ledger.is_empty else formats.encode(ledger), now_ms, context)
        yield from alert_chunks(changes)
        if self.settings.events and (foretold := Foretold.of(changes)):
            yield company_tag(), Row(GLOBAL_KEY, (now_ms, formats.encode(foretold)))
