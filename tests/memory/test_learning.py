"""`auto` on a stream: what it learns, what it forgets, and that a restart changes nothing."""

import numpy as np
import pytest

from flink_job.arrays import id_digests
from flink_job.memory.index import Samples
from flink_job.memory.store import Memory
from flink_job.memory.tiles import Visitors, by_region
from flink_job.predictors import load_predictor
from flink_job.stages.engine import Engine
from flink_job.stages.follow import follow
from flink_job.stages.predict import learn_and_predict
from flink_job.state import formats
from flink_job.tracks.reports import step_of
from flink_job.tracks.tracks import Tracks
from tests import plain
from tests.scenes import T0, at, minute, output_bytes, outputs, reports, sailing, settings

EVICTING = [{"memory": "40min"}, {"memory_size": 400, "memory": "1h"}]


def round_a_bend(name, start_min, metres=300, **origin):
    """Twelve minutes east, and then north."""
    return [
        (
            name,
            T0 + 60 * (start_min + m),
            *at(metres * min(m - 12, 0), metres * max(m - 12, 0), **origin),
        )
        for m in range(40)
    ]


def miss_m(rows, name, issued, **flags):
    """Ten minutes ahead."""
    lines = outputs(rows, settings(positions=True, **flags))["positions"]
    [line] = [
        line
        for line in lines
        if (line["id"], minute(line["issued"]), minute(line["time"])) == (name, issued, issued + 10)
    ]
    [true] = [row[2:] for row in rows if row[:2] == (name, T0 + 60 * (issued + 10))]
    return plain.distance_m((line["lon"], line["lat"]), true)


@pytest.mark.parametrize(
    "where",
    [
        {},
        {"lon": 179.999, "lat": -42.001},  # at the corner of four tiles
        {"lon": -31.0, "lat": 83.0},
        {"metres": 80},
        {"metres": 1200},
    ],
)
def test_a_stranger_is_expected_to_take_the_bend_that_others_took(where):
    rows = [row for k in range(7) for row in round_a_bend(f"v{k}", 47 * k, **where)]
    way_m = 10 * where.get("metres", 300)
    assert miss_m(rows, "v6", 47 * 6 + 8) < 0.15 * way_m
    assert miss_m(rows, "v6", 47 * 6 + 8, memory="0d") > 0.6 * way_m


def test_a_bend_is_forgotten_after_the_memorys_time():
    rows = [row for k in range(4) for row in round_a_bend(f"v{k}", 47 * k)]
    rows += round_a_bend("late", 1500)
    assert (
        miss_m(rows, "late", 1508, memory="2d")
        < 600
        < 2000
        < miss_m(rows, "late", 1508, memory="20h")
    )


def test_the_stream_teaches_it_to_distrust_its_network():
    """Each boat turns back after five minutes, so standing still is the best guess."""
    random = np.random.default_rng(0)
    rows = []
    for k in range(40):
        origin, phase = {"lon": 10 + k % 8 * 0.2, "lat": k // 8 * 0.2}, random.integers(10)
        rows += [
            (f"v{k}", T0 + 60 * m, *at(300 * abs((m + phase) % 10 - 5), 0, **origin))
            for m in range(90)
        ]
    errors_m = []
    for step in Engine(settings(memory="0d")).run([reports(rows)]):
        if step.forecast and (learning := step.forecast.predicted.learning).checked:
            errors_m.append(
                (learning.error_m / learning.checked, learning.reckoned_error_m / learning.checked)
            )
    assert errors_m[-1][1] == pytest.approx(3000, rel=0.01)
    assert errors_m[-1][0] < errors_m[0][0] / 2


def test_on_open_water_it_holds_a_steady_course():
    assert miss_m(sailing("a", range(30)), "a", 9) < 1


@pytest.mark.parametrize("flags", EVICTING)
def test_a_forecast_uses_no_later_report(harbour_rows, flags):
    rows = harbour_rows[:4000]
    cut = rows[3000][1] // 60 * 60
    whole, early = (
        outputs(some, settings(positions=True, **flags))["positions"]
        for some in (rows, [row for row in rows if row[1] <= cut])
    )
    assert len(early) > 10_000
    assert whole[: len(early)] == early


@pytest.mark.parametrize("flags", EVICTING)
def test_neither_restarts_nor_the_order_of_shards_change_an_answer(harbour_rows, flags):
    chosen, random = settings(**flags), np.random.default_rng(0)
    first, everything = load_predictor(chosen), reports(harbour_rows[:3500])
    tracks, steady, stored, dropped = Tracks.none(), {}, {}, 0
    for now_ms, batch in everything.grouped(step_of(everything.time_ms, chosen.step_ms)):
        tracks, _ = follow(tracks, batch, now_ms, chosen)
        for region, visitors in by_region(tracks):
            learner = steady.setdefault(region, first.for_region(region))
            expected = learn_and_predict(visitors, now_ms, learner, chosen)
            state = stored.setdefault(region, {})
            restarted = first.for_region(region, map(formats.decode, reversed(state.values())))
            shards = [
                Visitors(
                    visitors.ids[rows], visitors.points.take(rows), *(c[rows] for c in visitors[2:])
                )
                for rows in np.array_split(random.permutation(len(visitors.ids)), 3)
            ]
            got = learn_and_predict(Visitors.joined(shards), now_ms, restarted, chosen)
            for name, value in restarted.changes().items():
                dropped += value is None
                state.pop(name, None) if value is None else state.update(
                    {name: formats.encode(value)}
                )
            assert restarted.learning() == learner.learning()
            assert learner.learning().remembered <= chosen.memory_size
            if expected:
                order = np.argsort(got.ids)
                np.testing.assert_array_equal(got.positions.lon[:, order], expected.positions.lon)
                np.testing.assert_array_equal(got.miss_chance[:, order], expected.miss_chance)
    assert dropped > 10


def test_a_silent_region_ends_up_with_no_state():
    chosen, rows = settings(memory="2h"), reports(sailing("a", range(60)))
    learner, tracks, state = load_predictor(chosen).for_region(0), Tracks.none(), {}
    for now_ms, batch in rows.grouped(rows.time_ms):
        tracks, _ = follow(tracks, batch, now_ms, chosen)
        learn_and_predict(next(by_region(tracks))[1], now_ms, learner, chosen)
    assert learner.learning().remembered == 60
    while (due_ms := learner.forget(now_ms)) is not None:
        assert due_ms > now_ms
        assert not learner.learning().remembered or now_ms < (T0 + 3 * 3600) * 1000
        state, now_ms = state | learner.changes(), due_ms
    assert len(state) > 5
    assert not any((state | learner.changes()).values())


def test_too_much_traffic_leaves_hours_of_some_objects():
    chosen = settings(memory_size=1000)
    rows = reports([row for k in range(60) for row in sailing(f"v{k}", range(300), 500 * k)])
    memory, tracks = Memory(chosen), Tracks.none()
    for now_ms, batch in rows.grouped(rows.time_ms):
        tracks, _ = follow(tracks, batch, now_ms, chosen)
        visitors = next(each for _, each in by_region(tracks) if each.inside.all())
        memory.remember(visitors, id_digests(visitors.ids), np.arange(60), now_ms)
    owner, _, time_ms, _, joined = Samples.chained([piece.samples for piece in memory.pieces])
    assert 800 < len(owner) <= 1000
    assert np.ptp(time_ms) > 2 * 3_600_000
    assert len(set(owner)) == 6
    assert joined.all()


def test_batches_of_the_input_make_no_difference(harbour_rows):
    rows, chosen = harbour_rows[:1500], settings(memory="20min")
    batches = [reports(rows[start : start + 137]) for start in range(0, len(rows), 137)]
    assert output_bytes(batches, chosen) == output_bytes([reports(rows)], chosen)
