"""Which partitions the job may stop waiting for.

Silence alone proves nothing: a partition is as silent behind a broker that is down, or behind
another's backlog. So it is idle only while the broker confirms that it holds nothing unread.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from flink_job.kafka.client import patiently

_ASK_MS = 2000
_FRESH_S = 2.0


class Idleness:
    """It runs on the wall clock and is not checkpointed: after a restart, waiting begins anew."""

    def __init__(self, topic: str, client_options: Mapping[str, Any], timeout_ms: int) -> None:
        self._topic, self._options, self._timeout_s = topic, client_options, timeout_ms / 1000
        self._consumer: KafkaConsumer | None = None
        self._ends: dict[int, int] = {}
        self._asked_s = 0.0
        self._wait_anew()

    def _wait_anew(self) -> None:
        self._since_s = self._last_s = time.monotonic()
        self._advanced_s: dict[int, float] = {}

    def advanced(self, partition: int) -> None:
        """Note that its event time has moved on."""
        if time.monotonic() - self._last_s > self._timeout_s:
            self._wait_anew()  # the whole feed is coming back, and may do so unevenly
        self._advanced_s[partition] = self._last_s = time.monotonic()

    def stalled(self, partition: int) -> bool:
        return time.monotonic() - self._advanced_s.get(partition, self._since_s) > self._timeout_s

    def drained(self, next_offsets: Mapping[int, int]) -> set[int]:
        """Those of these partitions that have been read to their end."""
        try:
            return self._ask(next_offsets)
        except (KafkaError, OSError):
            self.close()
            self._wait_anew()
            return set()

    def first_offset(self, partition: int) -> int:
        """All before it has expired, or has been deleted."""
        place = TopicPartition(self._topic, partition)
        return patiently(self._connected).beginning_offsets([place])[place]

    def close(self) -> None:
        if self._consumer is not None:
            with suppress(KafkaError):
                self._consumer.close(timeout_ms=_ASK_MS)
        self._consumer = None

    def _connected(self) -> KafkaConsumer:
        self._consumer = self._consumer or KafkaConsumer(
            **self._options, isolation_level="read_committed", auto_offset_reset="earliest"
        )
        return self._consumer

    def _ask(self, next_offsets: Mapping[int, int]) -> set[int]:
        consumer = self._connected()
        places = [TopicPartition(self._topic, partition) for partition in next_offsets]
        ends = consumer.end_offsets(places, timeout_ms=_ASK_MS)
        # A partition that carries only rejects never stands still, so a moment ago's end will do.
        earlier = self._ends if time.monotonic() - self._asked_s < _FRESH_S else {}
        self._ends = {place.partition: end for place, end in ends.items()}
        self._asked_s = time.monotonic()
        return {
            partition
            for partition, offset in next_offsets.items()
            if offset >= (end := self._ends[partition])
            or offset >= earlier.get(partition, end)
            or self._holds_no_message(consumer, TopicPartition(self._topic, partition), offset, end)
        }

    @staticmethod
    def _holds_no_message(
        consumer: KafkaConsumer, place: TopicPartition, offset: int, end: int
    ) -> bool:
        """Transaction markers, aborted and expired messages take up offsets too."""
        consumer.assign([place])
        consumer.seek(place, offset)
        found = consumer.poll(timeout_ms=100, max_records=1)
        return not found and (consumer.position(place, timeout_ms=_ASK_MS) or 0) >= end
