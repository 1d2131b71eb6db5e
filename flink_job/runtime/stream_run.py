"""Run the job from Kafka to Kafka: in this process, on a cluster, or under Flink's launcher."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from kafka.errors import KafkaError
from py4j.protocol import Py4JError
from pyflink.util.exceptions import JavaException

from flink_job.cache import cache_folder
from flink_job.errors import UserError
from flink_job.kafka.address import Address
from flink_job.kafka.rights import explained
from flink_job.kafka.topics import Unreachable, kafka_errors
from flink_job.operators import jvm
from flink_job.output.results import locked
from flink_job.runtime.local import NEEDED, SHORT_QUEUES, Jvm, job_environment, local_environment
from flink_job.runtime.rest import ENDED, Cluster, last_cause
from flink_job.runtime.stream_job import (
    CHECKPOINT_KEYS,
    FIXED,
    INTERVAL_KEY,
    RESTORE_KEYS,
    SAVEPOINT_KEYS,
    Deployment,
    StreamJob,
    url,
)
from flink_job.runtime.supervising import Supervisor, Tell
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import Settings


def run_stream(
    source: Address, out: Address, settings: Settings, deployment: Deployment, tell: Tell
) -> str | None:
    """Returns the job's id if it is left running."""
    make_job = partial(StreamJob, source, out, settings, deployment)
    with _failures(out), kafka_errors(out):
        if deployment.cluster:
            return _submit(make_job(), Cluster(deployment.cluster), tell)
        if Jvm.is_flinks():
            return _launch(make_job)
        _run_here(make_job(), tell)
    return None


def _submit(job: StreamJob, cluster: Cluster, tell: Tell) -> str | None:
    deployment, savepoint = job.deployment, job.deployment.savepoint
    running = cluster.live_job(job.name)
    if running and not deployment.upgrade:
        raise UserError(f"job {running} already writes to {job.out}; replace it with --upgrade")
    if deployment.upgrade and not running:
        raise UserError(f"no job at {cluster.url} writes to {job.out}; use --from-savepoint")
    options = job.defaults() | job.options(deployment.state)
    known = cluster.configuration() | options
    if known.keys().isdisjoint(CHECKPOINT_KEYS) or known.keys().isdisjoint(SAVEPOINT_KEYS):
        raise UserError(
            f"{cluster.url} has no folders for checkpoints and savepoints; "
            "give --state, a place that all its machines can write"
        )
    if running:
        job.check(json.loads(cluster.parameters(running).get(FIXED, "{}")))
    if (slots := cluster.slots()) is not None and slots < job.settings.slots:
        raise UserError(f"--parallelism {job.settings.slots}: the cluster has {slots} slots")
    client = Jvm.start(cache_folder("logs") / "client.log", keep_log=True)
    with ExitStack() as stack:
        stack.callback(job.lease.close)
        if not running:
            job.lease.take()
        job.look(deployment.overwrite)
        client.connect()
        if not (running or savepoint):
            savepoint = job.own_state(known, resumes=bool(deployment.state))
        remote = {"rest.address": cluster.host, "rest.port": cluster.port}
        environment = job_environment(job.settings, remote | options)
        jvm.configure(environment, "execution.target", "remote")
        job.build(environment)  # before the old job stops, in case this fails
        if running:
            savepoint = cluster.stop(running, options.get(SAVEPOINT_KEYS[0]))
            tell({"Savepoint": savepoint})
            while cluster.state(running) not in ENDED:
                time.sleep(0.1)
            job.lease.take()
        elif savepoint:
            tell({"Resuming": savepoint})
        started = str(job.start(environment, savepoint).get_job_id())
        tell({"Job": f"{cluster.url}/#/job/running/{started}", "Predictor": job.predictor})
        if _works(job, cluster, started):
            stack.pop_all()
            job.lease.close(release=False)
            return started
    return None


def _works(job: StreamJob, cluster: Cluster, started: str) -> bool:
    """Whether it runs on, as its first checkpoint shows. A bounded job is awaited."""
    while cluster.state(started) not in ENDED:
        if cluster.checkpoints(started):
            if not job.settings.bounded:
                return True
        elif failure := cluster.failure(started):
            cluster.cancel(started)
            raise UserError(f"the job could not start: {failure}")
        time.sleep(0.3)
    if (state := cluster.state(started)) != "FINISHED":
        raise UserError(f"the job is {state.lower()}: {cluster.failure(started) or 'no failure'}")
    return False


def _launch(make_job: Callable[..., StreamJob]) -> str:
    """Flink's launcher says where the job runs. It also calls this again after a failover."""
    given, storage = jvm.launcher_options(), jvm.recovery_folder()
    # Then Flink goes on with the job that it has kept, unless an error here ends it.
    recovering = bool(storage and jvm.find_files(storage, "**/completedCheckpoint*"))
    holder = storage and hashlib.sha256(storage.encode()).hexdigest()
    while True:
        try:
            job = make_job(holder)
            if recovering:
                job.look(overwrite=False)
            break
        except (Unreachable, KafkaError):
            if not recovering:
                raise
            time.sleep(1)
    deployment, flags = job.deployment, job.deployment.flags
    chosen = {"parallelism": "parallelism.default", "checkpoint-interval": INTERVAL_KEY}
    overridden = {key for flag, key in chosen.items() if flag in flags}
    options = job.options(deployment.state)
    kept = given.keys() - overridden - options.keys() - NEEDED.keys()
    savepoint = deployment.savepoint or next(filter(None, map(given.get, RESTORE_KEYS)), None)
    with ExitStack() as stack:
        stack.callback(job.lease.close, release=False)
        if not recovering:
            job.lease.take()
            job.look(deployment.overwrite and not savepoint)
            savepoint = savepoint or job.own_state(given | options, bool(deployment.state))
        environment = job_environment(job.settings, job.defaults() | options, kept)
        job.build(environment)
        return str(job.start(environment, savepoint, checked=not recovering).get_job_id())


def _run_here(job: StreamJob, tell: Tell) -> None:
    state = job.deployment.state or f"comove-state/{job.out.name}"
    is_local = "://" not in state
    folder = Path(state) if is_local else cache_folder("logs") / job.out.name
    with closing(job.lease), ExitStack() as stack:
        job.lease.take()
        stack.enter_context(locked(folder, "--state"))
        running = Jvm.start(folder / "flink.log", long_running=True, keep_log=True)
        warm_up(job.settings)
        options = SHORT_QUEUES | {"rest.cache.timeout": "0s"} | job.defaults() | job.options(state)
        environment = local_environment(running, job.settings, folder, options)
        job.look(job.deployment.overwrite)
        if savepoint := job.deployment.savepoint or job.own_state(options, resumes=True):
            tell({"Resuming": savepoint})
        job.build(environment)
        supervisor = Supervisor(running, job.start(environment, savepoint), job.lease, tell)
        try:
            tell(
                {"Predictor": job.predictor, "Log": str(running.log), "Running": "Ctrl-C stops it"}
            )
            supervisor.wait()
        except KeyboardInterrupt:
            tell({"Stopping": "the same command will go on from here"})
            saved = supervisor.stop(options[SAVEPOINT_KEYS[0]])
            tell({"Savepoint": saved or f"none in time; the last checkpoint is in {url(state)}"})


@contextmanager
def _failures(out: Address) -> Iterator[None]:
    try:
        yield
    except (Py4JError, JavaException) as error:
        cause = explained(last_cause(str(error)), out)
        raise UserError(f"Flink refused or lost the job: {cause}") from None
    except UserError as error:
        raise UserError(explained(str(error), out)) from None
