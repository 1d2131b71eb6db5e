"""The few calls that comove makes to a Flink cluster's REST interface."""

import json
import re
import time
import urllib.request
from typing import Any, NamedTuple
from urllib.error import HTTPError

from flink_job.errors import UserError

ENDED = ("FINISHED", "FAILED", "CANCELED")

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # as Flink's own client


class Failure(NamedTuple):
    time_ms: int
    cause: str
    trace: str


class Cluster:
    def __init__(self, address: str) -> None:
        if not (match := re.fullmatch(r"(?:http://)?([\w.-]+):(\d{1,5})/?", address)):
            raise UserError(f"--cluster {address}: give HOST:PORT of the JobManager's web page")
        self.host, self.port = match.groups()
        self.url = f"http://{self.host}:{self.port}"

    def call(self, path: str, body: dict | None = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with _DIRECT.open(request, timeout=30) as answer:
                return json.load(answer)
        except HTTPError as error:
            cause = last_cause(error.read().decode(errors="replace").replace("\\n", "\n"))
            raise UserError(f"{self.url} answered {error.code}: {cause}") from None
        except (OSError, ValueError):
            raise UserError(f"no Flink cluster answers at {self.url}; check --cluster") from None

    def configuration(self) -> dict[str, str]:
        return {each["key"]: each["value"] for each in self.call("/jobmanager/config")}

    def live_job(self, name: str) -> str | None:
        jobs = self.call("/jobs/overview")["jobs"]
        return next((j["jid"] for j in jobs if j["name"] == name and j["state"] not in ENDED), None)

    def state(self, job: str) -> str:
        return self.call(f"/jobs/{job}/status")["status"]

    def parameters(self, job: str) -> dict[str, str]:
        return self.call(f"/jobs/{job}/config")["execution-config"]["user-config"]

    def failure(self, job: str) -> str | None:
        """The cause of the job's latest failure, if it has had one."""
        return next((each.cause for each in self.failures(job)), None)

    def failures(self, job: str) -> list[Failure]:
        """The latest first."""
        entries = self.call(f"/jobs/{job}/exceptions")["exceptionHistory"]["entries"]
        return [
            Failure(x["timestamp"], last_cause(x["stacktrace"]), x["stacktrace"]) for x in entries
        ]

    def checkpoints(self, job: str) -> int:
        return self.call(f"/jobs/{job}/checkpoints")["counts"]["completed"]

    def metrics(self, job: str) -> dict[str, int]:
        """comove's own, as Flink last fetched them."""
        vertices = self.call(f"/jobs/{job}")["vertices"]
        [vertex] = [each["id"] for each in vertices if "publish" in each["name"]]
        path = f"/jobs/{job}/vertices/{vertex}/metrics"
        names = [each["id"] for each in self.call(path) if ".comove." in each["id"]]
        found = self.call(f"{path}?get={','.join(names)}") if names else []
        return {each["id"].partition(".comove.")[2]: int(each["value"]) for each in found}

    def slots(self) -> int | None:
        """None while there are no TaskManagers, which may yet be started on demand."""
        return self.call("/overview")["slots-total"] or None

    def cancel(self, job: str) -> None:
        self.call(f"/jobs/{job}", method="PATCH")

    def stop(self, job: str, folder: str | None = None) -> str:
        """Returns the savepoint. Draining would end every cluster as if the input had."""
        request = self.call(f"/jobs/{job}/stop", {"drain": False, "targetDirectory": folder})
        path = f"/jobs/{job}/savepoints/{request['request-id']}"
        while not (outcome := self.call(path).get("operation")):
            time.sleep(0.2)
        if failure := outcome.get("failure-cause"):
            raise UserError(f"job {job} took no savepoint: {last_cause(failure['stack-trace'])}")
        return outcome["location"]


def last_cause(trace: str) -> str:
    cause = trace.rpartition("Caused by: ")[2].strip().partition("\n")[0]
    return re.sub(r".*<class 'flink_job[\w.]+'>: ", "", cause)[:500]  # ours need no class name
