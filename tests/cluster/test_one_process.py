"""The job in the command's own process, as systemd or Docker runs it."""

import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest
from kafka import KafkaAdminClient

from flink_job.cli import main
from flink_job.units import format_time
from tests.cluster.rig import EPILOGUE, FLAGS, LATER, QUICK, assert_same, records, wait_for

pytestmark = pytest.mark.cluster


@contextmanager
def running(arguments):
    """Until the job has been submitted; then it is killed, if it is still there."""
    command = [sys.executable, "-m", "flink_job", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(command, env=QUICK, text=True, **pipes) as process:
        try:
            assert any(line.startswith("Running") for line in process.stdout), process.stderr.read()
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def stopped(process, number):
    process.send_signal(number)
    shown, errors = process.communicate()
    assert (process.returncode, errors) in ((0, ""), (130, "comove: interrupted\n"))
    return shown


def test_the_same_command_always_goes_on(stream, rows, expected_live, tmp_path, capsys):
    sending, state = records(rows + EPILOGUE), tmp_path / "state"
    command = ["run", *stream.addresses, *FLAGS, "--model", "harbour", "--state", str(state)]
    with running(command):
        first = wait_for(stream.status)
        assert (first["feed"], first["last_step"], first["reports"]["read"]) == ("silent", None, 0)
        stream.send(sending[:400])
        stream.wait_for_results()
        for flags in (["--overwrite"], ["--cluster", stream.cluster.address]):
            assert main([*command, "--state", str(tmp_path / "other"), *flags]) == 2
            assert "another job, on " in capsys.readouterr().err
        stream.send(sending[400:500])
    crashed = (state / "flink.log").read_text()
    with running(command) as process:
        stream.send(sending[500:1000])
        assert "Stopping" in stopped(process, signal.SIGTERM)  # while it starts, with a backlog
    with running([*command, "--idle-timeout=11s"]) as process:
        stream.send(sending[1000:])
        wait_for(lambda: stream.status()["feed"] == "live")
        wait_for(lambda: stream.has_all(expected_live))
        wait_for(lambda: stream.status()["reports"]["used"] == 1500)
        wait_for(lambda: stream.status()["feed"] == "silent")
        stopped(process, signal.SIGINT)
    assert_same(stream.committed(), expected_live)
    assert (state / "flink.log").read_text().startswith(crashed)
    status = stream.status()
    assert status["last_step"] == format_time((LATER - 121) // 60 * 60_000)
    assert status["rejected_by_reason"] == {"repeat": 28}
    with KafkaAdminClient(bootstrap_servers=stream.broker) as admin:
        [offsets] = admin.list_group_offsets(f"comove-{stream.name}.out").values()
    read = {place.partition: each.offset for place, each in offsets.items() if each.offset}
    assert read == Counter(partition for partition, _ in sending)


def test_a_dead_task_manager_ends_the_command(stream, jvm, rows, tmp_path, capsys):
    def fail_a_task():
        stream.send(records(rows[:400]))
        wait_for(stream.written)
        stream.fence()
        stream.send(records(rows[400:]))

    stream.make_outputs()
    fatal = ("--flink-option", "task.cancellation.timeout=1ms")  # no task stops that quickly
    fatal += ("--checkpoint-interval=5min", "--flink-option=execution.checkpointing.min-pause=5min")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(fail_a_task)
        assert main(["run", *stream.addresses, *FLAGS, "--state", str(tmp_path), *fatal]) == 2
    assert "its TaskManager has died: " in capsys.readouterr().err
