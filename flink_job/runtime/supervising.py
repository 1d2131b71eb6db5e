"""Watch over a job in this process's own JVM, where nobody else would see it fail."""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from py4j.protocol import Py4JError
from pyflink.common import JobClient

from flink_job.errors import UserError
from flink_job.kafka.lease import Lease
from flink_job.operators import jvm
from flink_job.runtime.local import Jvm
from flink_job.runtime.rest import Cluster

Tell = Callable[[dict[str, str]], None]

# No restart heals these.
_LASTING = re.compile(
    "Authoriz|Authentic|NoClassDefFound|ClassNotFound|UnsatisfiedLink|UnsupportedVersion"
    "|UserError|StateError|Permission denied|No space left"
)
_MOST_FAILURES, _WITHIN_S = 3, 600
_SAVEPOINT_S, _CANCEL_S = 5, 1  # with what follows, less than the command has after a signal


class Supervisor:
    def __init__(self, running: Jvm, client: JobClient, lease: Lease, tell: Tell) -> None:
        self._jvm, self._client, self._lease, self._tell = running, client, lease, tell
        self._job, self._result = str(client.get_job_id()), client.get_job_execution_result()
        self._cluster = Cluster(jvm.rest_address(client))
        self._failed_s: list[float] = []
        self._seen_ms = 0

    def wait(self) -> None:
        """Until the job has finished, or cannot."""
        try:
            while not self._result.done():
                self._lease.check()
                self._check()
                time.sleep(0.5)
            self._result.result()
        except UserError:
            self._cancel()
            raise
        except Py4JError:
            time.sleep(0.5)  # its connections close before the process is gone
            if (status := self._jvm.process.poll()) is None:
                raise
            raise self._failure(f"Flink's JVM ended with status {status}") from None

    def stop(self, folder: str) -> str | None:
        """The savepoint, if there was time for one. The last checkpoint serves as well."""
        with suppress(Py4JError, KeyboardInterrupt):
            return jvm.stop_with_savepoint(self._client, folder, _SAVEPOINT_S)
        self._cancel()
        return None

    def _cancel(self) -> None:
        """So that the job aborts its open transaction, which would hold up readers."""
        with suppress(Py4JError):
            self._client.cancel()
            deadline = time.monotonic() + _CANCEL_S
            while not self._result.done() and time.monotonic() < deadline:
                time.sleep(0.05)

    def _check(self) -> None:
        if not jvm.has_task_manager(self._client) and not self._result.done():
            raise self._failure(f"its TaskManager has died: {self._jvm.last_error}")
        try:
            failures = self._cluster.failures(self._job)
        except UserError:
            return  # it is busy, or has just ended
        for failure in reversed(failures):
            if failure.time_ms > self._seen_ms:
                self._seen_ms = failure.time_ms
                self._judge(failure.cause, failure.trace)

    def _judge(self, cause: str, trace: str) -> None:
        """Kafka may be away for any time. Any other failure that keeps coming will not heal."""
        now_s = time.monotonic()
        if self._lease.reachable and not re.search(r"kafka\S*Timeout", trace, re.IGNORECASE):
            self._failed_s = [*(at for at in self._failed_s if now_s - at < _WITHIN_S), now_s]
        messages = "\n".join(re.findall(r"^\S.*", trace, re.MULTILINE))
        if _LASTING.search(messages) or len(self._failed_s) >= _MOST_FAILURES:
            raise self._failure(cause)
        self._tell({"Restarting": cause})

    def _failure(self, cause: str) -> UserError:
        return UserError(f"the job failed: {cause.rstrip('.')} (the log is {self._jvm.log})")
