"""Fill a topic with the messages of `comove replay`, several times faster than it does."""

import tempfile
from pathlib import Path

from confluent_kafka import Producer

from flink_job.kafka.address import Address
from flink_job.kafka.replay import messages
from flink_job.kafka.topics import administering, create_topics
from flink_job.reading import read_input
from flink_job.settings import Settings


def fill(broker, name, path, partitions=4):
    """Returns the topic's address, and the number of its messages."""
    address, sent = Address(broker, name), 0
    with administering(address, Settings()) as admin:
        create_topics(admin, [name], num_partitions=partitions)
    options = {"linger.ms": 50, "queue.buffering.max.messages": 0, "enable.idempotence": True}
    producer = Producer(
        {"bootstrap.servers": broker, "delivery.report.only.error": True, **options}
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        read_input([str(path)], Settings(), Path(scratch)) as source,
    ):
        for batch in source.batches():
            for key, _, message in messages(batch):
                producer.produce(name, message, key)
            producer.flush()
            sent += len(batch.id)
    return address, sent
