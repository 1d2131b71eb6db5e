"""The last Python operator before Kafka: it names each chunk's topic, and keeps the metrics."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.kafka.topics import OutputTopic
from flink_job.operators.clock import CLOSED
from flink_job.output.lines import COUNTS, Chunk
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason
from flink_job.units import format_time

_SHOWN_BYTES = 1000
_REMEMBERED_STEPS = 10_000
_GAUGES = ("live_objects", "live_clusters", "step_ms", "forecast_ms", "event_time_lag_ms")
_COUNTERS = ("reports_used", "predictions", "fallbacks", "crowded_slices", "oversized_lines")


class Publish(ProcessFunction):
    """Emits (topic, lines) rows."""

    def __init__(self, settings: Settings, topics: Mapping[str, OutputTopic]) -> None:
        self._lag_ms, self._topics = settings.lag_ms, topics

    def open(self, context: RuntimeContext) -> None:
        group = context.get_metrics_group().add_group("comove")
        self._counters = {name: group.counter(name) for name in _COUNTERS}
        for reason in (each.name.lower() for each in Reason):
            counter = group.add_group("reason", reason).counter("reports_rejected")
            self._counters[f"rejected.{reason}"] = counter
        # In thread mode a distribution is a gauge of its last value, and never calls into Python.
        self._gauges = {name: group.distribution(name) for name in _GAUGES}
        self._closed_at: dict[int, int] = {}

    def process_element(self, value: tuple, context: Any) -> Iterator[Row]:
        chunk = Chunk(*value)
        if chunk.output == CLOSED:
            self._closed_at[chunk.time_ms] = chunk.part
            if len(self._closed_at) > _REMEMBERED_STEPS:
                del self._closed_at[next(iter(self._closed_at))]
        elif chunk.output == COUNTS:
            self._measure(orjson.loads(chunk.lines), chunk.time_ms)
        else:
            topic = self._topics[chunk.output]
            lines, oversized = split_oversized(chunk, topic.limit_bytes)
            if lines:
                yield Row(topic.name, lines[:-1])
            for note in oversized:
                self._counters["oversized_lines"].inc()
                yield Row(self._topics["rejects"].name, note)

    def _measure(self, counts: dict[str, int], time_ms: int) -> None:
        rejected = sum(count for key, count in counts.items() if key.startswith("rejected."))
        counts["reports_used"] = counts.get("read", 0) - rejected
        for key, count in counts.items():
            if key in self._counters:
                self._counters[key].inc(count)
            elif key in self._gauges:
                self._gauges[key].update(count)
        now_ms = int(time.time() * 1000)
        if "issue_times" in counts and time_ms in self._closed_at:
            took_ms = now_ms - self._closed_at[time_ms]
            self._gauges["forecast_ms"].update(took_ms)
            print(f"comove: the forecast of {format_time(time_ms)} took {took_ms} ms", flush=True)
        elif "live_objects" in counts and time_ms != NO_TIME:
            step_ms = time_ms + self._lag_ms
            self._gauges["event_time_lag_ms"].update(now_ms - step_ms)
            if step_ms in self._closed_at:
                self._gauges["step_ms"].update(now_ms - self._closed_at[step_ms])


def split_oversized(chunk: Chunk, limit_bytes: int) -> tuple[bytes, list[bytes]]:
    """The lines that fit in a record, and a note for each other. Kafka would fail the job on it."""
    if len(chunk.lines) <= limit_bytes:
        return chunk.lines, []
    lines = chunk.lines.splitlines(keepends=True)
    notes = [
        {
            "reason": "output_too_long",
            "time": None if chunk.time_ms == NO_TIME else format_time(chunk.time_ms),
            "output": chunk.output,
            "bytes": len(line),
            "report": line[:_SHOWN_BYTES].decode(errors="ignore"),
        }
        for line in lines
        if len(line) > limit_bytes
    ]
    return b"".join(x for x in lines if len(x) <= limit_bytes), list(map(orjson.dumps, notes))
