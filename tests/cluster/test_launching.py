"""The two other ways to start the job: in the command's own process, and by Flink's launcher."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from flink_job.kafka.address import parse_address
from flink_job.kafka.jars import jars
from flink_job.kafka.topics import output_topics
from flink_job.runtime.sandbox import FlinkCluster
from tests.cluster.rig import EPILOGUE, FLAGS, assert_same, records, wait_for
from tests.scenes import settings

pytestmark = pytest.mark.cluster

APPLICATION = "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint"
JOB = yaml.safe_load((Path(__file__).parents[2] / "deploy/kubernetes.yaml").read_text())["spec"][
    "job"
]


def count(lines):
    return sum(map(len, lines.values()))


def test_from_ctrl_c_here_to_application_mode(stream, rows, expected_live, tmp_path):
    sending, flags = records(rows + EPILOGUE), [*stream.addresses, *FLAGS, "--model", "harbour"]
    stream.send(sending[:700])
    output_topics(parse_address(stream.addresses[-1]), settings())  # to be watched from the start
    command = [sys.executable, "-m", "flink_job", "run", *flags, "--state", tmp_path / "state"]
    here = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        wait_for(lambda: here.poll() is not None or stream.committed()["clusters"])
        here.send_signal(signal.SIGINT)
        shown, _ = here.communicate()
    finally:
        if here.poll() is None:
            here.kill()
    [savepoint] = (tmp_path / "state" / "savepoints").iterdir()
    assert (here.returncode, str(savepoint) in shown) == (0, True)

    # As the Kubernetes operator starts the image, which has the connector in Flink's lib folder.
    flink = FlinkCluster(tmp_path / "flink")
    for server in flink.servers:
        server.command[server.command.index("-cp") + 1] += f"{os.pathsep}{jars('connector')[0]}"
    launch = flink.job_manager.command
    launch[launch.index("--configDir") - 1] = APPLICATION
    launch += ["--job-classname", JOB["entryClass"], "--fromSavepoint", str(savepoint)]
    launch += [JOB["args"][0], sys.executable, *JOB["args"][2:5], *flags]
    wanted = count(expected_live)
    with flink:
        stream.send(sending[700:])
        wait_for(lambda: flink.job_manager.check() or count(stream.committed()) >= wanted)
    assert_same(stream.committed(), expected_live)
