"""Run the job from Kafka to Kafka: in this process, on a cluster, or under Flink's launcher."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.util.exceptions import JavaException

from flink_job.cache import cache_folder
from flink_job.errors import UserError
from flink_job.job import comovement
from flink_job.kafka.address import Address
from flink_job.kafka.opening import first_messages
from flink_job.kafka.topics import claim_outputs, input_topic, output_topics
from flink_job.operators import jvm
from flink_job.predictors import load_predictor
from flink_job.reading.messages import MessageReader, check_messages
from flink_job.reading.reader import OPENING_ROWS
from flink_job.runtime.connector import Connector
from flink_job.runtime.local import Jvm, job_environment, local_environment
from flink_job.runtime.rest import ENDED, Cluster, last_cause
from flink_job.runtime.shipping import with_shipped_model
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import Settings
from flink_job.state.restoring import fixed_settings, labelled, refusal

Tell = Callable[[dict[str, str]], None]

_RESTORE_KEYS = ("execution.state-recovery.path", "execution.savepoint.path")
_CHECKPOINT_KEYS = ("execution.checkpointing.dir", "state.checkpoints.dir")
_SAVEPOINT_KEYS = ("execution.checkpointing.savepoint-dir", "state.savepoints.dir")
_FIXED = "comove.fixed"


@dataclass(frozen=True)
class Deployment:
    """Where the job runs and what it starts from. None of this changes a result."""

    cluster: str | None = None
    state: str | None = None
    savepoint: str | None = None
    upgrade: bool = False
    overwrite: bool = False
    flink_options: Mapping[str, str] = field(default_factory=dict, repr=False)


def run_stream(
    source: Address, out: Address, settings: Settings, deployment: Deployment, tell: Tell
) -> str | None:
    """Returns the job's id if it is left running."""
    job = _Job(source, out, settings, deployment)
    with _java_errors():
        if deployment.cluster:
            return _submit(job, Cluster(deployment.cluster), tell)
        if Jvm.is_flinks():
            return _launch(job)
        _run_here(job, tell)
    return None


class _Job:
    def __init__(
        self, source: Address, out: Address, settings: Settings, deployment: Deployment
    ) -> None:
        if deployment.upgrade and (deployment.savepoint or not deployment.cluster):
            raise UserError("--upgrade needs --cluster, and takes its own savepoint")
        if deployment.overwrite and (deployment.savepoint or deployment.upgrade):
            raise UserError("--overwrite would delete the results that the savepoint goes on from")
        self.source, self.out, self.settings, self.deployment = source, out, settings, deployment
        self.name, self.fixed = f"comove {out.name}", fixed_settings(settings, source.name)
        self._input = input_topic(source, settings)
        self.predictor = load_predictor(settings).description
        MessageReader(settings).close()  # it refuses a bad --time-format
        self._outputs = output_topics(out, settings)
        if source.name in (topic.name for topic in self._outputs.values()):
            raise UserError(f"{source} is one of the job's own outputs; change --out")

    def options(self, state: str | None) -> dict[str, str]:
        options = {
            "execution.checkpointing.interval": f"{self.settings.checkpoint_interval_ms}ms",
            # With the interval, this must stay under the time-out of Kafka's transactions.
            "execution.checkpointing.timeout": "9min",
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "restart-strategy.type": "exponential-delay",
            "pipeline.global-job-parameters": json.dumps({_FIXED: json.dumps(self.fixed)}),
        }
        if state:
            options[_CHECKPOINT_KEYS[0]] = f"{_url(state)}/checkpoints"
            options[_SAVEPOINT_KEYS[0]] = f"{_url(state)}/savepoints"
        return options | dict(self.deployment.flink_options)

    def build(self, environment: StreamExecutionEnvironment) -> None:
        settings = with_shipped_model(self.settings)
        connector = Connector(environment, settings)
        packets, unused = connector.source(self.source, self._input)
        connector.sink(comovement(packets, settings).union(unused), self.out, self._outputs)

    def check(self, stored: Mapping[str, str] | None) -> None:
        """If the savepoint is out of this machine's sight, the job itself checks."""
        if problem := stored and refusal(stored, self.fixed):
            raise UserError(problem)

    def start(self, environment: StreamExecutionEnvironment, savepoint: str | None) -> Any:
        if savepoint:
            savepoint = _url(savepoint).removesuffix("/_metadata")
            self.check(labelled(jvm.read_file(f"{savepoint}/_metadata") or b""))
            jvm.configure(environment, _RESTORE_KEYS[0], savepoint)
        else:
            if not Jvm.is_flinks():  # there, a job that recovers is built anew as well
                first = first_messages(self._input, OPENING_ROWS)
                check_messages(str(self.source), first, self.settings)
            claim_outputs(self.out, self.settings, self.deployment.overwrite)
        return environment.execute_async(self.name)


def _submit(job: _Job, cluster: Cluster, tell: Tell) -> str | None:
    deployment, savepoint = job.deployment, job.deployment.savepoint
    running = cluster.live_job(job.name)
    if running and not deployment.upgrade:
        raise UserError(f"job {running} already writes to {job.out}; replace it with --upgrade")
    if deployment.upgrade and not running:
        raise UserError(f"no job at {cluster.url} writes to {job.out}; use --from-savepoint")
    options = job.options(deployment.state)
    known = cluster.configuration().keys() | options.keys()
    if known.isdisjoint(_CHECKPOINT_KEYS) or known.isdisjoint(_SAVEPOINT_KEYS):
        raise UserError(
            f"{cluster.url} has no folders for checkpoints and savepoints; "
            "give --state, a place that all its machines can write"
        )
    if running:
        job.check(json.loads(cluster.parameters(running).get(_FIXED, "{}")))
    if (slots := cluster.slots()) is not None and slots < job.settings.slots:
        raise UserError(f"--parallelism {job.settings.slots}: the cluster has {slots} slots")
    Jvm.start(cache_folder("logs") / "client.log").connect()
    remote = {"rest.address": cluster.host, "rest.port": cluster.port}
    environment = job_environment(job.settings, remote | options)
    jvm.configure(environment, "execution.target", "remote")
    job.build(environment)  # before the old job stops, in case this fails
    if running:
        savepoint = cluster.stop(running, options.get(_SAVEPOINT_KEYS[0]))
        tell({"Savepoint": savepoint})
    started = str(job.start(environment, savepoint).get_job_id())
    tell({"Job": f"{cluster.url}/#/job/running/{started}", "Predictor": job.predictor})
    # The first checkpoint shows that the job works.
    while cluster.state(started) not in ENDED:
        if cluster.checkpoints(started):
            if not job.settings.bounded:
                return started
        elif failure := cluster.failure(started):
            cluster.cancel(started)
            raise UserError(f"the job could not start: {failure}")
        time.sleep(0.3)
    if (state := cluster.state(started)) != "FINISHED":
        raise UserError(f"the job is {state.lower()}: {cluster.failure(started) or 'no failure'}")
    return None


def _launch(job: _Job) -> str:
    """Flink's launcher says where the job runs. It also starts it again after a failover."""
    environment = job_environment(job.settings, job.options(job.deployment.state))
    job.build(environment)
    if savepoint := job.deployment.savepoint or jvm.configured(environment, *_RESTORE_KEYS):
        return str(job.start(environment, savepoint).get_job_id())
    if jvm.configured(environment, "high-availability.type", "high-availability"):
        return str(environment.execute_async(job.name).get_job_id())  # the results may be its own
    return str(job.start(environment, None).get_job_id())


def _run_here(job: _Job, tell: Tell) -> None:
    state = job.deployment.state or f"comove-state/{job.out.name}"
    folder = cache_folder("logs") if "://" in state else Path(state)
    folder.mkdir(parents=True, exist_ok=True)
    running = Jvm.start(folder / "flink.log", long_running=True)
    warm_up(job.settings)
    environment = local_environment(running, job.settings, folder, job.options(state))
    job.build(environment)
    client = job.start(environment, job.deployment.savepoint)
    tell({"Predictor": job.predictor, "Log": str(running.log), "Running": "Ctrl-C stops it"})
    result = client.get_job_execution_result()
    try:
        while not result.done():
            time.sleep(0.2)
    except KeyboardInterrupt:
        tell({"Stopping": "with a savepoint; another Ctrl-C leaves only the last checkpoint"})
        tell({"Savepoint": jvm.stop_with_savepoint(client, f"{_url(state)}/savepoints")})
    else:
        result.result()


def _url(place: str) -> str:
    is_url = "://" in place or place.startswith("file:")
    return place.rstrip("/") if is_url else f"file://{Path(place).absolute()}"


@contextmanager
def _java_errors() -> Iterator[None]:
    try:
        yield
    except (Py4JJavaError, JavaException) as error:
        raise UserError(f"Flink refused or lost the job: {last_cause(str(error))}") from None
