"""Follow a job's output topics into a window, through outages of the broker."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, NoReturn

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import AuthorizationError, KafkaError

from flink_job.kafka.address import STATUS, Address
from flink_job.report.moments import SHOWN_OUTPUTS
from flink_job.report.window import MAX_TIMES, Window

_Offsets = dict[TopicPartition, int]

_CHECK_S = 2
_TIMEOUT_MS = 5000
# How far before a partition's end to begin. A step writes two track lines and a commit marker.
_BACKLOG = dict.fromkeys((*SHOWN_OUTPUTS, "events"), 30_000) | {"tracks": 4 * MAX_TIMES, STATUS: 1}


class Feed:
    def __init__(
        self, address: Address, options: dict[str, Any], window: Window, say: Callable[[str], None]
    ) -> None:
        self._address, self._options, self._window, self._say = address, options, window, say
        self._outputs = {address.topic(output): output for output in _BACKLOG}
        self._offsets: _Offsets = {}
        self._read_before: _Offsets = {}  # the offsets at the last check
        self._firsts: _Offsets = {}
        self._joined_late: set[TopicPartition] = set()

    def follow(self) -> NoReturn:
        while True:
            try:
                consumer = KafkaConsumer(
                    **self._options,
                    isolation_level="read_committed",
                    enable_auto_commit=False,
                    allow_auto_create_topics=False,
                    auto_offset_reset="earliest",
                )
                with closing(consumer):
                    while self._assign(consumer):
                        self._report("")
                        self._read(consumer)
                self._report(f"No topic {self._address.topic('forecasts')} yet; waiting for it")
            except AuthorizationError:
                self._report(f"This Kafka user may not read the topics {self._address.topic('*')}")
            except (KafkaError, OSError):
                self._report(
                    f"Cannot read from Kafka at {self._address.servers}: it does not answer, "
                    "or refuses the TLS and SASL of --kafka-config; trying again"
                )
            time.sleep(_CHECK_S)

    def _report(self, trouble: str) -> None:
        if trouble != self._window.trouble:
            self._window.trouble = trouble
            self._say(trouble or f"Reading {self._address}")

    def _assign(self, consumer: KafkaConsumer) -> bool:
        """Take up partitions that are new. Returns whether there are any at all."""
        partitions = [
            TopicPartition(topic, number)
            for topic in consumer.topics() & self._outputs.keys()
            for number in consumer.partitions_for_topic(topic)
        ]
        if not partitions:
            return False
        # These also raise in an outage, about which poll is silent.
        firsts = consumer.beginning_offsets(partitions, _TIMEOUT_MS)
        ends = consumer.end_offsets(partitions, _TIMEOUT_MS)
        if self._replaced(firsts, ends):
            self._window.clear()
            self._offsets.clear()
            self._joined_late.clear()
        new = [partition for partition in partitions if partition not in self._offsets]
        for partition in new:
            start = ends[partition] - _BACKLOG[self._outputs[partition.topic]]
            self._offsets[partition] = max(start, firsts[partition])
            if start > firsts[partition]:
                self._joined_late.add(partition)
        if new or set(partitions) != consumer.assignment():
            consumer.assign(partitions)
            for partition in partitions:
                consumer.seek(partition, self._offsets[partition])
        self._firsts, self._read_before = firsts, dict(self._offsets)
        return True

    def _replaced(self, firsts: _Offsets, ends: _Offsets) -> bool:
        """Whether the topics were emptied or made anew. The next job may be at an earlier time."""
        known = self._firsts.keys() & firsts.keys()
        known = {each for each in known if self._outputs[each.topic] != STATUS}
        trimmed = any(firsts[each] > self._firsts[each] for each in known)
        emptied = trimmed and all(firsts[each] >= self._read_before[each] for each in known)
        return emptied or any(ends[each] < self._read_before[each] for each in known)

    def _read(self, consumer: KafkaConsumer) -> None:
        until = time.monotonic() + _CHECK_S
        while time.monotonic() < until:
            for partition, records in consumer.poll(500, 5000).items():
                output, follows_gap = self._outputs[partition.topic], partition in self._joined_late
                for number, record in enumerate(records):
                    line, written_s = record.value or b"", record.timestamp / 1000
                    if output == STATUS:
                        self._window.set_status(line, written_s)
                    else:
                        self._window.add(output, line, written_s, follows_gap and not number)
                self._joined_late.discard(partition)
                self._offsets[partition] = records[-1].offset + 1
