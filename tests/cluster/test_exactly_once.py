"""Whatever happens on the way, the committed results are those of a run on a file."""

import json
import shutil
import time
from collections import Counter

import pytest
from kafka import KafkaConsumer

from flink_job.predictors.bundle import Bundle
from tests.cluster.rig import (
    BUSY,
    EPILOGUE,
    LATER,
    aisstream_message,
    assert_same,
    disordered,
    frozen,
    message,
    records,
    wait_for,
)

pytestmark = pytest.mark.cluster

MODEL = ("--model", "harbour")


def test_disorder_and_an_idle_partition(stream, rows, expected_live):
    stream.send(records(disordered(rows) + EPILOGUE))
    assert stream.run(*MODEL, "--parallelism", 2) == 0
    wait_for(lambda: stream.metrics().get("reports_used") == 1500)
    wait_for(lambda: stream.metrics().get("forecast_ms"))
    metrics = stream.metrics()
    assert metrics["reason.repeat.reports_rejected"] == 28
    assert {"live_objects", "live_clusters"} <= metrics.keys()
    assert min(metrics[name] for name in ("step_ms", "forecast_ms", "event_time_lag_ms")) > 0
    wait_for(lambda: stream.metrics().get("uncommitted_chunks") == 0)
    assert_same(stream.finish(expected_live), expected_live)


def test_a_task_manager_is_killed(stream, cluster, rows, expected_live, tmp_path):
    sending = records(disordered(rows) + EPILOGUE)
    stream.send(sending[:500])
    model = shutil.copytree(Bundle.open("harbour").folder, tmp_path / "model")
    assert stream.run("--model", model, "--parallelism", 2, "--checkpoint-interval", "4s") == 0
    shutil.rmtree(model)  # the job has its own copy
    stream.wait_for_results()
    job, written = stream.job, stream.written()
    stream.send(sending[500:1000])
    wait_for(lambda: stream.written() > written)  # most likely in a transaction that is still open
    cluster.task_managers[0].kill()
    stream.send(sending[1000:])
    assert_same(stream.finish(expected_live), expected_live)
    assert cluster.rest.call(f"/jobs/{job}/checkpoints")["counts"]["restored"] > 0


def test_the_broker_restarts_with_backlogs(stream, cluster, rows, expected_live):
    sending = records(disordered(rows) + EPILOGUE)
    stream.send(sending[:500])
    assert stream.run(*MODEL, "--parallelism", 2) == 0
    stream.wait_for_results()
    [broker], log = cluster.servers("kafka.Kafka"), cluster.folder / "kafka" / "broker.log"
    with frozen(cluster.process):  # or it would bring the broker back at once
        with frozen(*cluster.task_managers):  # so that every partition has unread messages
            stream.send(sending[500:1000])
            broker.kill()
        time.sleep(4)  # longer than the idle timeout
    wait_for(lambda: log.read_bytes().count(b"Kafka Server started") == 2)
    stream.send(sorted(sending[1000:], key=lambda record: record[0]))  # one partition after another
    assert_same(stream.finish(expected_live), expected_live)


def test_aisstream_messages_in_every_codec(stream, rows, expected):
    sending = records(rows, aisstream_message)
    for k, codec in enumerate((None, "gzip", "snappy", "lz4", "zstd")):
        stream.send(sending[k * len(rows) // 5 : (k + 1) * len(rows) // 5], codec)
    with KafkaConsumer(
        stream.name, bootstrap_servers=stream.broker, auto_offset_reset="earliest"
    ) as own:
        assert {next(own).value for _ in sending} == {text for _, text in sending}
    assert stream.run(*MODEL, "--bounded", "--parallelism", 2) == 0
    written = stream.committed()
    assert_same(written, expected, set(written) - {"rejects"})  # those quote the message
    assert len(written["rejects"]) == len(expected["rejects"])


def test_garbage_is_accounted_for(stream, rows, expected):
    name, now, lon, lat = rows[700]
    garbage = {
        b"\xff\xfe not JSON": "unreadable",
        b'{"id":"cut","time":16': "unreadable",
        b"[" * 50_000: "unreadable",
        None: "unreadable",
        b'{"id":"big","note":"' + b"x" * 3_000_000 + b'"}': "too_long",
        message(("", now, lon, lat)): "bad_id",
        message((name, "teatime", lon, lat)): "bad_time",
        message((name, "2099-01-01T00:00:00Z", lon, lat)): "future",
        message((name, LATER, lon, lat)): "future",
        message((name, now - 3600, lon, lat)): "late",
    }
    sending = records(disordered(rows))
    for k, text in enumerate(garbage):
        sending.insert(700 + 20 * k, (k % BUSY, text))
    stream.send(sending)
    assert stream.run(*MODEL, "--bounded") == 0
    written = stream.committed()
    added = list((Counter(written["rejects"]) - Counter(expected["rejects"])).elements())
    assert Counter((x["report"][:60], x["reason"]) for x in map(json.loads, added)) == Counter(
        ((text or b"").decode(errors="replace")[:60], reason) for text, reason in garbage.items()
    )
    assert_same(written, expected | {"rejects": expected["rejects"] + added})
