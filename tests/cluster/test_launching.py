"""The job under Flink's launcher, as on Kubernetes: highly available, and on three brokers."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from kafka import KafkaAdminClient

from flink_job.kafka.jars import jars
from flink_job.runtime.local import QUICK_START, java_command
from flink_job.runtime.sandbox import FlinkCluster
from flink_job.runtime.servers import HOST, Broker, Server, free_port
from tests.cluster.rig import EPILOGUE, Stream, assert_same, records, wait_for

pytestmark = pytest.mark.cluster

APPLICATION = "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint"
ZOOKEEPER = "org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain"
JOB = yaml.safe_load((Path(__file__).parents[2] / "deploy/kubernetes.yaml").read_text())["spec"][
    "job"
]


@pytest.fixture
def brokers(tmp_path):
    nodes = {number: Broker(tmp_path / f"kafka-{number}") for number in (1, 2, 3)}
    for number, node in nodes.items():
        node.properties |= {
            "node.id": number,
            "controller.quorum.voters": ",".join(f"{k}@{x.controller}" for k, x in nodes.items()),
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
            "transaction.state.log.replication.factor": 3,
            "min.insync.replicas": 2,
        }
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        list(pool.map(stack.enter_context, nodes.values()))  # none serves without a quorum
        yield nodes


@contextmanager
def zookeeper(folder):
    """Flink's own copy. It stands in for Kubernetes, which elects the JobManager there."""
    folder.mkdir()
    port = free_port()
    options = f"dataDir={folder}\nclientPort={port}\nclientPortAddress={HOST}\ntickTime=500\n"
    (folder / "zoo.cfg").write_text(options + "admin.enableServer=false\n")
    command = [*java_command(folder, ["-Xmx128m", QUICK_START]), ZOOKEEPER, "zoo.cfg"]
    server = Server(command, folder / "zookeeper.log")
    server.start()
    try:
        yield f"{HOST}:{port}"
    finally:
        server.kill()


def deployment(folder, quorum, stream):
    """As the operator starts the image, which has the connector in Flink's lib folder."""
    options = {
        "high-availability.type": "zookeeper",
        "high-availability.storageDir": f"file://{folder / 'ha'}",
        "high-availability.zookeeper.quorum": quorum,
        "high-availability.zookeeper.path.root": f"/{folder.name}",
        "execution.checkpointing.interval": "1500ms",
        "parallelism.default": "2",
    }
    flink = FlinkCluster(folder, more=options)
    for server in flink.servers:
        at = server.command.index("-cp")
        server.command[at + 1] = os.pathsep.join(
            [server.command[at + 1], *map(str, jars("connector"))]
        )
        server.command.insert(at, QUICK_START)
    launch = flink.job_manager.command
    launch[launch.index("--configDir") - 1] = APPLICATION
    launch += ["--job-classname", JOB["entryClass"], JOB["args"][0], sys.executable]
    launch += [*JOB["args"][2:5], *stream.addresses, "--idle-timeout=3s", "--model=harbour"]
    return flink


def test_failovers_and_a_fresh_deployment(brokers, rows, expected_live, tmp_path):
    where = SimpleNamespace(broker=",".join(node.address for node in brokers.values()))
    stream, sending = Stream(where, "available"), records(rows + EPILOGUE)
    stream.make_outputs()
    stream.send(sending[:500])

    def launched(times):
        flink.job_manager.check()
        return flink.job_manager.log.read_text().count("PythonDriver - Results") == times

    with zookeeper(tmp_path / "zookeeper") as quorum:
        with deployment(tmp_path / "flink", quorum, stream) as flink:
            where.rest = flink.rest
            wait_for(lambda: launched(1))
            stream.wait_for_results()
            job = stream.job
            assert flink.rest.call(f"/jobs/{job}/checkpoints/config")["interval"] == 1500
            assert {x["parallelism"] for x in flink.rest.call(f"/jobs/{job}")["vertices"]} == {1, 2}

            stream.send(sending[500:800])
            flink.job_manager.kill()
            flink.job_manager.start()
            stream.send(sending[800:1000])
            wait_for(lambda: launched(2))
            wait_for(lambda: flink.rest.state(job) == "RUNNING" and flink.rest.checkpoints(job))
            assert flink.rest.call(f"/jobs/{job}/checkpoints")["counts"]["restored"]

            with KafkaAdminClient(bootstrap_servers=stream.broker) as admin:
                [topic] = admin.describe_topics(["available.out.forecasts"])
            stream.send(sending[1000:1200])
            brokers.pop(topic["partitions"][0]["leader_id"]).kill()
            stream.broker = ",".join(node.address for node in brokers.values())
            stream.send(sending[1200:])
            wait_for(lambda: stream.has_all(expected_live))
        shutil.rmtree(tmp_path / "flink")
        fresh = deployment(tmp_path / "fresh", quorum, stream).job_manager
        fresh.start()
        try:
            wait_for(lambda: "already holds results" in fresh.log.read_text())
        finally:
            fresh.kill()
    assert_same(stream.committed(), expected_live)
