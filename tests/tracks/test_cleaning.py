import math

import numpy as np
import pytest

from flink_job.settings import Settings
from flink_job.stages.engine import Engine
from flink_job.state import formats
from flink_job.tracks.cleaning import extend_tracks, judge
from flink_job.tracks.reports import Reason, step_of
from flink_job.tracks.tracks import Tracks
from tests import plain
from tests.scenes import METRE, T0, at, convoy, reports

FAR = 50_000


def verdicts(rows, batches=1):
    """Rejected (reason, raw) pairs, and the kept points."""
    tracks, rejected = Tracks.none(), []
    times = sorted({row[1] for row in rows})
    for part in np.array_split(times, batches):
        tracks, (reason, _, raw) = extend_tracks(
            tracks, reports([row for row in rows if row[1] in part]), Settings()
        )
        texts = np.split(raw.data, raw.offsets[1:-1])[: len(reason)]
        rejected += zip(map(Reason, reason), map(bytes, texts), strict=True)
    return sorted(rejected), [column.tolist() for column in tracks.points]


@pytest.mark.parametrize(
    ("north_m", "rejected_minutes", "joined"),
    [
        ([0, 0, FAR, 0, 0], [2], [0, 1, 1, 1]),
        ([0, 0, FAR, FAR, FAR, FAR], [2, 3], [0, 1, 0, 1]),
        ([FAR, 0, 0, 0, 0], [1], [0, 0, 1, 1]),
        ([0, FAR, 0, FAR, 0, FAR, FAR, 0], [1, 3, 5, 6], [0, 1, 1, 1]),
        ([0] * 5 + [FAR] * 4 + [0], [5, 6, 7, 8], [0, 1, 1, 1, 1, 1]),
        ([0] * 9 + [FAR] * 8, [9, 10, 11, 12, 13, 14], [0, *[1] * 8, 0, 1]),
    ],
    ids=[
        *("one-report jump", "lasting jump", "bad first report", "two boats with one id"),
        *("agreeing far fixes", "lasting jump of an old track"),
    ],
)
def test_speed_filter(north_m, rejected_minutes, joined):
    rows = [("a", T0 + 60 * m, *at(100 * m, north)) for m, north in enumerate(north_m)]
    rejected, points = verdicts(rows)
    assert rejected == [
        (Reason.JUMP, ",".join(map(str, rows[m])).encode()) for m in rejected_minutes
    ]
    assert points[4] == joined


@pytest.mark.parametrize(
    ("second", "place", "reason"),
    [
        (60, (181, 0), Reason.IMPOSSIBLE_POSITION),
        (60, (10, 91), Reason.IMPOSSIBLE_POSITION),
        (60, (math.inf, 0), Reason.IMPOSSIBLE_POSITION),
        (60, (0, 0), Reason.NO_POSITION),
        (60, (math.nan, 0), Reason.NO_POSITION),
        (0, at(0, 0), Reason.REPEAT),
        (0, at(50, 0), Reason.CONFLICT),
        (0.01, at(0, 0), Reason.TOO_FREQUENT),
    ],
)
def test_reasons(second, place, reason):
    rejected, points = verdicts([("a", T0, *at(0, 0)), ("a", T0 + second, *place)])
    assert [why for why, _ in rejected] == [reason]
    assert points[1] == [T0 * 1000]


@pytest.mark.parametrize("seed", range(30))
def test_order_and_batching_change_nothing_and_no_segment_is_impossible(seed):
    random = np.random.default_rng(seed)
    rows = [
        (f"v{random.integers(3)}", T0 + 30 * int(random.integers(90)), *at(*place))
        for place in random.choice([0, 100, 200, 2000, FAR], (120, 2), p=[0.4, 0.3, 0.1, 0.1, 0.1])
    ]
    rejected, points = verdicts(rows)
    assert verdicts(rows[::-1], batches=7) == (rejected, points)
    _, time_ms, lon, lat, joined = points
    assert len(rejected) + len(time_ms) == len(rows)
    for row in np.flatnonzero(joined):
        elapsed_s = (time_ms[row] - time_ms[row - 1]) / 1000
        length_m = plain.distance_m((lon[row], lat[row]), (lon[row - 1], lat[row - 1]))
        assert 0 < elapsed_s <= 360
        assert length_m / elapsed_s <= Settings().max_speed_mps


def walked(east_m, every_s=30):
    """The reasons of the rejects, and the metres east of the track's points."""
    rejected, points = verdicts([("a", T0 + every_s * k, *at(x, 0)) for k, x in enumerate(east_m)])
    return [why.name for why, _ in rejected], [round((lon - 10) / METRE) for lon in points[2]]


@pytest.mark.parametrize(
    "east_m",
    [
        [0, 150, 300, 300, 300, 450, 600],
        [0, 300, 500, 540, 540, 620, 900],
        [0, 0, 0, 0, 100, 300, 500],
        [0, 0, 3, 3, 3, 1, 1, 4, 4],
        [0, 150, *[300] * 15, 600],
    ],
    ids=["halt", "call at a pier", "departure", "drift at rest", "long stop"],
)
def test_a_real_stop_stays_one(east_m):
    assert walked(east_m) == ([], east_m)


def test_a_frozen_fix_is_moved_to_where_the_object_passed():
    assert walked([0, 150, 300, 300, 300, 750, 900]) == ([], [0, 150, 300, 450, 600, 750, 900])


def test_an_object_with_stale_fixes_can_still_stop():
    reasons, east_m = walked([0, 0, 300, 300, *[600] * 9])
    assert (reasons, east_m) == (["STALE"] * 6, [0, 150, 300, 600, 600, 600, 600])


def test_a_far_fix_does_not_come_within_reach_by_being_repeated():
    assert walked([0, 150, 300, *[4000] * 7, 1500]) == (["JUMP"] * 7, [0, 150, 300, 1500])


@pytest.mark.parametrize("seed", range(20))
def test_step_by_step_with_state_dropped_gives_the_same_verdicts(seed):
    random, chosen = np.random.default_rng(seed), Settings.parse({"max-gap": f"{6 + seed}min"})
    seconds = np.cumsum(random.choice([10, 20, 60, 200, 500], 300, p=[0.4, 0.3, 0.2, 0.09, 0.01]))
    fresh = np.maximum.accumulate(np.where(random.random(300) < 0.5, seconds, 0))
    north = np.repeat(random.choice([0, 0, 0, 3000, FAR], 60), 5)
    rows = [("a", T0 + t, *at(5 * f, n)) for t, f, n in zip(seconds, fresh, north, strict=True)]
    batch = reports(rows)._replace(error_m=random.choice(np.float32([0] * 9 + [262]), 300))
    tracks, stepped = Tracks.none(), []
    for now_ms, part in batch.grouped(step_of(batch.time_ms, chosen.step_ms)):
        tracks = tracks.still_needed(now_ms - chosen.step_ms - chosen.max_gap_ms)
        tracks, reasons = judge(formats.decode(formats.encode(tracks)), part, chosen)
        stepped += reasons.tolist()
    whole, reasons = judge(Tracks.none(), batch, chosen)
    assert stepped == reasons.tolist()
    assert {Reason.JUMP, Reason.STALE, Reason.IMPRECISE} <= set(stepped)
    assert tracks.points.lon.tolist() == whole.points.lon[-len(tracks.points.lon) :].tolist()


def test_a_long_id_widens_no_state_once_it_has_gone():
    engine = Engine(Settings())
    rows = convoy(range(90)) + convoy(range(5), ["x" * 100])
    list(engine.run_until(reports(rows), (T0 + 89 * 60) * 1000))
    for state in (engine.tracks, engine.observed, engine.ledger):
        assert all(array.itemsize <= 8 for array in formats.arrays_of(state).values())
