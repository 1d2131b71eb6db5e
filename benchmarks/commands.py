"""Time a whole `comove` command, start-up included, and watch its memory."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from flink_job.units import parse_time

THIS_RELEASE = Path(sys.executable).with_name("comove")


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of the resident memory of all its processes together
    core_s: float
    threads: Counter  # core-seconds by name, as last seen


def comove(*arguments, program=THIS_RELEASE):
    began, peak, used, names = time.monotonic(), 0, {}, {}
    command, before_s = list(map(str, (program, *arguments))), sum(os.times()[2:4])
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    for look in itertools.count():
        with suppress(psutil.Error, OSError):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(each.memory_info().rss for each in family))
            for thread in (x for each in family if not look % 10 for x in each.threads()):
                names[thread.id] = Path(f"/proc/{thread.id}/comm").read_text().strip()
                used[thread.id] = thread.user_time + thread.system_time
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.2):
                raise SystemExit(f"failed: {' '.join(command)}")
            break
    threads = Counter()
    for thread, core_s in used.items():
        threads[names[thread]] += core_s
    return Cost(time.monotonic() - began, peak / 1e9, sum(os.times()[2:4]) - before_s, threads)


def job(case, path, scratch, *flags, program=THIS_RELEASE):
    """A row of figures for one file run."""
    out = scratch / "out"
    cost = comove("run", path, "--out", out, *flags, program=program)
    summary = json.loads((out / "summary.json").read_text())
    written = sum(file.stat().st_size for file in out.iterdir())
    shutil.rmtree(out)
    first_ms, last_ms = (parse_time(summary[key]) for key in ("first_report", "last_report"))
    return {
        "case": case,
        "live objects": summary["most_live_objects"],
        "seconds": cost.seconds,
        "× real time": (last_ms - first_ms) / 1000 / cost.seconds,
        "reports/s": round(summary["reports"]["read"] / cost.seconds),
        "core-s": cost.core_s,
        "predictions": summary["predictions"],
        "peak GB": cost.gigabytes,
        "written GB": written / 1e9,
        "crowded slices": summary["crowded_slices"],
        "fell back %": 100 * summary["fallbacks"] / max(1, summary["predictions"]),
    }
