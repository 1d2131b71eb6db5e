"""The job from Kafka to Kafka, wherever it runs: its checks, its options and its start."""

import json
import uuid
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pyflink.common import JobClient
from pyflink.datastream import StreamExecutionEnvironment

from flink_job.errors import UserError
from flink_job.job import comovement
from flink_job.kafka import progress
from flink_job.kafka.address import Address
from flink_job.kafka.client import client_options, patiently
from flink_job.kafka.lease import Lease
from flink_job.kafka.opening import first_messages
from flink_job.kafka.topics import empty_outputs, input_topic, output_topics
from flink_job.operators import jvm
from flink_job.operators.publish import Destination
from flink_job.predictors import load_predictor
from flink_job.reading.messages import MessageReader, check_messages, objects_in
from flink_job.reading.reader import OPENING_ROWS
from flink_job.runtime import resuming
from flink_job.runtime.connector import Connector
from flink_job.runtime.shipping import with_shipped_model
from flink_job.settings import Settings
from flink_job.state.restoring import fixed_settings, labelled, refusal

RESTORE_KEYS = ("execution.state-recovery.path", "execution.savepoint.path")
CHECKPOINT_KEYS = ("execution.checkpointing.dir", "state.checkpoints.dir")
SAVEPOINT_KEYS = ("execution.checkpointing.savepoint-dir", "state.savepoints.dir")
INTERVAL_KEY = "execution.checkpointing.interval"
FIXED = "comove.fixed"


@dataclass(frozen=True)
class Deployment:
    """Where the job runs and what it starts from. None of this changes a result."""

    cluster: str | None = None
    state: str | None = None
    savepoint: str | None = None
    upgrade: bool = False
    overwrite: bool = False
    flink_options: Mapping[str, str] = field(default_factory=dict, repr=False)
    flags: Collection[str] = ()  # the settings that were given, and not left to their defaults

    def __post_init__(self) -> None:
        if self.upgrade and (self.savepoint or not self.cluster):
            raise UserError("--upgrade needs --cluster, and takes its own savepoint")
        if self.overwrite and (self.savepoint or self.upgrade):
            raise UserError("--overwrite would delete the results that the savepoint goes on from")


class StreamJob:
    """Call `look`, `build` and `start` in this order."""

    def __init__(
        self,
        source: Address,
        out: Address,
        settings: Settings,
        deployment: Deployment,
        holder: str | None = None,
    ) -> None:
        self.source, self.out, self.settings, self.deployment = source, out, settings, deployment
        self.name, self.fixed = f"comove {out.name}", fixed_settings(settings, source.name)
        self._input = input_topic(source, settings)
        self.predictor = load_predictor(settings).description
        MessageReader(settings).close()  # it refuses a bad --time-format
        self._outputs = output_topics(out, settings)
        if source.name in (topic.name for topic in self._outputs.values()):
            raise UserError(f"{source} is one of the job's own outputs; change --out")
        self._client, self._holder = client_options(out, settings), holder or uuid.uuid4().hex
        self.lease = Lease(out, self._client, self._holder)

    def defaults(self) -> dict[str, str]:
        """The options that a deployment may set otherwise."""
        return {
            INTERVAL_KEY: f"{self.settings.checkpoint_interval_ms}ms",
            # With the interval, this must stay under the time-out of Kafka's transactions.
            "execution.checkpointing.timeout": "9min",
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "restart-strategy.type": "exponential-delay",
        }

    def options(self, state: str | None) -> dict[str, str]:
        options = {"pipeline.global-job-parameters": json.dumps({FIXED: json.dumps(self.fixed)})}
        if state:
            options[CHECKPOINT_KEYS[0]] = f"{url(state)}/checkpoints"
            options[SAVEPOINT_KEYS[0]] = f"{url(state)}/savepoints"
        return options | dict(self.deployment.flink_options)

    def look(self, overwrite: bool) -> None:
        """Find out what the topics hold."""
        self._overwrite, self._held = overwrite, progress.Holdings.none()
        if not overwrite:
            self._held = patiently(lambda: progress.holdings(self.out, self._client))
        self._series = self._held.mark.series if self._held.mark else uuid.uuid4().hex

    def own_state(self, options: Mapping[str, str], resumes: bool) -> str | None:
        """The latest state in the folders of these options. Without it, no results may be there."""
        latest = resuming.latest_state(_folders(options), self.out, self._held)
        if latest and resumes:
            return latest
        if self._held.filled:
            raise resuming.refuse_results(self._held.filled, latest)
        return None

    def build(self, environment: StreamExecutionEnvironment) -> None:
        settings, mark = with_shipped_model(self.settings), self._held.mark
        connector = Connector(environment, settings, self.out)
        cuts = mark.input_offsets() if mark else {}
        self._opening = first_messages(self._input, OPENING_ROWS)
        objects = objects_in(self._opening, settings)
        packets, unused = connector.source(self.source, self._input, cuts, objects)
        destination = Destination(
            self.out, self._outputs, self._held, self._series, self._holder, self._client
        )
        connector.sink(comovement(packets, settings).union(unused), destination)

    def check(self, stored: Mapping[str, str] | None) -> None:
        """If the savepoint is out of this machine's sight, the job itself checks."""
        if problem := stored and refusal(stored, self.fixed):
            raise UserError(problem)

    def start(
        self, environment: StreamExecutionEnvironment, savepoint: str | None, checked: bool = True
    ) -> JobClient:
        if savepoint:
            savepoint = url(savepoint).removesuffix(f"/{resuming.METADATA}")
            if checked and (metadata := jvm.read_file(f"{savepoint}/{resuming.METADATA}")):
                self.check(labelled(metadata))
                resuming.check_series(metadata, self.out, self._held)
                savepoint = resuming.restorable(savepoint, metadata, self.out, self.settings)
            jvm.configure(environment, RESTORE_KEYS[0], savepoint)
        elif checked:
            check_messages(str(self.source), self._opening, self.settings)
        self.lease.check()
        if self._overwrite:
            empty_outputs(self.out, self.settings)
        if not self._held.mark:
            progress.begin(self.out, self._client, self._series)
        return environment.execute_async(self.name)


def url(place: str) -> str:
    is_url = "://" in place or place.startswith("file:")
    return place.rstrip("/") if is_url else f"file://{Path(place).absolute()}"


def _folders(options: Mapping[str, str]) -> Iterable[str]:
    for keys in (CHECKPOINT_KEYS, SAVEPOINT_KEYS):
        yield from [options[key] for key in keys if key in options][:1]
