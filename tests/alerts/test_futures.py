import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

from flink_job.alerts.futures import FUTURES, SURE, Paths, Rules, drawn_groups, pairs_in_reach
from flink_job.alerts.odds import Odds
from flink_job.alerts.sets import BEST_PATH, Sets, vote
from flink_job.geometry import EARTH_RADIUS_M

NO_ROLES = np.empty(0, np.uint8)


def paths_at(east_north_m, miss_m=0.0, going=SURE):
    shape = east_north_m.shape[:2]
    xyz_m = np.concatenate((np.full((*shape, 1), EARTH_RADIUS_M), east_north_m), axis=2)
    speed_mps = np.where(np.isnan(xyz_m[..., 1]), np.nan, 5).astype(np.float32)
    return Paths(
        xyz_m, speed_mps, np.full(shape, miss_m, np.float32), np.full(shape, going, np.uint8)
    )


def groups_in(paths, rules):
    count = paths.going.shape[1]
    pairs, complete = pairs_in_reach(paths, rules.distance_m, 10_000)
    assert complete
    lots = np.random.default_rng(0).integers(2**63, size=count).astype(np.uint64) * np.uint64(3)
    sets = drawn_groups(paths, pairs, rules, lots, np.ones(count, bool), NO_ROLES)
    members = np.split(sets.members, np.cumsum(sets.sizes)[:-1]) if len(sets.sizes) else []
    return list(zip(sets.source, sets.start, map(frozenset, members), strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_without_doubt_every_future_has_the_groups_of_the_definition(seed):
    random, size, age = np.random.default_rng(seed), 2 + seed % 2, seed % 3
    places = random.uniform(0, 7000, (25, 2)) + random.normal(0, 250, (14, 25, 2)).cumsum(axis=0)
    places[:3, :4] = np.nan
    near = [
        {
            pair
            for pair in itertools.combinations(range(25), 2)
            if np.hypot(*(now[pair[0]] - now[pair[1]])) <= 1000
        }
        for now in places
    ]

    def clusters(k, age):
        graph = nx.Graph(set.intersection(*near[max(k - age, 0) : k + 1]))
        return [frozenset(each) for each in nx.connected_components(graph) if len(each) >= size]

    expected = {
        (k - age, members)
        for k in range(5, 14)
        for members in clusters(k, age)
        if 2 * len(members.difference(*clusters(k, age + 1))) > len(members)
    }
    found = groups_in(paths_at(places), Rules(1000.0, size, age, 0.5, np.inf, 60.0, 4))
    assert set(found) == {(future, *each) for future in range(FUTURES) for each in expected}
    assert expected


def test_an_object_stops_in_its_share_of_the_futures():
    places = np.zeros((8, 2, 2))
    places[:4, 1, 0] = 5000
    paths = paths_at(places)
    paths.going[:, 0] = SURE // 4
    assert len(groups_in(paths, Rules(1000.0, 2, 1, 0.5, np.inf, 60.0, 2))) == FUTURES // 4


def test_a_crowd_has_too_many_pairs():
    assert not pairs_in_reach(paths_at(np.zeros((3, 200, 2))), 10.0, 1000)[1]


def test_like_sets_vote_for_one_candidate():
    voters = [("012", 5, 0), ("012", 6, 1), ("013", 9, 2), ("012", 20, 3), ("45", 5, 0)]
    voters += [("0127", 5, BEST_PATH)]
    members = np.array([int(i) for each, _, _ in voters for i in each], np.int32)
    sizes, start, source = np.array([(len(each), *rest) for each, *rest in voters]).T.copy()
    votes = vote(Sets(sizes, members, start, source), 8, 5)
    assert sorted(
        zip(votes.leader, votes.futures, votes.exactly, votes.best_path, strict=True)
    ) == [
        (0, 3, 2, 5),
        (3, 1, 1, -1),
        (4, 1, 1, -1),
    ]
    assert votes.start[0].tolist() == [5, 5, 9]


def test_odds_find_the_weights_that_made_the_outcomes_and_follow_a_change():
    random, first = np.random.default_rng(0), Odds.about((0, 0, 0), (1, 1, 1))
    odds = first
    for weights in ([-0.5, 2.0, 0.0], [1.0, 1.0, -1.0]):
        rows = np.column_stack((np.ones(20_000), random.normal(size=(20_000, 2))))
        odds = odds.taught(rows, random.random(len(rows)) < expit(rows @ weights), 1.0, first)
        np.testing.assert_allclose(odds.weights, weights, atol=0.25)
