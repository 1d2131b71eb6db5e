import functools
import itertools

import numpy as np
import pytest
from flink_job.training import route_mining
from flink_job.training.history import History
from flink_job.training.route_job import mine_on_flink
from flink_job.training.route_mining import MIN_RUN, join, mine_routes, segment
from flink_job.training.sampling import sampled

from flink_job.predictors import routes
from flink_job.predictors.bundle import Bundle
from flink_job.runtime.local import local_environment
from tests.scenes import T0, at, reports, settings

SPEED_MPS, REACH_S = 5, 1200


def trip(name, day, turn, minutes=40):
    """East for 20 minutes, then north or south."""
    places = ((300 * min(m, 20), turn * 300 * max(m - 20, 0)) for m in range(minutes))
    return [(name, T0 + 86_400 * day + 60 * m, *at(*place)) for m, place in enumerate(places)]


def paths_of(rows):
    return sampled(History.of([reports(rows)], settings()), REACH_S)


@pytest.mark.parametrize("seed", range(5))
def test_votes_follow_the_definition(seed):
    random = np.random.default_rng(seed)
    xyz_m = random.normal(0, 25, (6, 30, 3)).cumsum(axis=1).astype(np.float32)
    xyz_m[0, 17:] = np.nan
    expected = np.zeros((6, 30, 6))
    for a, b in itertools.permutations(range(6), 2):
        votes = enumerate(1 - np.linalg.norm(xyz_m[a] - xyz_m[b], axis=1) / 200)
        for near, run in itertools.groupby(votes, lambda vote: vote[1] > 0):
            run = list(run)
            for t, vote in run if near and len(run) >= MIN_RUN else ():
                expected[a, t, b] = vote
    assert expected.any()
    np.testing.assert_allclose(join(xyz_m, 200.0), expected, atol=1e-5)


def test_a_trip_is_cut_where_its_neighbours_change():
    votes = np.zeros((30, 4), np.float32)
    votes[:12, :2] = votes[12:, 2:] = 0.8
    assert segment(votes) == [(0, 12), (12, 30)]


@pytest.mark.parametrize(("name", "turn"), [("odd", -1), ("usual", 1), ("stranger", 1)])
def test_an_object_follows_its_own_route_or_else_the_usual_one(tmp_path, name, turn):
    rows = [row for day in range(6) for row in trip("usual", day, 1)]
    rows += [row for day in range(6, 8) for row in trip("odd", day, -1)]
    mine_routes(paths_of(rows), SPEED_MPS, REACH_S).save(tmp_path / "routes.npz")
    predictor = routes.Routes(Bundle(tmp_path, "", "", 900, REACH_S, SPEED_MPS, 10))
    now = History.of([reports(trip(name, 9, 0, minutes=16))], settings())
    prediction = predictor.predict(now.cases(np.array([15])), np.array([[900]], np.float32))
    assert not prediction.fell_back.any()
    np.testing.assert_allclose(prediction.moves_m[0, 0], [1500, 3000 * turn], atol=30)


@pytest.mark.flink
def test_mining_on_flink_finds_the_same(jvm, harbour_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(route_mining, "PARTITION_TRIPS", 40)
    paths, environment = (
        paths_of(harbour_rows),
        local_environment(jvm, settings(parallelism=2), tmp_path),
    )
    here = mine_routes(paths, SPEED_MPS, REACH_S)
    there = mine_routes(
        paths, SPEED_MPS, REACH_S, functools.partial(mine_on_flink, environment, tmp_path)
    )
    assert here.support.max() > 1
    assert len(list(tmp_path.glob("partition-*.npy"))) > 2
    assert all(map(np.array_equal, here, there))
