"""The whole job on files. Each suite yields rows of figures."""

import numpy as np

from benchmarks.commands import job
from benchmarks.fleets import (
    COAST,
    COAST_MINUTES,
    HARBOUR_HOUR,
    load,
    write_coast,
    write_ring,
)


def growth(data, scratch):
    for vessels, rounds in ((10_000, 1), (100_000, 1), (10_000, 10)):
        path = write_coast(data, scratch / "coast.csv", vessels, rounds, moving=True)
        yield job(f"{vessels:,} under way, {rounds * COAST_MINUTES} min", path, scratch)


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
