"""The size and time of a checkpoint with a large memory, on the heap and in RocksDB."""

import statistics
import time

import psutil

from benchmarks.commands import comove
from benchmarks.fleets import write_coast
from benchmarks.topics import fill
from flink_job.runtime.sandbox import FlinkCluster
from flink_job.runtime.servers import Broker

BACKENDS = {
    "heap": {},
    "RocksDB, incremental": {
        "state.backend.type": "rocksdb",
        "execution.checkpointing.incremental": True,
        "taskmanager.memory.managed.size": "512m",
    },
}
FILLING = ("--memory", "20min", "--horizon", "1min")  # a longer memory takes in less at a step
_QUIET = 5  # checkpoints with no step between them


def state(data, scratch):
    with Broker(scratch / "kafka") as broker:
        path = write_coast(data, scratch / "in.csv", 100_000, moving=True)
        topic, _ = fill(broker.address, "in", path)
        for number, (name, options) in enumerate(BACKENDS.items()):
            with FlinkCluster(scratch / f"flink-{number}", more=options) as flink:
                out = topic._replace(name=f"out-{number}")
                where = ("--out", out, "--cluster", flink.address, "--parallelism", 2)
                comove("run", topic, *where, *FILLING)
                job = flink.rest.live_job(f"comove {out.name}")
                latest = _once_caught_up(flink, job)
                [server] = flink.task_managers
                yield {
                    "backend": name,
                    "remembered reports": flink.rest.metrics(job)["remembered_reports"],
                    "state MB": _median(latest, "state_size") / 1e6,
                    "written MB": _median(latest, "checkpointed_size") / 1e6,
                    "checkpoint ms": _median(latest, "end_to_end_duration"),
                    "core-s in all": sum(psutil.Process(server.process.pid).cpu_times()[:2]),
                }


def _median(checkpoints, figure):
    return statistics.median(each[figure] for each in checkpoints)


def _once_caught_up(flink, job):
    """The latest checkpoints, once the steps have come to an end."""
    seen = {}
    while True:
        if cause := flink.rest.failure(job):
            raise SystemExit(cause)
        history = flink.rest.call(f"/jobs/{job}/checkpoints")["history"]
        done = [each for each in history if each["status"] == "COMPLETED"]
        remembered = flink.rest.metrics(job).get("remembered_reports", 0)
        if remembered > 0 and done[0]["id"] > seen.setdefault(remembered, done[0]["id"]) + _QUIET:
            return done[:_QUIET]
        time.sleep(2)
