"""The size and time of a checkpoint with a large memory, on the heap and in RocksDB."""

import statistics
import time

import psutil

from benchmarks.commands import comove
from benchmarks.fleets import load, write_coast
from benchmarks.topics import fill
from flink_job.runtime.sandbox import FlinkCluster
from flink_job.runtime.servers import Broker
from flink_job.settings import Settings
from flink_job.stages.clock import last_closed
from flink_job.units import format_time

BACKENDS = {
    "heap": {},
    "RocksDB, incremental": {
        "state.backend.type": "rocksdb",
        "execution.checkpointing.incremental": True,
        "taskmanager.memory.managed.size": "512m",
    },
}
FILLING = ("--memory", "20min", "--horizon", "1min")  # a longer memory takes in less at a step
_CHECKPOINTS = 5


def state(data, scratch):
    with Broker(scratch / "kafka") as broker:
        path = write_coast(data, scratch / "in.csv", 100_000, moving=True)
        topic, _ = fill(broker.address, "in", path)
        last_step_ms = int(last_closed(load(path).time_ms.max(), Settings()))
        for number, (name, options) in enumerate(BACKENDS.items()):
            with FlinkCluster(scratch / f"flink-{number}", more=options) as flink:
                out = topic._replace(name=f"out-{number}")
                where = ("--out", out, "--cluster", flink.address, "--parallelism", 2)
                comove("run", topic, *where, *FILLING)
                job = flink.rest.live_job(f"comove {out.name}")
                latest = _after(last_step_ms, flink, job)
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


def _after(issued_ms, flink, job):
    """Some checkpoints that began after this forecast."""
    [server], first = flink.task_managers, None
    while True:
        if cause := flink.rest.failure(job):
            raise SystemExit(cause)
        flink.rest.metrics(job)  # Flink fetches them only after it has been asked
        history = flink.rest.call(f"/jobs/{job}/checkpoints")["history"]
        if f"forecast of {format_time(issued_ms)} took" in server.log.read_text(errors="replace"):
            first = first or history[0]["id"] + 2
            done = [x for x in history if x["status"] == "COMPLETED" and x["id"] >= first]
            if len(done) >= _CHECKPOINTS:
                return done
        time.sleep(2)
