"""What a job makes of its topics before it writes to them."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka import KafkaProducer

from flink_job.kafka import progress
from flink_job.kafka.address import parse_address
from flink_job.output.journal import Mark
from flink_job.runtime.resuming import latest_state
from flink_job.units import parse_time
from tests.cluster import savepoint
from tests.cluster.rig import PATIENCE_S, Stream

pytestmark = pytest.mark.cluster


def outputs(broker, name):
    stream = Stream(SimpleNamespace(broker=broker), name)
    stream.make_outputs()
    return parse_address(stream.addresses[-1]), {"bootstrap_servers": broker}


def test_a_transaction_that_nobody_ends_is_aborted_and_counts_for_nothing(broker, monkeypatch):
    monkeypatch.setattr(progress, "_GRACE_S", 0)
    out, options = outputs(broker, "abandoned")
    progress.begin(out, options, "series")
    with closing(KafkaProducer(**options, transactional_id=f"{out.client_name}-0-1")) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        mark = Mark("series", ("clusters", 1, 0), {"clusters/0": [1, 0]})
        for topic, text in [("clusters", b"{}"), *[("progress", mark.text())] * 20]:
            producer.send(out.topic(topic), text).get(PATIENCE_S)
        with closing(progress.Marks(out, options, 1)) as marks:
            assert marks.earlier() == []
    assert progress.holdings(out, options) == (Mark("series", None, {}), None, None)


def test_results_of_format_1_are_dated_and_their_savepoint_is_found(broker, jvm, tmp_path):
    out, options = outputs(broker, savepoint.NAME)
    with closing(KafkaProducer(**options)) as producer:
        for topic, text in {
            "clusters": b'{"start":"2020-01-01T00:00:00Z","end":"2020-01-01T00:05:00Z"}',
            "forecasts": b'{"issued":"2020-01-01T00:09:00Z","end":"2020-01-01T00:20:00Z"}',
            "rejects": b'{"time":"2099-01-01T00:00:00Z"}',
        }.items():
            producer.send(out.topic(topic), text).get(PATIENCE_S)
    held = progress.holdings(out, options)
    assert held == (None, out.topic("clusters"), parse_time("2020-01-01T00:09:00Z"))
    saved = shutil.copytree(savepoint.FOLDER / "format-1", tmp_path / "savepoint-1")
    assert latest_state([f"file://{tmp_path}"], out, held) == f"file:{saved}"
    assert latest_state([f"file://{tmp_path}"], out._replace(name="save"), held) is None
