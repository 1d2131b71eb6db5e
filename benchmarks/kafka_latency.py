"""Time forecasts from Kafka to Kafka: `python -m benchmarks.kafka_latency DATA`.

A live feed spreads a step's reports over a minute. Here most are sent at once, and given time to
be read. Then the few that close the step are sent, and the clocks run:

    sent ---- watermark ---- computed ---- written ---- committed
                  |<-- the job's -->|         |<- a checkpoint ->|
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.commands import comove
from benchmarks.fleets import COAST_MINUTES, load, write_coast
from flink_job.kafka.address import Address
from flink_job.kafka.replay import messages
from flink_job.kafka.topics import administering, create_topics
from flink_job.runtime.sandbox import FlinkCluster
from flink_job.runtime.servers import Broker
from flink_job.settings import Settings
from flink_job.units import format_time

SETTINGS = Settings()
WARM_STEPS = 15  # until tracks have their full length, and the JVM has compiled
CLOSING_MS = 3000  # the start of a step, whose reports close an earlier one
PATIENCE_S = 300


class Reader:
    """Notes when a forecast's last line can be read."""

    def __init__(self, broker, isolation):
        self._consumer = KafkaConsumer(bootstrap_servers=broker, isolation_level=isolation)
        self._consumer.assign([TopicPartition("results.tracks", 0)])
        self._consumer.seek_to_beginning()

    def arrival(self, issued):
        deadline, head = time.monotonic() + PATIENCE_S, f'{{"issued":"{issued}"'.encode()
        while time.monotonic() < deadline:
            for records in self._consumer.poll(1000).values():
                if any(record.value.startswith(head) for record in records):
                    return time.monotonic()
        raise SystemExit(f"the forecast of {issued} did not come")

    def close(self):
        self._consumer.close()


def feed(reports, broker, steps):
    """For each timed step: its time, and the seconds until its forecast is written, committed."""
    step_ms, chance = SETTINGS.step_ms, random.Random(0)
    first_ms = (reports.time_ms[0] // step_ms + WARM_STEPS // 2) * step_ms
    with (
        closing(KafkaProducer(bootstrap_servers=broker, linger_ms=1000)) as producer,
        closing(Reader(broker, "read_uncommitted")) as written,
        closing(Reader(broker, "read_committed")) as committed,
        ThreadPoolExecutor(2) as pool,
    ):

        def send(after_ms, until_ms):
            rows = np.arange(*np.searchsorted(reports.time_ms, [after_ms, until_ms], "right"))
            for key, _, message in messages(reports.take(rows)):
                producer.send("reports", message, key)
            began = time.monotonic()
            producer.flush()
            return began

        sent_ms = 0
        for number in range(-(WARM_STEPS // 2), steps):
            issued_ms = first_ms + (number + WARM_STEPS // 2) * step_ms
            issued, due_ms = format_time(issued_ms), issued_ms + SETTINGS.lateness_ms
            send(sent_ms, due_ms)
            time.sleep(chance.uniform(1, 2))
            arrivals = [pool.submit(reader.arrival, issued) for reader in (written, committed)]
            began = send(due_ms, sent_ms := due_ms + CLOSING_MS)
            seconds = [arrival.result() - began for arrival in arrivals]
            if number >= 0:
                yield issued, *seconds
            # Or every step would begin just after a checkpoint, and wait longest for the next.
            time.sleep(chance.uniform(0, SETTINGS.checkpoint_interval_ms / 1000))


def shares(flink, job):
    """For each TaskManager: the records that its subtasks took in, and its CPU time."""
    taken = defaultdict(Counter)
    flink.rest.call(f"/jobs/{job}")  # Flink fetches metrics only after it has been asked for some
    time.sleep(3)
    for vertex in flink.rest.call(f"/jobs/{job}")["vertices"]:
        for name in {"decode", "follow", "forecast"} & set(re.findall(r"[\w-]+", vertex["name"])):
            for subtask in flink.rest.call(f"/jobs/{job}/vertices/{vertex['id']}")["subtasks"]:
                taken[subtask["taskmanager-id"]][name] += subtask["metrics"]["read-records"]
    for server in flink.task_managers:
        log, process = server.log.read_text(errors="replace"), psutil.Process(server.process.pid)
        own = re.search(r"Starting TaskManager with ResourceID: (\S+)", log)[1]
        counts = [f"{taken[own][name]:,}" for name in ("decode", "follow", "forecast")]
        cpu_s, gigabytes = sum(process.cpu_times()[:2]), process.memory_info().rss / 1e9
        yield server.log.stem, *counts, f"{cpu_s:.0f}", f"{gigabytes:.1f}"


def run(options, scratch):
    rounds = (options.steps + WARM_STEPS + 5) // COAST_MINUTES + 1
    reports = load(write_coast(options.data, scratch / "coast.csv", options.vessels, rounds))
    with (
        Broker(scratch / "kafka") as broker,
        FlinkCluster(scratch / "flink", task_managers=options.task_managers, slots=1) as flink,
    ):
        source = Address(broker.address, "reports")
        with administering(source, SETTINGS) as admin:
            create_topics(admin, [source.name], num_partitions=4)
        where = ("--out", source._replace(name="results"), "--cluster", flink.address)
        model = ("--model", "harbour", "--predictor", options.predictor)
        comove("run", source, *where, *model, "--parallelism", options.task_managers)
        issued, written_s, committed_s = zip(
            *feed(reports, broker.address, options.steps), strict=True
        )
        logs = "".join(server.log.read_text(errors="replace") for server in flink.task_managers)
        took_ms = dict(re.findall(r"the forecast of (\S+) took (\d+) ms", logs))
        spans_s = {
            "watermark to forecast computed": [int(took_ms[each]) / 1000 for each in issued],
            "closing report sent to forecast written": written_s,
            "what the commit adds": np.subtract(committed_s, written_s),
            "closing report sent to forecast committed": committed_s,
        }
        job = flink.rest.live_job("comove results")
        loads = list(shares(flink, job))
        live = flink.rest.metrics(job)["live_objects"]
        print(f"{live:,} live objects at the end, {options.predictor}, {len(issued)} steps")
        print_table(
            ("seconds", "p50", "p99", "most"),
            [
                (span, *(f"{value:.2f}" for value in np.percentile(seconds, [50, 99, 100])))
                for span, seconds in spans_s.items()
            ],
        )
        print_table(("records into", "decode", "follow", "forecast", "CPU s", "GB"), loads)


def print_table(head, rows):
    print()
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(row), "|")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kafka_latency")
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/speed.md")
    parser.add_argument("--vessels", type=int, default=12_500, help="about 4 in 5 are live")
    parser.add_argument("--steps", type=int, default=100, help="each takes about 8 s")
    parser.add_argument("--predictor", default="auto")
    parser.add_argument("--task-managers", type=int, default=1, help="of one slot each")
    with tempfile.TemporaryDirectory(prefix="comove-") as scratch:
        run(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
