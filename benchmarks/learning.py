"""The learning curve of `auto`: its error at 10 minutes against the hours of stream behind it.

python -m benchmarks.learning DATA [SET ...]

The cases are those of `comove evaluate`, but no clusters are forecast, so months take minutes.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from flink_job.training.history import History, true_moves

from benchmarks import fleets
from flink_job.evaluation.baselines import DeadReckoning
from flink_job.memory.tiles import by_region
from flink_job.predictors import Kinematic, load_predictor
from flink_job.predictors.base import UNDER_WAY_MPS, Cases, last_velocity_mps
from flink_job.settings import Settings
from flink_job.stages.follow import follow
from flink_job.tracks.reports import Reports, step_of
from flink_job.tracks.tracks import Tracks
from flink_job.units import parse_time

SETS = {  # the file, its settings, and where the scored period begins
    "harbour": (fleets.HARBOUR_WEEK, {}, fleets.HARBOUR_TEST_DAY),
    "brest": ("brest_2015_10_12.csv.gz", {}, "2015-12-01"),
    "seine": ("seine_vernon_2016_5days.csv.gz", {}, "2016-04-09"),
    "taxis": (fleets.TAXIS, {"profile": "urban", "max-gap": "11min"}, "2008-02-04T04:00"),
    "geolife": ("geolife_2009_02.csv.gz", {"profile": "urban"}, "2009-02-15"),
}
HOURS = (0, 1, 3, 6, 12, 24, 48, 120, 360, 720, 1440, np.inf)
_HOUR_MS, _AHEAD_MS = 3_600_000, 600_000


def steps(reports, settings):
    """Each step at which an object is alive, with the tracks."""
    tracks, due_ms = Tracks.none(), 0
    for now_ms, batch in reports.grouped(step_of(reports.time_ms, settings.step_ms)):
        while len(tracks.ids) and (due_ms := due_ms + settings.step_ms) < now_ms:
            tracks, _ = follow(tracks, Reports.none(), due_ms, settings)
            yield due_ms, tracks
        (tracks, _), due_ms = follow(tracks, batch, now_ms, settings), now_ms
        yield now_ms, tracks


def errors(reports, settings):
    """A row per case: its time, and the errors of auto, dead reckoning and kinematic."""
    history, auto, regions, rows = History.of([reports], settings), load_predictor(settings), {}, []
    ends, times_ms, offsets = history.segment_ends(), history.points.time_ms, history.points.offsets
    names = np.repeat(np.arange(len(history.ids)) << 42, np.diff(offsets)) + times_ms
    for now_ms, tracks in steps(reports, settings):
        for region, visitors in by_region(tracks):
            learner = regions.get(region) or regions.setdefault(region, auto.for_region(region))
            learner.update(visitors, now_ms)
            ids, points = visitors.ids, visitors.points
            if not visitors.inside.any():
                continue
            cases = Cases(ids, points.offsets[1:] - 1, points).take(visitors.inside)
            heard_ms = points.time_ms[cases.last]
            ahead_s = ((now_ms + _AHEAD_MS - heard_ms[:, None]) / 1000).astype(np.float32)
            said = learner.predict(cases, ahead_s).moves_m
            at = names.searchsorted((history.ids.searchsorted(cases.ids) << 42) + heard_ms)
            wanted = np.hypot(*last_velocity_mps(points, cases.last).T) >= UNDER_WAY_MPS
            wanted &= now_ms - heard_ms <= settings.max_gap_ms / 2
            wanted &= times_ms[ends[at]] >= now_ms + settings.horizon_ms
            if wanted.any():
                cases, at, ahead_s = cases.take(wanted), at[wanted], ahead_s[wanted]
                plain = (
                    each.predict(cases, ahead_s).moves_m for each in (DeadReckoning(), Kinematic())
                )
                misses = np.hstack((said[wanted], *plain)) - true_moves(
                    history.points, at, ends[at], ahead_s
                )
                rows.append(np.column_stack((np.full(len(at), now_ms), np.hypot(*misses.T).T)))
    return np.concatenate(rows)


def show(name, rows):
    if len(rows):
        auto, reckoned, kinematic = rows[:, 1:].mean(axis=0)
        print(f"{name:>24} {len(rows):>9,} {auto:>7,.0f} {reckoned:>15,.0f} {kinematic:>10,.0f}")


def report(name, rows, first_ms, scored_ms):
    print(f"{name:<24} {'cases':>9} {'auto':>7} {'dead reckoning':>15} {'kinematic':>10}")
    hours = (rows[:, 0] - first_ms) // _HOUR_MS
    show("scored", rows[rows[:, 0] >= scored_ms])
    show("first hour of 100 cases", rows[hours == np.argmax(np.bincount(hours.astype(int)) >= 100)])
    for low, high in itertools.pairwise(HOURS):
        show(f"{low} to {high} h", rows[(hours >= low) & (hours < high)])


def main(data, names):
    for name in names or SETS:
        file, flags, scored = SETS[name]
        settings = Settings.parse(flags)
        reports = fleets.load(data / file, settings)
        report(name, errors(reports, settings), reports.time_ms.min(), parse_time(scored))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
