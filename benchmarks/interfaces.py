"""The other commands and the Python API, each on a small and a large input."""

import json
import time

import pandas as pd

from benchmarks.commands import comove
from benchmarks.fleets import write_coast, write_days, write_weeks
from flink_job import api as python_api
from flink_job.output.files import lines_of
from flink_job.runtime.servers import Broker
from flink_job.settings import OUTPUT_FORMATS


def _timed(case, *arguments):
    seconds, gigabytes, *_ = comove(*arguments)
    return {"case": case, "seconds": seconds, "peak GB": gigabytes}


def _inputs(data, scratch):
    yield "harbour", write_days(data, scratch / "harbour.csv")
    yield "coast", write_coast(data, scratch / "coast.csv", 110_000)


def commands(data, scratch):
    yield _timed("--help", "--help")
    yield _timed("demo", "demo", "--out", scratch / "demo")
    for case, path in _inputs(data, scratch):
        run, other = (("--overwrite", "--out", scratch / name) for name in ("run", "other"))
        for form in OUTPUT_FORMATS:
            yield _timed(f"run, {form}, {case}", "run", path, *run, "--output-format", form)
            yield _timed(f"report, {form}, {case}", "report", scratch / "run")
        yield _timed(f"report with files, {case}", "report", scratch / "run", "--geojson", "--xlsx")
        yield _from_python(case, path, scratch / "run")
        yield _timed(f"train a seed, {case}", "train", path, "--predictor", "auto", *other)
        yield _timed(f"evaluate, {case}", "evaluate", path, "--horizon", "10min", *other)


def _from_python(case, path, folder):
    reports, began = pd.read_csv(path, dtype={"id": str}), time.monotonic()
    results = python_api.run(reports, progress=False)
    seconds = time.monotonic() - began
    for name in ("clusters", "forecasts", "transitions", "alerts"):
        centres = [json.loads(line)["centre"] for line in lines_of(folder, name)]
        if getattr(results, name).centre.tolist() != centres:
            raise SystemExit(f"the API and the job disagree on the {name} of the {case}")
    return {"case": f"comove.run, {case}", "seconds": seconds, "peak GB": ""}


def training(data, scratch):
    for weeks in (1, 10):
        path, out = write_weeks(data, scratch / "weeks.csv", weeks), scratch / f"model-{weeks}"
        yield _timed(f"train, {5 * weeks} harbour days", "train", path, "--out", out)


def backfill(data, scratch):
    with Broker(scratch / "kafka") as broker:
        for name, path in _inputs(data, scratch):
            topic = f"kafka://{broker.address}/{name}"
            yield _timed(f"replay, {name}", "replay", path, "--to", topic)
            where = ("--out", f"{topic}-out", "--state", scratch / name)
            yield _timed(f"run --bounded, {name}", "run", topic, *where, "--bounded")
