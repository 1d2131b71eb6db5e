"""From whatever state a job is restored, its topics end up with each result once."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka import KafkaAdminClient, TopicPartition

from tests.cluster.rig import BUSY, EPILOGUE, Stream, assert_same, message, records, wait_for

pytestmark = pytest.mark.cluster

MODEL = ("--model", "harbour")


def run_without_commits(stream, *flags):
    """After the one checkpoint that the command waits for, none comes."""
    rest = stream.cluster.rest

    def checkpoint():
        job = wait_for(lambda: stream.job)
        wait_for(
            lambda: {x["status"] for x in rest.call(f"/jobs/{job}")["vertices"]} == {"RUNNING"}
        )
        rest.call(f"/jobs/{job}/checkpoints", {})

    pause = "execution.checkpointing.min-pause=5min"
    with ThreadPoolExecutor(1) as pool:
        pool.submit(checkpoint)
        assert stream.run(*flags, "--checkpoint-interval=5min", "--flink-option", pause) == 0


def crash_before_commit(stream, sending):
    """A savepoint is complete without a commit, as a checkpoint is for a moment."""
    rest, job, written = stream.cluster.rest, stream.job, stream.written()
    stream.send(sending)
    wait_for(lambda: stream.written() > written + 4)
    request = rest.call(f"/jobs/{job}/savepoints", {})["request-id"]
    saved = wait_for(lambda: rest.call(f"/jobs/{job}/savepoints/{request}").get("operation"))
    stream.close()
    return saved["location"]


def test_an_aborted_transaction_and_then_an_old_savepoint(stream, broker, rows, expected_live):
    sending = records(rows + EPILOGUE)
    garbage = [b"garbage %d" % k for k in range(15)]
    for k, text in enumerate(garbage):
        sending.insert(50 + 100 * k, (k % BUSY, text))
    run_without_commits(stream, *MODEL)
    old = crash_before_commit(stream, sending[:400])
    stream.fence()
    assert not any(stream.committed().values())

    assert stream.run(*MODEL, "--from-savepoint", old, "--parallelism", 2) == 0
    stream.send(sending[400:800])
    wait_for(lambda: len(stream.committed()["rejects"]) > 15)
    later = stream.cluster.rest.stop(stream.job)
    wait_for(lambda: stream.job is None)
    # This one leaves a transaction open, perhaps under an id that the old savepoint knows too.
    run_without_commits(stream, *MODEL, "--from-savepoint", later)
    crash_before_commit(stream, sending[800:1100])

    stream.send(sending[1100:])  # so that one batch holds rejects that are written, and others
    assert stream.run(*MODEL, "--from-savepoint", old, "--parallelism", 2) == 0
    written = stream.finish(expected_live)
    added = list((Counter(written["rejects"]) - Counter(expected_live["rejects"])).elements())
    assert sorted(json.loads(line)["report"].encode() for line in added) == sorted(garbage)
    assert_same(written, expected_live | {"rejects": expected_live["rejects"] + added})
    counts = {"read": 1543, "used": 1500, "rejected": 43}
    wait_for(lambda: stream.status()["reports"] == counts)

    # Like any broker after a week, this one does not know the savepoint's transaction.
    where = SimpleNamespace(broker=broker, address=stream.cluster.address, rest=stream.cluster.rest)
    with closing(Stream(where, stream.name)) as moved:
        moved.send(sending)
        assert moved.run(*MODEL, "--from-savepoint", old) == 0
        forecasts = moved.finish(expected_live)["forecasts"]
    assert forecasts == expected_live["forecasts"][-len(forecasts) :]


def test_expired_input_is_reported_and_a_wrong_clock_harms_no_other(stream, rows, file_run):
    _, now, lon, lat = rows[900]
    ahead = [("hasty", now + 280, lon, lat)] * 2
    sending = [(0, message(row)) for row in (*rows[:900], *ahead, *rows[900:], *EPILOGUE)]
    state = ("--state", stream.cluster.folder / "expired")
    stream.send(sending[:400])
    assert stream.run(*MODEL, *state) == 0
    wait_for(lambda: stream.committed()["tracks"])
    stream.close()
    stream.send(sending[400:])
    with KafkaAdminClient(bootstrap_servers=stream.broker) as admin:
        admin.delete_records({TopicPartition(stream.name, 0): 450})
    assert stream.run(*MODEL, *state) == 0
    expected = file_run([*rows[:400], *rows[450:], *ahead, *EPILOGUE], model="harbour")
    written = stream.finish(expected)
    note = b'{"reason":"expired","time":null,"partition":0,"offset":400,"messages":50,"report":""}'
    assert_same(written, expected | {"rejects": [*expected["rejects"], note]})
    wait_for(lambda: stream.status().get("expired_messages") == 50)
