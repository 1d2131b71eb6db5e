"""The whole job on files. Each suite yields rows of figures."""

import time

import numpy as np

from benchmarks.commands import comove, job
from benchmarks.fleets import (
    COAST,
    COAST_MINUTES,
    HARBOUR_HOUR,
    HARBOUR_WEEK,
    TAXIS,
    load,
    write_coast,
    write_ring,
)
from flink_job.output.lines import observed_chunks, step_chunks
from flink_job.settings import Settings
from flink_job.stages.engine import Engine
from flink_job.stages.observe import observe

GRU = ("--model", "harbour", "--predictor", "gru")
DENSE = {"profile": "urban", "max-gap": "11min"}


def dense(data, scratch):
    flags = (f"--{flag}={value}" for flag, value in DENSE.items())
    yield job("taxis, 4 hours", data / TAXIS, scratch, *flags)


def wide(data, scratch):
    """The model knows this very coast, or `auto` and `routes` would only fall back."""
    path, model = write_coast(data, scratch / "coast.csv", 110_000, rounds=2), scratch / "model"
    cost = comove("train", path, "--out", model, "--horizon", "15min")
    print(f"Trained in {cost.seconds:.0f} s and {cost.gigabytes:.1f} GB.\n")
    for name in ("gru", "auto", "routes", "kinematic"):
        yield job(name, path, scratch, "--model", model, "--predictor", name)


def million(data, scratch):
    for vessels in (1_100_000, 3_300_000):
        yield job("gru", write_coast(data, scratch / "coast.csv", vessels), scratch, *GRU)


def growth(data, scratch):
    for vessels, rounds in ((11_000, 1), (110_000, 1), (11_000, 10)):
        path = write_coast(data, scratch / "coast.csv", vessels, rounds)
        yield job(f"{vessels:,} vessels, {rounds * COAST_MINUTES} min", path, scratch, *GRU)


def ingest(data, scratch):
    from benchmarks.record_job import reports_per_second

    path = write_coast(data, scratch / "coast.csv", 110_000, rounds=5)
    row = job("--horizon 0min", path, scratch, "--horizon", "0min")
    few = load(write_coast(data, scratch / "few.csv", 3000))
    _, firsts = np.unique(np.rec.fromarrays((few.time_ms, few.id)), return_index=True)
    baseline = reports_per_second(few.take(firsts), scratch)
    yield row | {"record at a time /s": round(baseline), "ratio": row["reports/s"] / baseline}


def unsorted(data, scratch):
    path = write_coast(data, scratch / "coast.csv", 110_000, rounds=21)
    yield job("20 million rows", path, scratch, "--horizon", "0min")


def crowds(data, scratch):
    everyone = ("--min-speed", "0kn")
    yield job("harbour, 3704 m", data / HARBOUR_HOUR, scratch, *everyone, "--distance", "3704m")
    yield job("US coast", data / COAST, scratch, *everyone)
    yield job("5,000 at a point", write_ring(scratch / "in.csv", 5000, 0), scratch, *everyone)
    yield job("2^50 cliques", write_ring(scratch / "in.csv", 100, 750.1), scratch, *everyone)


def week(data, scratch):
    yield job("harbour week, auto", data / HARBOUR_WEEK, scratch, "--model", "harbour")


def serial(data, scratch):
    """The share of a step's CPU time that the global operator takes."""
    cases = {
        "taxis": (data / TAXIS, DENSE),
        "coast, gru": (
            write_coast(data, scratch / "coast.csv", 110_000),
            {"model": "harbour", "predictor": "gru"},
        ),
    }
    for case, (path, flags) in cases.items():
        settings, reports = Settings.parse(flags), load(path)
        engine = Engine(settings)
        steps = engine.run([reports])
        for _ in range(14):
            next(steps)
        whole_s = serial_s = 0
        for _ in range(6):
            state, began = engine.observed, time.thread_time()
            step = next(steps)
            list(step_chunks(step, settings))
            middle = time.thread_time()
            _, again = observe(state, step.observed.parts, step.observed.now_ms, None, settings)
            list(observed_chunks(again, settings))
            whole_s, serial_s = whole_s + middle - began, serial_s + time.thread_time() - middle
        yield {"case": case, "CPU s a step": whole_s / 6, "serial %": 100 * serial_s / whole_s}
