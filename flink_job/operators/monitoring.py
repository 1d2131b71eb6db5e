"""The job's metrics and status, from the chunks that hold no lines."""

import time
from collections import Counter
from typing import Any

import orjson
from pyflink.datastream import RuntimeContext

from flink_job.operators.clock import BEAT, CLOSED, INPUT_END
from flink_job.output.counts import LEVELS, accounts
from flink_job.output.lines import Chunk
from flink_job.settings import Settings
from flink_job.tracks.reports import NO_TIME, Reason
from flink_job.units import format_time

_REMEMBERED_STEPS = 10_000
_GAUGES = (*LEVELS, "step_ms", "forecast_ms", "event_time_lag_ms", "uncommitted_chunks")
# What a reader of the results needs to interpret them. Paths and addresses are not its business.
_TOLD_SETTINGS = (
    *("distance", "min-size", "min-duration", "step", "horizon", "max-gap", "lateness"),
    *("min-speed", "max-speed", "speed-ceiling", "types", "brief"),
    *("tracks", "alerts", "events"),
)
_COUNTERS = (
    *("reports_used", "predictions", "fallbacks"),
    *("crowded_slices", "oversized_lines", "expired_messages"),
)


class Monitor:
    def __init__(self, context: RuntimeContext, settings: Settings) -> None:
        self._settings = settings
        group = context.get_metrics_group().add_group("comove")
        self._counters = {name: group.counter(name) for name in _COUNTERS}
        for reason in (each.name.lower() for each in Reason):
            counter = group.add_group("reason", reason).counter("reports_rejected")
            self._counters[f"rejected.{reason}"] = counter
        # In thread mode a distribution is a gauge of its last value, and never calls into Python.
        self._gauges = {name: group.distribution(name) for name in _GAUGES}
        self._closed_at: dict[int, int] = {}
        self._closed_ms, self._beat_s, self._heard_s = -1, 0.0, float("-inf")
        self.counts: dict[str, Any] = {}  # replaced whole, since another thread reads it

    def note(self, chunk: Chunk) -> None:
        if chunk.output in (BEAT, CLOSED) and chunk.time_ms < INPUT_END:
            self._closed_ms = max(self._closed_ms, chunk.time_ms)
        if chunk.output == BEAT:
            self._beat_s = time.monotonic()
            self._heard_s = self._beat_s if chunk.part else self._heard_s
        elif chunk.output == CLOSED:
            self._closed_at[chunk.time_ms] = chunk.part
            if len(self._closed_at) > _REMEMBERED_STEPS:
                del self._closed_at[next(iter(self._closed_at))]
        else:
            counts = orjson.loads(chunk.lines)
            self.add(counts)
            self._time(counts, chunk.time_ms)

    def add(self, counts: dict[str, Any]) -> None:
        self.counts = self.counts | {
            key: count if key in LEVELS else self.counts.get(key, 0) + count
            for key, count in counts.items()
        }
        rejected = sum(count for key, count in counts.items() if key.startswith("rejected."))
        for key, count in (counts | {"reports_used": counts.get("read", 0) - rejected}).items():
            if key in self._counters:
                self._counters[key].inc(count)
            elif key in self._gauges and count is not None:
                self._gauges[key].update(round(count))

    def awaits(self, chunks: int) -> None:
        self._gauges["uncommitted_chunks"].update(chunks)

    def status(self) -> dict[str, Any]:
        counts, described = self.counts, self._settings.describe()
        # Behind a backlog the clock has no time to beat, which is no silence of the feed's.
        silent_ms = (self._beat_s - self._heard_s) * 1000
        return {
            "time": format_time(int(time.time()) * 1000),
            "feed": "silent" if silent_ms > self._settings.idle_timeout_ms else "live",
            "last_step": format_time(self._closed_ms) if self._closed_ms >= 0 else None,
            "settings": {key: described[key] for key in _TOLD_SETTINGS},
            **accounts(Counter(counts)),
            **{key: counts.get(key) for key in LEVELS},
        }

    def _time(self, counts: dict[str, Any], time_ms: int) -> None:
        if time_ms <= NO_TIME:
            return
        now_ms = int(time.time() * 1000)
        if "issue_times" in counts and time_ms in self._closed_at:
            took_ms = now_ms - self._closed_at[time_ms]
            self._gauges["forecast_ms"].update(took_ms)
            print(f"comove: the forecast of {format_time(time_ms)} took {took_ms} ms", flush=True)
        elif "live_objects" in counts:
            step_ms = time_ms + self._settings.lag_ms
            self._gauges["event_time_lag_ms"].update(now_ms - step_ms)
            if step_ms in self._closed_at:
                self._gauges["step_ms"].update(now_ms - self._closed_at[step_ms])
