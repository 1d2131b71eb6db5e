import numpy as np
import pytest
from flink_job.training.history import History, true_moves

from flink_job.memory.tiles import region_of, tile_at
from flink_job.predictors import Kinematic, load_predictor
from flink_job.predictors.base import Cases, recent_legs
from flink_job.settings.method import PREDICTORS
from flink_job.stages.engine import Engine
from tests.scenes import T0, at, reports, sailing, settings

AHEAD_S = np.array([[60, 300, 600, 900]], np.float32)


def predictor_of(name):
    predictor = load_predictor(settings(model="harbour", predictor=name))
    return predictor.for_region(region_of(tile_at(-74.0, 40.7))) if name == "auto" else predictor


def history_of(rows):
    return History.of([reports(rows)], settings(max_speed="999kn"))


def last_case(rows):
    history = history_of(rows)
    return history.cases(history.points.offsets[1:] - 1)


def test_kinematic_holds_a_steady_course():
    moves_m = Kinematic().predict(last_case(sailing("a", range(5))), AHEAD_S).moves_m
    np.testing.assert_allclose(moves_m[0], [[300, 0], [1500, 0], [3000, 0], [4500, 0]], atol=0.1)


def test_kinematic_follows_a_slowing_object_to_rest():
    rows = [("a", T0 + 60 * m, *at(-15 * (10 - m) ** 2, 0)) for m in range(5)]
    moves_m = Kinematic().predict(last_case(rows), AHEAD_S).moves_m
    assert moves_m[0, -1, 0] == pytest.approx(15 * 6**2, rel=0.01)


@pytest.mark.parametrize(
    ("rows", "falls_back"),
    [
        (sailing("a", [0]), True),
        (sailing("a", [0, 1]), True),
        (sailing("a", range(5), speed_mps=200), True),
        (sailing("a", range(5)), False),
    ],
)
def test_the_gru_leaves_short_tracks_and_unseen_speeds_to_kinematic(rows, falls_back):
    gru = load_predictor(settings(model="harbour", predictor="gru"))
    futures_m, _, fell_back, _ = gru.predict(last_case(rows), AHEAD_S)
    assert fell_back.tolist() == [falls_back]
    assert np.array_equal(futures_m, Kinematic().predict(last_case(rows), AHEAD_S)[0]) == falls_back


@pytest.mark.parametrize("flags", [{}, {"lon": -74.03, "lat": 40.68, "speed_mps": 60}])
def test_other_waters_and_unseen_speeds_are_left_to_kinematic_by_routes(flags):
    case = last_case(sailing("a", range(3), **flags))
    prediction = predictor_of("routes").predict(case, AHEAD_S)
    assert prediction.fell_back.all()
    assert np.array_equal(prediction.moves_m, Kinematic().predict(case, AHEAD_S).moves_m)


def test_the_models_beat_dead_reckoning_on_a_day_they_have_not_seen(harbour_rows):
    history = history_of(harbour_rows)
    rows = history.spaced_rows()
    ahead_s = AHEAD_S.repeat(len(rows), axis=0)
    true = true_moves(history.points, rows, history.segment_ends()[rows], ahead_s)
    legs = recent_legs(history.points, rows, 1)
    reckoned = legs[..., :2] / legs[..., 2:] * ahead_s[..., None]
    best_first = [
        predictor_of(name).predict(history.cases(rows), ahead_s).moves_m
        for name in ("auto", "routes", "gru")
    ]
    scored = np.isfinite(true[:, -1, 0]) & (np.hypot(*reckoned[:, 0].T) > 60)
    errors = [np.linalg.norm(x - true, axis=2)[scored].mean(0) for x in (*best_first, reckoned)]
    assert scored.sum() > 1000
    assert (np.diff(errors, axis=0) > 0).all()


@pytest.mark.parametrize("name", PREDICTORS)
def test_an_answer_does_not_depend_on_its_batch(harbour_rows, name):
    history = history_of(harbour_rows)
    predictor = predictor_of(name)
    cases = history.cases(history.spaced_rows()[::9])
    ahead_s = np.random.default_rng(0).uniform(1, 900, (len(cases.last), 21)).astype(np.float32)
    whole = predictor.predict(cases, ahead_s)
    for start, size, times in [(0, 1, 21), (5, 1, 1), (7, 2, 16), (11, 33, 15), (50, 200, 3)]:
        rows = slice(start, start + size)
        part = predictor.predict(cases.take(rows), ahead_s[rows, :times].copy())
        assert np.array_equal(part.moves_m, whole.moves_m[rows, :times])
        assert part.chances is None or np.array_equal(part.chances, whole.chances[rows, :times])


def test_the_job_and_training_see_the_same_legs(harbour_rows):
    rows = harbour_rows[:1500]
    history = History.of([reports(rows)], settings())
    everything = history.cases(np.arange(len(history.points.time_ms)))
    keys = zip(everything.ids, history.points.time_ms, strict=True)
    expected = dict(zip(keys, recent_legs(history.points, everything.last, 20), strict=True))
    engine = Engine(settings(horizon="0min"), Kinematic())
    for _ in engine.run([reports(rows)]):
        ids, last, points = Cases.latest(engine.tracks)
        for name, row, legs in zip(ids, last, recent_legs(points, last, 20), strict=True):
            assert np.array_equal(legs, expected[name, points.time_ms[row]])
