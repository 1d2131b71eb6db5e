"""Feed topics, run `comove` on them, and read what has been committed."""

import os
import random
import re
import subprocess
import sys
import time
import zlib
from collections import Counter
from contextlib import closing, contextmanager

import orjson
import psutil
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from flink_job.cli import main
from flink_job.kafka.address import parse_address
from flink_job.kafka.topics import output_topics
from flink_job.output.lines import OUTPUTS
from flink_job.runtime.local import QUICK_START
from flink_job.runtime.rest import Cluster
from tests.scenes import settings

PATIENCE_S = 300
BUSY = 3  # partitions; a fourth stays idle
LATER = 1_700_000_000  # in 2023, long after all other reports
TOPIC_CONFIGS = {"max.message.bytes": "4000000", "retention.ms": "-1"}
QUICK = os.environ | {"JAVA_TOOL_OPTIONS": QUICK_START}  # for JVMs whose jobs are short
FLAGS = ("--checkpoint-interval", "1s", "--idle-timeout", "3s", "--shards", "3")

# Lone objects on every busy partition. They close all earlier steps, and their own stay open.
EPILOGUE = [(f"later{i}", LATER, i - 70.5, 1.0) for i in range(120)]


def message(row):
    return orjson.dumps(dict(zip(("id", "time", "lon", "lat"), row, strict=True)))


def aisstream_message(row):
    name, seconds, lon, lat = row
    when = time.strftime("%Y-%m-%d %H:%M:%S.000000000 +0000 UTC", time.gmtime(seconds))
    return orjson.dumps(
        {
            "Message": {"PositionReport": {"Latitude": lat, "Longitude": lon}},
            "MessageType": "PositionReport",
            "MetaData": {"MMSI": int(name), "time_utc": when},
        }
    )


def records(rows, form=message):
    return [(zlib.crc32(row[0].encode()) % BUSY, form(row)) for row in rows]


def disordered(rows, within_s=110):
    chance = random.Random(0)
    return sorted(rows, key=lambda row: row[1] + chance.uniform(0, within_s))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return result


@contextmanager
def frozen(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


class Sandbox:
    """`comove sandbox`, which starts a broker or TaskManager again when it has died."""

    def __init__(self, folder):
        self.folder = folder
        flags = ["--kafka-port=0", "--flink-port=0", "--task-managers=2", "--slots=1"]
        self._command = [sys.executable, "-m", "flink_job", "sandbox", f"--dir={folder}", *flags]

    def __enter__(self):
        self.process = psutil.Popen(self._command, env=QUICK, stdout=subprocess.PIPE, text=True)
        # As the sandbox guards its servers, in case the tests are killed.
        guard = ["/bin/sh", "-c", f"read _; kill -9 {self.process.pid}"]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, start_new_session=True)
        shown = self.process.stdout.readline() + self.process.stdout.readline()
        self.broker, self.address = re.findall(r"://(\S+)", shown)
        self.rest = Cluster(self.address)
        return self

    def __exit__(self, *exception):
        """The hardest way to end, and it must leave nothing."""
        family = self.process.children()
        self._guard.communicate()
        self.process.wait()
        wait_for(lambda: not any(map(is_alive, family)))

    def servers(self, main):
        """The processes of this Java class."""
        found = filter(is_alive, self.process.children())
        return [each for each in found if any(word.endswith(main) for word in each.cmdline())]

    @property
    def task_managers(self):
        return self.servers("TaskManagerRunner")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Stream:
    """An input topic NAME, and the output topics NAME.out.*."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.broker = broker = cluster.broker
        self.addresses = (f"kafka://{broker}/{name}", "--out", f"kafka://{broker}/{name}.out")
        self.create(name, num_partitions=BUSY + 1, configs=TOPIC_CONFIGS)

    def create(self, topic, **options):
        with KafkaAdminClient(bootstrap_servers=self.broker) as admin:
            admin.create_topics({topic: options}, wait_for_metadata=True)

    def send(self, records, codec=None):
        producer = KafkaProducer(
            bootstrap_servers=self.broker,
            max_request_size=4_000_000,
            linger_ms=20,
            compression_type=codec,
        )
        with closing(producer):
            sent = [producer.send(self.name, text, b"key", partition=p) for p, text in records]
            for each in sent:
                each.get(PATIENCE_S)

    def run(self, *flags):
        """The command's exit status."""
        where = ("--cluster", self.cluster.address)
        return main(["run", *self.addresses, *where, *FLAGS, *map(str, flags)])

    @property
    def job(self):
        return self.cluster.rest.live_job(f"comove {self.name}.out")

    def committed(self, outputs=OUTPUTS):
        """The lines of each output, in order."""
        places = {TopicPartition(f"{self.name}.out.{output}", 0): output for output in outputs}
        lines = {output: [] for output in outputs}
        with KafkaConsumer(
            bootstrap_servers=self.broker,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=50,
        ) as consumer:
            consumer.assign(list(places))
            ends = consumer.end_offsets(list(places))
            while any(consumer.position(place) < end for place, end in ends.items()):
                for place, found in consumer.poll(100).items():
                    lines[places[place]] += [record.value for record in found]
        return lines

    def written(self):
        """How much an output topic holds, committed or not."""
        place = TopicPartition(f"{self.name}.out.tracks", 0)
        with KafkaConsumer(bootstrap_servers=self.broker) as consumer:
            found = consumer.end_offsets([place])
        return found[place]

    def status(self):
        """Its last line."""
        return orjson.loads([b"{}", *self.committed(["status"])["status"]][-1])

    def make_outputs(self):
        """So that they can be watched before the job has started."""
        output_topics(parse_address(self.addresses[-1]), settings())

    def fence(self):
        """What Kafka does to a transaction that has timed out: abort it, and disown its writer."""
        with KafkaAdminClient(bootstrap_servers=self.broker) as admin:
            listed = [each for found in admin.list_transactions().values() for each in found]
        for name in (each.transactional_id for each in listed):
            if name.startswith(f"comove-{self.name}.out-"):
                producer = KafkaProducer(bootstrap_servers=self.broker, transactional_id=name)
                with closing(producer):
                    producer.init_transactions()

    def metrics(self):
        return self.cluster.rest.metrics(self.job)

    def wait_for_results(self, slices=5):
        wait_for(lambda: sum(b'"issued":null' in x for x in self.committed()["tracks"]) >= slices)

    def close(self):
        if self.job:
            self.cluster.rest.cancel(self.job)
            wait_for(lambda: self.job is None)

    def has_all(self, expected):
        written = self.committed()
        return all(len(written[output]) >= len(expected[output]) for output in OUTPUTS)

    def finish(self, expected):
        """Everything that has been committed, once the job has got this far and has stopped."""
        last = [x for x in expected["tracks"] if b'"issued":null' in x][-1]
        wait_for(lambda: last in self.committed()["tracks"])
        self.cluster.rest.stop(self.job)
        wait_for(lambda: self.job is None)
        return self.committed()


def assert_same(written, expected, outputs=OUTPUTS):
    """Observed and forecast lines each keep their order, but mingle otherwise than in a file."""
    for output in outputs:
        ours, theirs = Counter(written[output]), Counter(expected[output])
        extra, missing = list((ours - theirs).elements()), list((theirs - ours).elements())
        assert (output, extra[:3], missing[:3]) == (output, [], [])
    for output in {"clusters", "alerts", "forecasts"}.intersection(outputs):
        assert written[output] == expected[output] != []
    for output in {"transitions", "tracks"}.intersection(outputs):
        ours, theirs = (sorted(each[output], key=is_observed) for each in (written, expected))
        assert ours == theirs


def is_observed(line):
    return b'"issued":null' in line
