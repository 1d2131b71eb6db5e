"""The commands around the job, and what they say when something is wrong."""

import ipaddress
import json
from collections import Counter
from contextlib import closing

import pytest
from kafka import KafkaConsumer, KafkaProducer

from flink_job.cli import main
from flink_job.kafka.address import Address
from flink_job.kafka.idleness import Idleness
from flink_job.kafka.topics import administering, create_topics, input_topic, output_topics
from flink_job.runtime.servers import free_port
from tests.cluster.rig import PATIENCE_S, wait_for
from tests.scenes import csv_text, settings

pytestmark = pytest.mark.cluster


def test_the_sandbox_listens_on_loopback_only(cluster):
    found = [c for each in cluster.process.children() for c in each.net_connections()]
    listening = [ipaddress.ip_address(c.laddr.ip) for c in found if not c.raddr]
    assert len(listening) >= 8
    assert all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in listening)


def test_what_is_missing_is_named(stream, capsys):
    source, *out = stream.addresses
    nowhere = f"127.0.0.1:{free_port()}"
    for arguments, message in (
        ([f"{source}.typo", *out], "there is no such topic"),
        ([source, *out, "--cluster", nowhere], f"no Flink cluster answers at http://{nowhere}"),
        ([source, *out, "--cluster", stream.cluster.address, "--upgrade"], "no job at"),
        ([source, *out, "--cluster", stream.cluster.address, "--parallelism=3"], "has 2 slots"),
    ):
        assert main(["run", *arguments]) == 2
        assert message in capsys.readouterr().err


def test_replay_keeps_each_object_on_one_partition_in_time_order(cluster, rows, tmp_path):
    (tmp_path / "in.csv").write_text(csv_text(rows[::-1]))
    to = f"kafka://{cluster.broker}/replayed"
    assert main(["replay", str(tmp_path / "in.csv"), "--to", to]) == 0
    options = {"auto_offset_reset": "earliest", "consumer_timeout_ms": PATIENCE_S * 1000}
    with KafkaConsumer("replayed", bootstrap_servers=cluster.broker, **options) as consumer:
        found = [next(consumer) for _ in rows]
    assert Counter(x.key.decode() for x in found) == Counter(row[0] for row in rows)
    assert len({(x.key, x.partition) for x in found}) == len({x.key for x in found})
    for partition in range(4):
        times = [json.loads(x.value)["time"] for x in found if x.partition == partition]
        assert times == sorted(times) != []


def test_where_reading_starts(stream):
    with closing(KafkaProducer(bootstrap_servers=stream.broker)) as producer:
        for time_ms in (10**12, 11 * 10**11, 12 * 10**11):
            producer.send(stream.name, b"{}", partition=0, timestamp_ms=time_ms).get(PATIENCE_S)
    address = Address(stream.broker, stream.name)
    for start, offset in (("earliest", 0), ("2003-01-01", 1), ("2020-01-01", 3), ("latest", 3)):
        assert input_topic(address, settings(start=start)).starts == [offset, 0, 0, 0]


def test_new_topics_suit_a_managed_broker(cluster):
    address = Address(cluster.broker, "managed")
    with administering(address, settings()) as admin:
        create_topics(admin, ["managed.alerts"], {"max.message.bytes": "refused"})
    limits = {name: each.limit_bytes for name, each in output_topics(address, settings()).items()}
    assert 10**6 < limits["alerts"] < 2 * 10**6  # the broker's default
    assert 8 * 10**6 < limits["tracks"] == max(limits.values()) < 8 << 20


def test_only_a_partition_that_is_read_to_its_end_is_idle(stream):
    stream.send([(0, b"unread"), (1, b"read")])
    producer = KafkaProducer(bootstrap_servers=stream.broker, transactional_id="aborting")
    with closing(producer):
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(stream.name, b"aborted", partition=2).get(PATIENCE_S)
        producer.abort_transaction()
    with closing(Idleness(stream.name, {"bootstrap_servers": stream.broker}, 1000)) as idleness:
        wait_for(lambda: idleness.drained({0: 0, 1: 1, 2: 0, 3: 0}) == {1, 2, 3})
    away = {"bootstrap_servers": f"127.0.0.1:{free_port()}", "bootstrap_timeout_ms": 100}
    assert Idleness(stream.name, away, 1000).drained({3: 0}) == set()
