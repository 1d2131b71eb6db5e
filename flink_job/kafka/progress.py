"""What the output topics hold. Each chunk leaves a mark in PREFIX.progress, in its transaction."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple

import orjson
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from flink_job.kafka.address import PROGRESS, Address
from flink_job.kafka.client import patiently
from flink_job.output.journal import Mark
from flink_job.output.lines import OUTPUTS
from flink_job.units import parse_time

_GRACE_S, _PATIENCE_S = 10, 60
_ANY_TIME = 2**62


class Holdings(NamedTuple):
    """What a job finds in its topics before it starts."""

    mark: Mark | None  # the last that was committed
    filled: str | None  # a topic with committed results
    newest_ms: int | None  # no result is later than this

    @staticmethod
    def none() -> "Holdings":
        return Holdings(None, None, None)


def holdings(out: Address, options: Mapping[str, Any]) -> Holdings:
    with closing(_consumer(options)) as consumer:
        places = [
            TopicPartition(out.topic(output), number)
            for output in OUTPUTS
            for number in sorted(consumer.partitions_for_topic(out.topic(output)))
        ]
        text = _last_committed(consumer, TopicPartition(out.topic(PROGRESS), 0))
        mark = Mark.parse(text) if text else None
        has_written = bool(mark and mark.chunk)
        if has_written and not any(consumer.end_offsets(places).values()):
            return Holdings.none()  # the results' topics have been made anew
        lines = ((place.topic, _last_committed(consumer, place)) for place in places)
        filled = ((topic, line) for topic, line in lines if line is not None)
        if has_written:
            topic = next((topic for topic, _ in filled), None)
            return Holdings(mark, topic, _ANY_TIME if topic else None)
        # Results without marks are those of format 1. A reject's time may be anything.
        times = {topic: _time_ms(line) * (topic != out.topic("rejects")) for topic, line in filled}
        return Holdings(mark, next(iter(times), None), max(times.values(), default=None))


def begin(out: Address, options: Mapping[str, Any], series: str) -> None:
    """Name the series of results that the topics will hold."""
    with closing(KafkaProducer(**options)) as producer:
        producer.send(out.topic(PROGRESS), Mark(series, None, {}).text(), partition=0).get()


class Marks:
    """Follows the committed marks, from `offset` or else from now on."""

    def __init__(self, out: Address, options: Mapping[str, Any], offset: int | None) -> None:
        """Returns once all that earlier attempts wrote is committed or aborted."""
        self._out, self._options = out, options
        self._place = place = TopicPartition(out.topic(PROGRESS), 0)
        self._consumer = patiently(lambda: _consumer(options))
        try:
            self._end = self._settled_end()
            first = self._consumer.beginning_offsets([place])[place]
        except BaseException:
            self.close()
            raise
        self.expired = offset is not None and offset < first  # some marks are no longer there
        self.offset = self._end if offset is None else min(max(offset, first), self._end)

    def earlier(self) -> list[Mark]:
        """Those that earlier attempts committed."""
        found = list(_read(self._consumer, self._place, self.offset, self._end))
        self.offset = self._end
        self._consumer.seek(self._place, self.offset)
        return list(map(Mark.parse, found))

    def new(self) -> list[Mark]:
        """Those that have come since. It hardly waits, so others may yet follow."""
        try:
            records = self._consumer.poll(5).get(self._place, [])
        except (KafkaError, OSError):
            return []
        self.offset = records[-1].offset + 1 if records else self.offset
        return [Mark.parse(record.value) for record in records]

    def close(self) -> None:
        with suppress(KafkaError):
            self._consumer.close(timeout_ms=1000)

    def _settled_end(self) -> int:
        """Flink's sink settles what is open as it starts, unless a later run has reused its id."""
        place, started_s = self._place, time.monotonic()
        with patiently(lambda: KafkaAdminClient(**self._options)) as admin:
            end = patiently(lambda: admin.list_partition_offsets({place: -1}))[place].offset
            while (stable := self._consumer.end_offsets([place])[place]) < end:
                if (waited_s := time.monotonic() - started_s) > _PATIENCE_S:
                    raise KafkaTimeoutError(f"a transaction stays open in {place.topic}")
                if waited_s > _GRACE_S:
                    self._abort_open(admin)
                time.sleep(0.1)
        return stable

    def _abort_open(self, admin: KafkaAdminClient) -> None:
        [state] = admin.describe_producers([self._place]).values()
        producers = [each.producer_id for each in state.active_producers]
        listed = admin.list_transactions(producer_id_filters=producers, state_filters=["Ongoing"])
        for name in {each.transactional_id for found in listed.values() for each in found}:
            if name.startswith(self._out.client_name):
                with closing(KafkaProducer(**self._options, transactional_id=name)) as producer:
                    producer.init_transactions()


def _consumer(options: Mapping[str, Any]) -> KafkaConsumer:
    return KafkaConsumer(
        **options,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        allow_auto_create_topics=False,
        max_poll_records=10_000,
        fetch_max_wait_ms=200,
    )


def _last_committed(consumer: KafkaConsumer, place: TopicPartition) -> bytes | None:
    """Aborted records and the ends of transactions take up offsets too, so it looks back."""
    first, end = consumer.beginning_offsets([place])[place], consumer.end_offsets([place])[place]
    span = 4
    while end > first:
        start = max(end - span, first)
        if found := list(_read(consumer, place, start, end)):
            return found[-1]
        end, span = start, min(span * 8, 10_000)
    return None


def _read(consumer: KafkaConsumer, place: TopicPartition, start: int, end: int) -> Iterator[bytes]:
    consumer.assign([place])
    consumer.seek(place, start)
    deadline = time.monotonic() + _PATIENCE_S
    while start < end:
        records = consumer.poll(50).get(place, [])
        yield from (record.value or b"" for record in records if record.offset < end)
        if (position := consumer.position(place, timeout_ms=1000) or 0) > start:
            start, deadline = position, time.monotonic() + _PATIENCE_S
        elif time.monotonic() > deadline:
            raise KafkaTimeoutError(f"cannot read {place.topic}")


def _time_ms(line: bytes) -> int:
    """When a result was issued or observed. What is no result of comove's is never outrun."""
    try:
        fields = orjson.loads(line)
        return parse_time(fields.get("issued") or fields.get("end") or fields["time"])
    except (ValueError, TypeError, AttributeError, KeyError):
        return _ANY_TIME
