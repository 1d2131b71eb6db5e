"""Run comove beside its baselines, check that they agree, and print ratios and peak memory."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.detection import detection
from benchmarks.goal import dense, goal, messages, moving, week
from benchmarks.interfaces import backfill, commands, training
from benchmarks.jobs import crowds, growth, ingest, unsorted
from benchmarks.state import state
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import Settings

SUITES = (
    *(moving, messages, dense, week, goal, state, growth),
    *(detection, ingest, unsorted, crowds, commands, training, backfill),
)


def main():
    suites = {suite.__name__: suite for suite in SUITES}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/speed.md")
    parser.add_argument("--only", nargs="+", choices=suites, default=suites)
    options = parser.parse_args()
    warm_up(Settings(model="harbour"))
    for name in options.only:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as scratch:
            for number, row in enumerate(suites[name](options.data, Path(scratch))):
                if not number:
                    print("|", " | ".join(row), "|\n|" + "---|" * len(row))
                print("|", " | ".join(map(_shown, row.values())), "|", flush=True)


def _shown(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
