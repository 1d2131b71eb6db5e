"""Results for the page to show, made without Flink."""

import json

from flink_job.output.results import RUN_FILES, output_folder, write_results
from flink_job.predictors import load_predictor
from flink_job.units import format_time
from tests import scenes
from tests.scenes import T0, at, convoy, reports, sailing

KINEMATIC = {"predictor": "kinematic"}
HOSTILE = "</script><img src=x onerror=alert(1)>"


def meeting(**origin):
    """Convoy abc sails for 40 minutes. To its north, two tugs join a third boat from 17 to 27."""
    minutes = range(41)
    tugs = [
        (name, T0 + 60 * m, *at(300 * m, north_m + 200 * abs(m - 22), **origin))
        for name, north_m in (("tug-1", 5350), ("tug-2", 5400))
        for m in minutes
    ]
    return convoy(minutes, **origin) + sailing(HOSTILE, minutes, 5000, **origin) + tugs


def clock(minute):
    return format_time(1000 * (T0 + 60 * minute))[11:16]


def chunks_of(rows, chosen):
    return sorted(scenes.chunks_of([reports(rows)] if rows else [], chosen))


def write_run(path, rows, chosen):
    times = [format_time(1000 * row[1]) for row in rows]
    facts = {
        "objects": len({row[0] for row in rows}),
        "first_report": min(times, default=None),
        "last_report": max(times, default=None),
        "predictor": load_predictor(chosen).description,
    }
    with output_folder(path, RUN_FILES, overwrite=False) as folder:
        write_results(folder, chunks_of(rows, chosen), chosen, facts)
    return path


def lines_of(path):
    return list(map(json.loads, path.read_bytes().splitlines()))


def rewrite(folder, output, change):
    """Puts the list `change(line)` in the place of each line, as if the run had written that."""
    path, summary = folder / f"{output}.jsonl", json.loads((folder / "summary.json").read_text())
    lines = [new for line in lines_of(path) for new in change(line)]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary["lines"][output] = len(lines)
    (folder / "summary.json").write_text(json.dumps(summary))
