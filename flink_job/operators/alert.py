"""The global operator that keeps the ledger of alerts. It sees new groups only, which are few."""

from collections.abc import Iterator
from typing import Any

from flink_job.alerts.groups import Groups
from flink_job.operators.stepping import SteppingFunction
from flink_job.output.alert_lines import alert_chunks
from flink_job.stages.alert import AlertRules, Facts, Feed, Ledger
from flink_job.state import formats
from flink_job.state.packing import kind_of


class Alert(SteppingFunction):
    def __init__(self, rules: AlertRules) -> None:
        super().__init__(rules.settings)
        self._rules = rules

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        stored = self.state.value()
        ledger = formats.decode_ledger(stored) if stored else Ledger.none()
        # No facts come once a job is restored with alerts turned off; that withdraws the open ones.
        facts, foreseen = Facts(Groups.none(), Feed.SILENT), Groups.none()
        for part in parts:
            if kind_of(part) == formats.FACTS:
                facts = formats.decode_facts(part)
            else:
                foreseen = formats.decode_groups(part)
        ledger, news = self._rules.step(ledger, facts, foreseen, now_ms)
        self.keep(None if ledger.is_empty else formats.encode_ledger(ledger), now_ms, context)
        yield from alert_chunks(news, now_ms)
