"""Look at the topics, and make them, before a job starts. Flink would retry without a word."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import (
    AuthorizationError,
    InvalidConfigurationError,
    InvalidRequestError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
)

from flink_job.errors import UserError
from flink_job.kafka import rights
from flink_job.kafka.address import PROGRESS, STATUS, Address
from flink_job.kafka.client import client_options, patiently
from flink_job.output.lines import OUTPUTS
from flink_job.settings import Settings
from flink_job.units import parse_time

MAX_RECORD_BYTES = 32 << 20
_FRAMING_BYTES = 1024  # more than Kafka adds around a record
_RESULT_CONFIGS = {"max.message.bytes": str(8 << 20)}  # managed brokers commonly allow no more
# The last mark must outlast any pause of the job.
_PROGRESS_CONFIGS = {
    "retention.ms": "-1",
    "retention.bytes": str(64 << 20),
    "segment.bytes": str(64 << 20),
}


class Unreachable(UserError):
    """No broker has let this client in, or has had an answer for it."""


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
    with kafka_errors(address), _connect(address, settings) as admin:
        yield admin


@contextmanager
def kafka_errors(address: Address) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        kind = Unreachable if error.retriable else UserError
        raise kind(f"{address}: Kafka answered {type(error).__name__}") from None


def _connect(address: Address, settings: Settings) -> KafkaAdminClient:
    """The client raises a time-out whatever went wrong, and only logs the cause."""
    attempts, logger = BufferingHandler(1000), logging.getLogger("kafka.net.manager")
    logger.addHandler(attempts)
    try:
        return KafkaAdminClient(**client_options(address, settings))
    except (KafkaError, OSError) as error:
        causes = [
            x for each in attempts.buffer for x in each.args or () if isinstance(x, Exception)
        ]
        telling = [x for x in causes if re.search("Sasl|SSL", repr(x))] or causes or [error]
        raise Unreachable(
            f"cannot connect to Kafka at {address.servers} ({telling[-1]}); "
            "check the address, that the broker runs, and the TLS and SASL of --kafka-config"
        ) from None
    finally:
        logger.removeHandler(attempts)


def input_topic(address: Address, settings: Settings) -> InputTopic:
    with administering(address, settings) as admin:
        rights.check_topic(admin.describe_topics([address.name])[0], rights.INPUT)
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


def create_topics(
    admin: KafkaAdminClient, names: Iterable[str], configs: Mapping[str, str] = {}, **options: Any
) -> None:
    """Those that are missing: with `configs`, unless the broker's policy forbids them."""
    for name in sorted(set(names) - set(admin.list_topics())):
        try:
            try:
                admin.create_topics({name: options | {"configs": configs}}, wait_for_metadata=True)
            except (InvalidConfigurationError, InvalidRequestError, PolicyViolationError):
                admin.create_topics({name: options}, wait_for_metadata=True)
        except TopicAlreadyExistsError:
            pass
        except AuthorizationError:
            raise rights.denied("Create", f"topic {name}, or Describe if it exists") from None


def output_topics(address: Address, settings: Settings) -> dict[str, OutputTopic]:
    """By output. A new topic has one partition, which keeps its lines in order."""
    names = {output: address.topic(output) for output in (*OUTPUTS, STATUS, PROGRESS)}
    with administering(address, settings) as admin:
        create_topics(admin, [names[PROGRESS]], _PROGRESS_CONFIGS, num_partitions=1)
        create_topics(admin, names.values(), _RESULT_CONFIGS, num_partitions=1)
        for topic in admin.describe_topics(list(names.values())):
            rights.check_topic(topic, rights.OUTPUT)
            if topic["name"] == names[PROGRESS] and len(topic["partitions"]) > 1:
                raise UserError(f"topic {topic['name']} must have one partition; make it anew")
        asked = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names.values()]
        described = admin.describe_configs(asked, config_filter="all")["topic"]
    limits = {name: int(each["max.message.bytes"]["value"]) for name, each in described.items()}
    return {
        output: OutputTopic(name, min(limits[name], MAX_RECORD_BYTES) - _FRAMING_BYTES)
        for output, name in names.items()
    }


def empty_outputs(address: Address, settings: Settings) -> None:
    names = {address.topic(output) for output in (*OUTPUTS, STATUS, PROGRESS)}
    with administering(address, settings) as admin:
        present = sorted(names.intersection(admin.list_topics()))
        firsts = _offsets(admin, present, OffsetSpec.EARLIEST)
        ends = _offsets(admin, present, OffsetSpec.LATEST)
        if filled := {place: end for place, end in ends.items() if end > firsts[place]}:
            for topic in admin.describe_topics(sorted({place.topic for place in filled})):
                rights.check_topic(topic, ["Delete"])
            admin.delete_records(filled)


def transactional_ids(address: Address, settings: Settings) -> set[str]:
    """Those that the brokers remember, or none if one of them does not answer."""
    with administering(address, settings) as admin, suppress(KafkaError):
        listed = admin.list_transactions().values()
        return {each.transactional_id for of_broker in listed for each in of_broker}
    return set()


def _offsets(admin: KafkaAdminClient, topics: list[str], at: int) -> dict[TopicPartition, int]:
    places = [
        TopicPartition(topic["name"], partition["partition_index"])
        for topic in admin.describe_topics(topics)
        for partition in topic["partitions"]
    ]
    found = patiently(lambda: admin.list_partition_offsets(dict.fromkeys(places, at)))
    return {place: each.offset for place, each in found.items()}
