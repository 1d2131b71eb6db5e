"""Look at the topics, and make them, before a job starts. Flink would retry without a word."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError

from flink_job.errors import UserError
from flink_job.kafka.address import Address, client_options
from flink_job.output.lines import OUTPUTS
from flink_job.settings import Settings
from flink_job.units import parse_time

MAX_RECORD_BYTES = 32 << 20
_FRAMING_BYTES = 1024  # more than Kafka adds around a record


@dataclass(frozen=True)
class InputTopic:
    name: str
    starts: list[int]  # the first offset to read, by partition
    client_options: dict[str, Any] = field(repr=False)


class OutputTopic(NamedTuple):
    name: str
    limit_bytes: int  # of a line


@contextmanager
def administering(address: Address, settings: Settings) -> Iterator[KafkaAdminClient]:
    try:
        admin = KafkaAdminClient(**client_options(address, settings))
    except (KafkaError, OSError) as error:
        raise UserError(
            f"cannot connect to Kafka at {address.servers} ({type(error).__name__}); "
            "check the address, that the broker runs, and the TLS and SASL of --kafka-config"
        ) from None
    try:
        yield admin
    except KafkaError as error:
        raise UserError(f"{address}: Kafka answered {type(error).__name__}") from None
    finally:
        admin.close()


def input_topic(address: Address, settings: Settings) -> InputTopic:
    with administering(address, settings) as admin:
        if address.name not in admin.list_topics():
            raise UserError(
                f"{address}: there is no such topic; create it, or fill it with comove replay"
            )
        specs = {"earliest": OffsetSpec.EARLIEST, "latest": OffsetSpec.LATEST}
        ends = _offsets(admin, [address.name], OffsetSpec.LATEST)
        start = specs[settings.start] if settings.start in specs else parse_time(settings.start)
        found = _offsets(admin, [address.name], start)
    starts = [found[place] if found.get(place, -1) >= 0 else ends[place] for place in sorted(ends)]
    return InputTopic(address.name, starts, client_options(address, settings))


def create_topics(admin: KafkaAdminClient, names: Iterable[str], **options: Any) -> None:
    """Those that are missing."""
    for name in sorted(set(names) - set(admin.list_topics())):
        with suppress(TopicAlreadyExistsError):
            admin.create_topics({name: options}, wait_for_metadata=True)


def output_topics(address: Address, settings: Settings) -> dict[str, OutputTopic]:
    """By output. A new topic has one partition, which keeps its lines in order."""
    names = {output: address.topic(output) for output in OUTPUTS}
    with administering(address, settings) as admin:
        configs = {"max.message.bytes": str(MAX_RECORD_BYTES)}
        create_topics(admin, names.values(), num_partitions=1, configs=configs)
        asked = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names.values()]
        described = admin.describe_configs(asked, config_filter="all")["topic"]
    limits = {name: int(each["max.message.bytes"]["value"]) for name, each in described.items()}
    return {
        output: OutputTopic(name, min(limits[name], MAX_RECORD_BYTES) - _FRAMING_BYTES)
        for output, name in names.items()
    }


def claim_outputs(address: Address, settings: Settings, overwrite: bool) -> None:
    """A job without state must not add to the results of an earlier one."""
    names = [address.topic(output) for output in OUTPUTS]
    with administering(address, settings) as admin:
        firsts = _offsets(admin, names, OffsetSpec.EARLIEST)
        ends = _offsets(admin, names, OffsetSpec.LATEST)
        filled = {place: end for place, end in ends.items() if end > firsts[place]}
        if filled and not overwrite:
            raise UserError(
                f"topic {min(filled).topic} already holds results; go on from them with --upgrade "
                "or --from-savepoint, delete them with --overwrite, or change --out"
            )
        if filled:
            admin.delete_records(filled)


def _offsets(admin: KafkaAdminClient, topics: list[str], at: int) -> dict[TopicPartition, int]:
    places = [
        TopicPartition(topic["name"], partition["partition_index"])
        for topic in admin.describe_topics(topics)
        for partition in topic["partitions"]
    ]
    found = admin.list_partition_offsets(dict.fromkeys(places, at))
    return {place: each.offset for place, each in found.items()}
