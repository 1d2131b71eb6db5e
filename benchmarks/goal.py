"""Moving objects and Kafka's messages, each beside the first release."""

import re
import shutil
import statistics

from benchmarks.baseline import COMMIT, first_release
from benchmarks.commands import THIS_RELEASE, comove, job
from benchmarks.fleets import COAST_MINUTES, HARBOUR_WEEK, TAXIS, write_coast
from benchmarks.topics import fill
from flink_job.runtime.servers import Broker

HARBOUR = ("--model", "harbour")  # the first release has no `auto` without a model
URBAN = ("--profile", "urban", "--max-gap", "11min")
_SERIAL = ("clock", "observe", "alert", "key -> publish")  # how their threads' names begin
_CHECKPOINT = re.compile(r"Completed checkpoint .*\((\d+) bytes, checkpointDuration=(\d+) ms")


def _releases():
    yield COMMIT, first_release(), HARBOUR
    yield "this", THIS_RELEASE, ()


def _with_ratios(rows, figure):
    """How many times better than the first row each is."""
    first = None
    for row in rows:
        first = first or row[figure]
        yield row | {"ratio": first / row[figure]}


def moving(data, scratch):
    """What a large fleet takes beyond a small one, so that start-up does not count."""
    paths = [write_coast(data, scratch / f"{n}.csv", n, moving=True) for n in (2000, 100_000)]

    def row(name, program, flags):
        small, large = (job(name, path, scratch, *flags, program=program) for path in paths)
        core_s, count = (large[key] - small[key] for key in ("core-s", "predictions"))
        kept = {key: large[key] for key in ("case", "live objects", "peak GB", "fell back %")}
        return kept | {"core-s a step and million": 1e6 * core_s / count}

    cases = (*_releases(), ("this, kinematic", THIS_RELEASE, ("--predictor", "kinematic")))
    return _with_ratios((row(*case) for case in cases), "core-s a step and million")


def week(data, scratch):
    cases = (*_releases(), ("this, no alerts", THIS_RELEASE, ("--no-alerts",)))
    rows = (job(name, data / HARBOUR_WEEK, scratch, *x, program=each) for name, each, x in cases)
    return _with_ratios(rows, "seconds")


def dense(data, scratch):
    cases = (
        (COMMIT, first_release(), ()),
        ("this", THIS_RELEASE, ()),
        ("this, Parquet", THIS_RELEASE, ("--output-format", "parquet")),
    )
    rows = (job(name, data / TAXIS, scratch, *URBAN, *x, program=each) for name, each, x in cases)
    return _with_ratios(rows, "written GB")


def _from_kafka(topic, scratch, program, *flags):
    """The cost, and the bytes and milliseconds of each checkpoint."""
    state, out = scratch / "state", topic._replace(name="results")
    where = ("--out", out, "--state", state, "--overwrite")
    cost = comove("run", topic, *where, "--bounded", "--parallelism", 2, *flags, program=program)
    found = _CHECKPOINT.findall((state / "flink.log").read_text(errors="replace"))
    shutil.rmtree(state)
    return cost, [tuple(map(int, each)) for each in found]


def messages(data, scratch):
    """The whole job with no forecasts: what many messages take beyond a few."""
    with Broker(scratch / "kafka") as broker:
        (few, fewer), (many, more) = (
            fill(broker.address, f"in-{n}", write_coast(data, scratch / "in.csv", n, moving=True))
            for n in (2000, 300_000)
        )

        def row(name, program):
            _, small, large = (  # the first run may fetch Kafka's jars
                _from_kafka(topic, scratch, program, "--horizon", "0min")[0]
                for topic in (few, few, many)
            )
            core_s = 1e6 * (large.core_s - small.core_s) / (more - fewer)
            return {"case": name, "messages": more, "core-s a million": core_s}

        yield from _with_ratios(
            (row(name, each) for name, each, _ in _releases()), "core-s a million"
        )


def goal(data, scratch):
    """A million objects under way, from Kafka to Kafka. The broker shares the cores."""
    with Broker(scratch / "kafka") as broker:
        path = write_coast(data, scratch / "in.csv", 1_000_000, moving=True)
        topic, count = fill(broker.address, "in", path)

        def row(name, program, flags):
            cost, checkpoints = _from_kafka(topic, scratch, program, *flags)
            serial_s = sum(s for thread, s in cost.threads.items() if thread.startswith(_SERIAL))
            return {
                "case": name,
                "messages": count,
                "seconds": cost.seconds,
                "× real time": COAST_MINUTES * 60 / cost.seconds,
                "core-s a step": cost.core_s / COAST_MINUTES,
                "peak GB": cost.gigabytes,
                "serial %": 100 * serial_s / cost.core_s,
                "largest checkpoint GB": max(size for size, _ in checkpoints) / 1e9,
                "median checkpoint s": statistics.median(ms for _, ms in checkpoints) / 1000,
            }

        yield from _with_ratios((row(*case) for case in _releases()), "seconds")
