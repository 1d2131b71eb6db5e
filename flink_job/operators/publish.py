"""The last Python operator before Kafka. It writes each chunk once and in order, to its topic."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import orjson
from pyflink.common import Row
from pyflink.datastream import KeyedProcessFunction, ProcessFunction, RuntimeContext

from flink_job.errors import UserError
from flink_job.kafka.address import PROGRESS, STATUS, Address
from flink_job.kafka.lease import Lease
from flink_job.kafka.progress import Holdings, Marks
from flink_job.kafka.status import StatusWriter
from flink_job.kafka.topics import OutputTopic
from flink_job.operators.clock import BEAT, CLOSED
from flink_job.operators.jvm import bytes_map_state, bytes_state
from flink_job.operators.lifetime import until_task_ends
from flink_job.operators.monitoring import Monitor
from flink_job.operators.records import GLOBAL_KEY
from flink_job.operators.stepping import Parts
from flink_job.output import journal
from flink_job.output.journal import JournalState, Mark, StoredChunk
from flink_job.output.lines import COUNTS, Chunk
from flink_job.settings import Settings
from flink_job.state import formats
from flink_job.state.restoring import foreign_results
from flink_job.tracks.reports import NO_TIME
from flink_job.units import format_time

_SHOWN_BYTES = 1000


@dataclass(frozen=True)
class Destination:
    """The output topics, as they were when the job was submitted."""

    address: Address
    topics: Mapping[str, OutputTopic]
    holdings: Holdings
    series: str
    holder: str  # of the lease
    client_options: Mapping[str, Any] = field(repr=False)


class WithKey(ProcessFunction):
    """Only a keyed function has state."""

    def process_element(self, value: tuple, context: Any) -> Iterator[Row]:
        yield Row(GLOBAL_KEY, value)


class Publish(KeyedProcessFunction):
    """Emits (topic, lines) rows. It has one key, so what it has read from state stays true."""

    def __init__(self, settings: Settings, destination: Destination) -> None:
        self._settings, self._to = settings, destination

    def open(self, context: RuntimeContext) -> None:
        self._state, self._early = bytes_state(context, "state"), Parts(context)
        self._stored = bytes_map_state(context, "awaited")
        self._monitor, self._is_awake = Monitor(context, self._settings), False
        address, options = self._to.address, self._to.client_options
        self._clients = until_task_ends()
        self._lease = self._clients.enter_context(closing(Lease(address, options, self._to.holder)))
        self._lease.take()
        status = StatusWriter(address.topic(STATUS), options, self._monitor.status)
        self._clients.callback(status.close)

    def process_element(self, value: tuple, context: Any) -> Iterator[Row]:
        yield from self._wake()
        chunk, timers = Chunk(*value), context.timer_service()
        due_ms = chunk.time_ms - self._settings.step_ms
        if chunk.output == CLOSED:
            self._monitor.note(chunk)
        elif chunk.output == BEAT:
            yield from self._beat(chunk)
        elif journal.may_overtake(chunk) and timers.current_watermark() < due_ms:
            if self._early.add(chunk.time_ms, formats.encode(StoredChunk.of(chunk))):
                timers.register_event_time_timer(due_ms)
        else:
            yield from self._publish(chunk)
        self._keep()

    def on_timer(self, timestamp: int, context: Any) -> Iterator[Row]:
        """All of the step before has come, from every subtask."""
        yield from self._wake()
        for stored in self._early.take(timestamp + self._settings.step_ms):
            yield from self._publish(formats.decode(stored).chunk())
        self._keep()

    def _wake(self) -> Iterator[Row]:
        """Compare the state with the topics, the first time that a key is at hand."""
        if self._is_awake:
            return
        stored, to = self._state.value(), self._to
        state = formats.decode(stored) if stored else JournalState(b"", 0, 0, 0, b"{}", b"{}")
        self._is_known = goes_on = state.series.decode() == to.series
        if stored and not goes_on:
            self._check_topics(NO_TIME)
        self._monitor.counts = orjson.loads(state.counts)
        self._first, self._reached = state.first, orjson.loads(state.reached) if goes_on else {}
        self._awaited = deque(self._load(number).name for number in range(state.first, state.end))
        self._marks = Marks(to.address, to.client_options, state.offset if goes_on else None)
        self._clients.callback(self._marks.close)
        marks = self._marks.earlier()
        # Without transactions, a mark does not prove that its lines arrived.
        self._written = (
            journal.ahead_of(self._reached, marks) if self._settings.transactions else {}
        )
        self._reached |= self._written
        committed = journal.settled(self._awaited, marks, is_all=True)
        if not goes_on or self._marks.expired:  # they were for other topics, or long outlived
            committed = [True] * len(committed)
        self._is_awake = True
        yield from self._settle(committed)

    def _beat(self, chunk: Chunk) -> Iterator[Row]:
        self._lease.check()
        if not self._is_known:  # the clock's first beat tells how far a state of format 1 had come
            self._check_topics(chunk.time_ms)
        self._monitor.note(chunk)
        yield from self._settle(journal.settled(self._awaited, self._marks.new()))
        self._monitor.awaits(len(self._awaited))

    def _check_topics(self, closed_ms: int) -> None:
        """Under high availability, only the job itself knows whether it has been restored."""
        newest_ms = self._to.holdings.newest_ms
        if newest_ms is not None and newest_ms > closed_ms:
            raise UserError(foreign_results(str(self._to.address)))
        self._is_known = True

    def _settle(self, committed: list[bool]) -> Iterator[Row]:
        for is_committed in committed:
            if not is_committed:
                yield from self._write(self._load(self._first).chunk())
            self._stored.remove(str(self._first))
            self._awaited.popleft()
            self._first += 1

    def _publish(self, chunk: Chunk) -> Iterator[Row]:
        if chunk.output == COUNTS:
            self._monitor.note(chunk)
        elif not journal.is_within(chunk[:3], self._written):
            sequence, place = journal.sequence_of(chunk[:3])
            self._reached[sequence] = place
            yield from self._write(chunk)

    def _write(self, chunk: Chunk) -> Iterator[Row]:
        """No checkpoint comes between the rows of one call, so they share a transaction."""
        if self._settings.transactions:
            number = self._first + len(self._awaited)
            self._stored.put(str(number), formats.encode(StoredChunk.of(chunk)))
            self._awaited.append(chunk[:3])
        topics = self._to.topics
        lines, oversized = split_oversized(chunk, topics[chunk.output].limit_bytes)
        if lines:
            yield Row(topics[chunk.output].name, lines[:-1])
        for note in oversized:
            self._monitor.add({"oversized_lines": 1})
            yield Row(topics["rejects"].name, note)
        yield Row(topics[PROGRESS].name, Mark(self._to.series, chunk[:3], self._reached).text())

    def _load(self, number: int) -> StoredChunk:
        return formats.decode(self._stored.get(str(number)))

    def _keep(self) -> None:
        state = JournalState(
            self._to.series.encode(),
            self._marks.offset,
            self._first,
            self._first + len(self._awaited),
            orjson.dumps(self._reached),
            orjson.dumps(self._monitor.counts),
        )
        self._state.update(formats.encode(state))


def split_oversized(chunk: Chunk, limit_bytes: int) -> tuple[bytes, list[bytes]]:
    """The lines that fit in a record, and a note for each other. Kafka would fail the job on it."""
    if len(chunk.lines) <= limit_bytes:
        return chunk.lines, []
    lines = chunk.lines.splitlines(keepends=True)
    notes = [
        {
            "reason": "output_too_long",
            "time": None if chunk.time_ms <= NO_TIME else format_time(chunk.time_ms),
            "output": chunk.output,
            "bytes": len(line),
            "report": line[:_SHOWN_BYTES].decode(errors="ignore"),
        }
        for line in lines
        if len(line) > limit_bytes
    ]
    return b"".join(x for x in lines if len(x) <= limit_bytes), list(map(orjson.dumps, notes))
