"""The operator that turns batches from Kafka's partitions into whole steps, in time order.

Flink's own watermarks cannot serve here. They follow any one report into the future, are lost in
a restore, and take an outage for idleness. This clock is checkpointed, and drives the watermark.
"""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson
from pyflink.datastream import KeyedProcessFunction, ProcessFunction, RuntimeContext

from flink_job.arrays import id_digests
from flink_job.kafka.idleness import Idleness
from flink_job.kafka.topics import InputTopic
from flink_job.operators.jvm import bytes_map_state, bytes_state
from flink_job.operators.lifetime import until_task_ends
from flink_job.operators.records import END_OF_TIME, chunks_tag, key_prefix
from flink_job.operators.stepping import Parts
from flink_job.output.journal import of_input
from flink_job.output.lines import COUNTS, Chunk, expired_chunks, unused_chunks
from flink_job.settings import Settings
from flink_job.stages.clock import FAR_MS, ClockState, Partition, admit, last_closed, reached
from flink_job.state import formats
from flink_job.state.packing import StateError
from flink_job.state.restoring import fixed_settings, refusal
from flink_job.tracks.reports import NO_TIME, Reason, Rejects, Reports, step_of

# Chunks without lines.
CLOSED = "closed"  # step `time_ms` was closed at wall time `part`
BEAT = "beat"  # every second: the last closed step is `time_ms`, and `part` reports have come

_BEAT_MS = 1000
INPUT_END = END_OF_TIME - 1


class Timeless(ProcessFunction):
    """Dates the clock's own chunks at the end of time, so that they hold back no watermark.

    Flink's idleness would not do: it never sets in while the task is behind a backlog.
    """

    def process_element(self, value: tuple, context: Any) -> Iterator[tuple[tuple, int]]:
        yield value, INPUT_END


class Clock(KeyedProcessFunction):
    """Emits (packet, time) pairs. It has one key, so what it has read from state stays true."""

    def __init__(self, settings: Settings, topic: InputTopic, shard_keys: list[int]) -> None:
        self._settings, self._topic, self._shard_keys = settings, topic, shard_keys

    def open(self, context: RuntimeContext) -> None:
        self._state, self._waiting = bytes_state(context, "state"), Parts(context)
        self._stored = bytes_map_state(context, "partitions")
        self._chunks, self._heard = chunks_tag(), 0
        self._fixed = fixed_settings(self._settings, self._topic.name)
        self._idleness = Idleness(
            self._topic.name, self._topic.client_options, self._settings.idle_timeout_ms
        )
        self._partitions: dict[int, Partition] = {}
        until_task_ends().callback(self._idleness.close)

    def process_element(self, value: tuple[int, bytes], context: Any) -> Iterator[Any]:
        yield from self._wake(context)
        number, next_offset, reports, unread = formats.decode(value[1])
        count = len(reports.id) + len(unread.reason)
        before = self._partitions.get(number) or Partition.at(0)
        after, reports, untimely = admit(before, reports, self._closed_ms, self._settings)
        self._keep(number, after._replace(next_offset=next_offset))
        if after.progress_ms > before.progress_ms:
            self._idleness.advanced(number)
        self._hold(reports)
        self._heard += len(reports.id)
        expired = self._expired(number, before.next_offset, next_offset - count)
        yield from self._reject(Rejects.joined([unread, untimely]), number, next_offset, expired)
        stalled = self._stalled()
        if self._closable_ms(set(stalled)) > self._closed_ms:
            yield from self._advance(stalled)

    def on_timer(self, timestamp: int, context: Any) -> Iterator[Any]:
        yield from self._wake(context)
        if timestamp == INPUT_END:
            yield from self._finish()
        elif self._closed_ms < INPUT_END:
            self._next_beat(context)
            yield from self._advance(self._stalled())
            yield self._beat()

    def _wake(self, context: Any) -> Iterator[Any]:
        """Read the state, the first time that a key is at hand."""
        if self._partitions:
            return
        self._closed_ms, restored = int(last_closed(NO_TIME, self._settings)), self._state.value()
        count = 0
        if restored:
            self._closed_ms, count, fixed = formats.decode(restored)
            if problem := refusal(orjson.loads(fixed), self._fixed):
                raise StateError(problem)
        for number in range(max(count, len(self._topic.starts))):
            if stored := self._stored.get(str(number)):
                self._partitions[number] = formats.decode(stored)
            elif number < len(self._topic.starts):
                self._keep(number, Partition.at(self._topic.starts[number]))
        context.timer_service().register_event_time_timer(INPUT_END)
        self._next_beat(context)
        yield self._beat()
        if 0 <= self._closed_ms < INPUT_END:
            yield self._tick()  # watermarks are not restored

    def _next_beat(self, context: Any) -> None:
        """On whole seconds, so that a restored timer and a new one become one."""
        beat_ms = (int(time.time() * 1000) // _BEAT_MS + 1) * _BEAT_MS
        context.timer_service().register_processing_time_timer(beat_ms)

    def _beat(self) -> tuple[Any, Chunk]:
        heard, self._heard = self._heard, 0
        return self._chunks, Chunk(BEAT, self._closed_ms, heard, b"")

    def _keep(self, number: int, partition: Partition) -> None:
        is_new = number not in self._partitions
        self._partitions[number] = partition
        self._stored.put(str(number), formats.encode(partition))
        if is_new:
            self._keep_clock()

    def _keep_clock(self) -> None:
        count = max(self._partitions) + 1
        self._state.update(
            formats.encode(ClockState(self._closed_ms, count, orjson.dumps(self._fixed)))
        )

    def _hold(self, reports: Reports) -> None:
        for step_ms, part in reports.grouped(step_of(reports.time_ms, self._settings.step_ms)):
            self._waiting.add(step_ms, formats.encode(part))

    def _expired(self, number: int, start: int, end: int) -> range:
        """Those of these unread offsets that are gone. Transactions leave gaps too."""
        if start >= end or not self._topic.client_options:
            return range(0)
        return range(start, min(end, self._idleness.first_offset(number)))

    def _reject(
        self, rejects: Rejects, number: int, next_offset: int, expired: range
    ) -> Iterator[Any]:
        chunks = list(expired_chunks(number, expired)) if expired else []
        chunks += unused_chunks(rejects, 0) if len(rejects.reason) else ()
        lines = b"".join(chunk.lines for chunk in chunks if chunk.output != COUNTS)
        chunks = [chunk for chunk in chunks if chunk.output == COUNTS]
        for chunk in [Chunk("rejects", NO_TIME, 0, lines), *chunks] if lines else ():
            yield self._chunks, of_input(chunk, number, next_offset)

    def _stalled(self) -> dict[int, int]:
        return {
            number: partition.next_offset
            for number, partition in self._partitions.items()
            if len(self._partitions) > 1 and self._idleness.stalled(number)
        }

    def _closable_ms(self, idle: set[int]) -> int:
        partitions = self._partitions
        awaited = [partitions[number].progress_ms for number in partitions.keys() - idle]
        waits = awaited and len(partitions) > 1
        progress_ms = min(awaited) if waits else reached(partitions.values())
        return int(last_closed(progress_ms, self._settings))

    def _advance(self, stalled: Mapping[int, int]) -> Iterator[Any]:
        closed_ms = self._closable_ms(self._idleness.drained(stalled) if stalled else set())
        if closed_ms > self._closed_ms:
            self._release(closed_ms)
            yield self._beat()
            yield from self._close(closed_ms)
            yield self._tick()

    def _finish(self) -> Iterator[Any]:
        """Nothing more will follow the held reports, so the other partitions decide."""
        progress_ms = reached(self._partitions.values())
        self._release(INPUT_END if progress_ms == NO_TIME else progress_ms + FAR_MS)
        for number, partition in self._partitions.items():
            held, offset = partition.held, partition.next_offset
            rejects = held.rejected(np.full(len(held.id), Reason.FUTURE, np.uint8))
            expired = self._expired(number, offset, INPUT_END)
            yield from self._reject(rejects, number, offset + 1, expired)
        yield from self._close(INPUT_END)

    def _release(self, until_ms: int) -> None:
        for number, partition in self._partitions.items():
            if len(partition.followers):
                partition, reports = partition.release(until_ms)
                self._keep(number, partition)
                self._hold(reports)

    def _close(self, closed_ms: int) -> Iterator[Any]:
        self._closed_ms, wall_ms = closed_ms, int(time.time() * 1000)
        self._keep_clock()
        for step_ms in self._waiting.steps():
            if step_ms > closed_ms:
                break
            yield self._chunks, Chunk(CLOSED, step_ms, wall_ms, b"")
            reports = Reports.joined(list(map(formats.decode, self._waiting.take(step_ms))))
            shards = id_digests(reports.id) % np.uint64(len(self._shard_keys))
            for shard, part in reports.grouped(shards.astype(np.int64)):
                yield key_prefix(self._shard_keys[shard]) + formats.encode(part), step_ms

    def _tick(self) -> tuple[bytes, int]:
        """An empty packet, which takes the watermark to the last closed step."""
        return key_prefix(self._shard_keys[0]), self._closed_ms + 1
