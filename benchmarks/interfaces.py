"""The other commands and the Python API, each on a small and a large input."""

import json
import time

import pandas as pd

from benchmarks.commands import comove
from benchmarks.fleets import HARBOUR_TEST_DAY, HARBOUR_WEEK, write_coast, write_weeks
from flink_job import api as python_api
from flink_job.runtime.servers import Broker

MODEL = ("--model", "harbour")


def _timed(case, *arguments):
    seconds, gigabytes = comove(*arguments)
    return {"case": case, "seconds": seconds, "peak GB": gigabytes}


def commands(data, scratch):
    week, coast = data / HARBOUR_WEEK, write_coast(data, scratch / "coast.csv", 110_000)
    yield _timed("--help", "--help")
    yield _timed("demo", "demo", "--out", scratch / "demo")
    scored = ("evaluate", *MODEL, "--overwrite", "--out", scratch / "scores")
    yield _timed("evaluate, two harbour days", *scored, week, "--from", HARBOUR_TEST_DAY)
    yield _timed("evaluate, 110,000 vessels", *scored, coast, "--horizon", "10min")
    for case, path in (("harbour week", week), ("110,000 vessels", coast)):
        comove("run", path, *MODEL, "--overwrite", "--out", scratch / "run")
        yield _timed(f"report, {case}", "report", scratch / "run")


def training(data, scratch):
    for weeks in (1, 10):
        path, out = write_weeks(data, scratch / "weeks.csv", weeks), scratch / f"model-{weeks}"
        yield _timed(f"train, {5 * weeks} harbour days", "train", path, "--out", out)


def api(data, scratch):
    coast = write_coast(data, scratch / "coast.csv", 110_000)
    for case, path in (("harbour week", data / HARBOUR_WEEK), ("110,000 vessels", coast)):
        job_s, _ = comove("run", path, *MODEL, "--overwrite", "--out", scratch / "run")
        reports, began = pd.read_csv(path, dtype={"id": str}), time.monotonic()
        results = python_api.run(reports, model="harbour")
        seconds = time.monotonic() - began
        for name in ("clusters", "forecasts", "transitions", "alerts"):
            lines = (scratch / "run" / f"{name}.jsonl").read_bytes().splitlines()
            if getattr(results, name).centre.tolist() != [json.loads(x)["centre"] for x in lines]:
                raise SystemExit(f"the API and the job disagree on the {name} of {case}")
        yield {"case": case, "api.run s": seconds, "comove run s": job_s, "ratio": job_s / seconds}


def backfill(data, scratch):
    coast = write_coast(data, scratch / "coast.csv", 110_000)
    with Broker(scratch / "kafka") as broker:
        for name, path in (("harbour-week", data / HARBOUR_WEEK), ("110000-vessels", coast)):
            topic = f"kafka://{broker.address}/{name}"
            yield _timed(f"replay, {name}", "replay", path, "--to", topic)
            where = ("--out", f"{topic}-out", "--state", scratch / name)
            yield _timed(f"run --bounded, {name}", "run", topic, *where, *MODEL, "--bounded")
