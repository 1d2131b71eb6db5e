"""The job's source and sink for Kafka, through Flink's own connector.

topic -> batches -> decode -> clock -> packets ... chunks -> publish -> lines -> topics
         by partition         global                         global
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pyflink.common import Types
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment, Table

from flink_job.kafka.address import Address
from flink_job.kafka.client import client_properties
from flink_job.kafka.jars import jars
from flink_job.kafka.topics import MAX_RECORD_BYTES, InputTopic
from flink_job.operators import jvm, records
from flink_job.operators.clock import Clock, Timeless
from flink_job.operators.decode import Decode
from flink_job.operators.publish import Destination, Publish, WithKey
from flink_job.reading.messages import packet_sql
from flink_job.settings import Settings
from flink_job.state.restoring import fixed_settings, label, series_label

SPLIT_LINES = "CROSS JOIN UNNEST(SPLIT(DECODE(`lines`, 'UTF-8'), CHR(10))) AS split (line)"
SINK = "kafka-sink"  # its uid

_DECODERS = 4  # a partition keeps to one, so that its messages stay in order
_FACTORY = "org.apache.flink.streaming.connectors.kafka.table.KafkaDynamicTableFactory"
_CLASS = re.compile(r"(?:^|(?<=,)) *(?=org\.apache\.kafka\.)")
_SHADED = "org.apache.flink.kafka.shaded."


class Batching(NamedTuple):
    """When a batch of messages is complete. Each is slow to plan, whatever its size."""

    wait_ms: int = 300
    most: int | None = None

    @staticmethod
    def of(objects: int, settings: Settings) -> "Batching":
        """A checkpoint waits for the steps of the batches ahead, so few objects get small ones."""
        scale = min(max(objects // 500, 1), 10)
        wait_ms = min(300 * scale, max(settings.step_ms // 20, 300))
        return Batching(wait_ms, None if settings.bounded else 5000 * scale)


_UNCOUNTED = Batching()


class Connector:
    def __init__(
        self, environment: StreamExecutionEnvironment, settings: Settings, out: Address
    ) -> None:
        if not jvm.has_class(_FACTORY):  # the image has it in Flink's lib folder
            environment.add_jars(*(jar.as_uri() for jar in jars("connector")))
        self._environment, self._settings, self._out = environment, settings, out
        self._tables = StreamTableEnvironment.create(environment)
        self._tables.get_config().set("table.local-time-zone", "UTC")

    def source(
        self, address: Address, topic: InputTopic, cuts: Mapping[int, int], objects: int
    ) -> tuple[DataStream, DataStream]:
        """As `clocked_packets`, for a topic that is known to have at least so many objects."""
        settings = self._settings
        starts = (f"partition:{number},offset:{at}" for number, at in enumerate(topic.starts))
        self._create(
            "messages (message BYTES, `partition` INT METADATA VIRTUAL,"
            " `offset` BIGINT METADATA VIRTUAL, `timestamp` TIMESTAMP_LTZ(3) METADATA VIRTUAL)",
            address,
            {
                "topic": topic.name,
                "scan.startup.mode": "specific-offsets",
                "scan.startup.specific-offsets": ";".join(starts),
                "scan.bounded.mode": "latest-offset" if settings.bounded else "unbounded",
                "scan.topic-partition-discovery.interval": "0s" if settings.bounded else "10s",
                "properties.group.id": self._out.client_name,  # for lag monitors only
                "properties.auto.offset.reset": "earliest",  # the clock reports what that skips
                "properties.isolation.level": "read_committed",
            },
        )
        messages = self._tables.from_path("messages")
        batching = Batching.of(objects, settings)
        packets, unused = clocked_packets(self._tables, messages, topic, settings, cuts, batching)
        pairs = unused.process(Timeless(), Types.TUPLE([records.chunk_type(), Types.LONG()]))
        return packets, jvm.with_ascending_times(pairs.name("timeless").set_parallelism(1))

    def sink(self, chunks: DataStream, to: Destination) -> None:
        """One subtask writes all topics in one transaction, so observed lines stay in order."""
        exactly_once = {
            "sink.delivery-guarantee": "exactly-once",
            "sink.transactional-id-prefix": self._out.client_name,
            "sink.transaction-naming-strategy": "POOLING",
            "properties.transaction.timeout.ms": "900000",  # the most that a broker allows unasked
        }
        self._create(
            "results (line STRING, topic STRING METADATA)",
            self._out,
            {
                "topic": ";".join(topic.name for topic in to.topics.values()),
                "sink.parallelism": "1",
                "sink.delivery-guarantee": "at-least-once",
                "properties.max.request.size": str(MAX_RECORD_BYTES),
                "properties.buffer.memory": str(2 * MAX_RECORD_BYTES),
                "properties.batch.size": str(128 << 10),
                **(exactly_once if self._settings.transactions else {}),
            },
        )
        row_type = Types.ROW_NAMED(["topic", "lines"], [Types.STRING(), records.packet_type()])
        rows = chunks.process(WithKey(), Types.ROW([Types.LONG(), records.chunk_type()]))
        rows = rows.name("key").uid(series_label(to.series)).set_parallelism(1)
        rows = jvm.keyed_in_place(rows).process(Publish(self._settings, to), row_type)
        rows = rows.name("publish").uid("publish").set_parallelism(1)
        self._tables.create_temporary_view("chunks", rows)
        statements = self._tables.create_statement_set()
        statements.add_insert_sql(
            f"INSERT INTO results SELECT line, topic FROM chunks {SPLIT_LINES}"
        )
        statements.attach_as_datastream()
        jvm.name_table_ends(self._environment, "kafka-source", SINK)

    def _create(self, table: str, address: Address, options: Mapping[str, str]) -> None:
        given = {
            # The connector's Kafka client lives under another package name.
            f"properties.{key}": value if key.endswith("password") else _CLASS.sub(_SHADED, value)
            for key, value in client_properties(self._settings).items()
        }
        options = {"connector": "kafka", "format": "raw", **options, **given}
        options["properties.bootstrap.servers"] = address.servers
        pairs = ", ".join(f"{_quoted(key)} = {_quoted(value)}" for key, value in options.items())
        self._tables.execute_sql(f"CREATE TEMPORARY TABLE {table} WITH ({pairs})")


def clocked_packets(
    tables: StreamTableEnvironment,
    messages: Table,
    topic: InputTopic,
    settings: Settings,
    cuts: Mapping[int, int] = {},
    batching: Batching = _UNCOUNTED,
) -> tuple[DataStream, DataStream]:
    """Packets for the job, and chunks about the messages that did not become packets.

    A batch also ends where `cuts` has an offset for its partition.
    """
    prefixes = (_quoted(records.key_prefix(key).decode()) for key in jvm.spread_keys(_DECODERS))
    cases = " ".join(f"WHEN {k} THEN {prefix}" for k, prefix in enumerate(prefixes))
    prefix = f"CASE MOD(`partition`, {_DECODERS}) {cases} END"
    table = tables.sql_query(f"SELECT {packet_sql(prefix)} FROM {messages}")
    batches = jvm.timed_batches(jvm.table_bytes(tables, table), *batching, "message-batches")
    is_table = not topic.client_options
    decoded = batches.process(
        Decode(settings, cuts, checks_opening=is_table), records.step_row_type()
    )
    pair_type = Types.TUPLE([records.packet_type(), Types.LONG()])
    pairs = jvm.keyed(decoded.name("decode").uid("decode"))
    pairs = pairs.process(Clock(settings, topic, jvm.spread_keys(settings.shards)), pair_type)
    pairs = pairs.name("clock").uid("clock").set_parallelism(1)
    packets = jvm.with_ascending_times(pairs).uid(label(fixed_settings(settings, topic.name)))
    return packets, jvm.side_output(pairs, records.chunks_tag())


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
