"""The first messages that a job would read, so that it can refuse to misread them."""

import time
from contextlib import closing, suppress

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from flink_job.kafka.topics import InputTopic

_MOST_BYTES = 16 << 20
_PATIENCE_S = 15


def first_messages(topic: InputTopic, most: int) -> list[bytes]:
    """A share from each partition. If they cannot be had, the job itself will say why."""
    starts = {TopicPartition(topic.name, number): at for number, at in enumerate(topic.starts)}
    found: list[bytes] = []
    options = {**topic.client_options, "isolation_level": "read_committed", "fetch_max_wait_ms": 50}
    with suppress(KafkaError), closing(KafkaConsumer(**options)) as consumer:
        consumer.assign(list(starts))
        ends = consumer.end_offsets(list(starts))
        for place, at in starts.items():
            consumer.seek(place, at)
            ends[place] = min(ends[place], at + most // len(starts))
        size, deadline = 0, time.monotonic() + _PATIENCE_S
        while size < _MOST_BYTES and time.monotonic() < deadline:
            done = [place for place, end in ends.items() if consumer.position(place) >= end]
            if len(done) == len(ends):
                break
            consumer.pause(*done)
            for place, records in consumer.poll(100).items():
                texts = [each.value or b"" for each in records if each.offset < ends[place]]
                found, size = found + texts, size + sum(map(len, texts))
    return found
