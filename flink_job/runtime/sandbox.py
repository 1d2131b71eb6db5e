"""A standalone Flink cluster on loopback: a JobManager and TaskManagers, each a process."""

import json
from collections.abc import Mapping
from pathlib import Path

from flink_job.errors import UserError
from flink_job.runtime.local import (
    LOOPBACK,
    QUICK_START,
    SHORT_QUEUES,
    java_command,
    java_environment,
)
from flink_job.runtime.rest import Cluster
from flink_job.runtime.servers import HOST, Server, free_port

_JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
_TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
# Flink's start scripts would work these out, with one more JVM. Python's memory comes on top.
_MEMORY = {
    "framework.heap.size": "128m",
    "framework.off-heap.size": "128m",
    "task.heap.size": "1920m",
    "task.off-heap.size": "0m",
    "network.min": "128m",
    "network.max": "128m",
    "managed.size": "128m",
    "jvm-metaspace.size": "512m",
    "jvm-overhead.min": "256m",
    "jvm-overhead.max": "256m",
}


class FlinkCluster:
    """Checkpoints, savepoints and logs go to `folder`."""

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        task_managers: int = 1,
        slots: int = 2,
        more: Mapping[str, str] = {},
    ) -> None:
        folder = folder.absolute()
        (temp := folder / "temp").mkdir(parents=True, exist_ok=True)
        port = free_port(port)
        self.address = f"{HOST}:{port}"
        self.rest = Cluster(self.address)
        options = {
            **LOOPBACK,
            **SHORT_QUEUES,
            "rest.port": port,
            "jobmanager.rpc.port": free_port(),
            "taskmanager.numberOfTaskSlots": slots,
            "taskmanager.cpu.cores": slots,
            **{f"taskmanager.memory.{key}": size for key, size in _MEMORY.items()},
            "execution.checkpointing.dir": f"file://{folder / 'checkpoints'}",
            "execution.checkpointing.savepoint-dir": f"file://{folder / 'savepoints'}",
            "heartbeat.interval": "2s",  # a dead TaskManager is noticed after two
            "metrics.fetcher.update-interval": "1s",
            "rest.cache.timeout": "0s",
            "web.refresh-interval": "1s",
            "web.submit.enable": False,
            **more,
        }
        (folder / "config.yaml").write_text(json.dumps(options, indent=1))
        environment = java_environment(temp) | {"FLINK_CONF_DIR": str(folder)}

        def server(name: str, main: str, java: list[str]) -> Server:
            command = [*java_command(temp, java), main, "--configDir", str(folder)]
            return Server(command, folder / f"{name}.log", environment)

        self.job_manager = server("jobmanager", _JOB_MANAGER, ["-Xmx1g", QUICK_START])
        self.task_managers = [
            server(f"taskmanager-{n + 1}", _TASK_MANAGER, ["-Xmx2g"]) for n in range(task_managers)
        ]
        self.servers = [*self.task_managers, self.job_manager]

    def __enter__(self) -> "FlinkCluster":
        try:
            self.job_manager.start()
            self.job_manager.wait_until(lambda: self._registered() is not None)
            for count, server in enumerate(self.task_managers, 1):
                server.start()
                server.wait_until(lambda count=count: self._registered() == count)  # type: ignore[misc]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        for server in self.servers:
            server.kill()

    def _registered(self) -> int | None:
        try:
            return self.rest.call("/overview")["taskmanagers"]
        except UserError:
            return None
