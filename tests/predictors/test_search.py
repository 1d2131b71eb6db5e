import numpy as np
import pytest

from flink_job.errors import UserError
from flink_job.predictors.bundle import Bundle
from flink_job.predictors.paths import Paths
from flink_job.predictors.search import STRETCH, Forest, nearest


@pytest.mark.parametrize("seed", range(8))
def test_with_enough_effort_the_search_is_exact(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 3000))
    keys, queries = (random.normal(size=(n, 5)).astype(np.float32) for n in (count, 30))
    samples, group = np.arange(count), random.integers(0, 3, count).astype(np.int32)
    wanted = random.integers(-1, 4, 30)
    found = nearest(Forest.of(keys, samples, group, 4), queries, wanted, 4, 1.5, 200)
    for query, own, got in zip(queries, wanted, found.samples, strict=True):
        distances, stretches = np.linalg.norm(keys - query, axis=1), {}
        for sample in np.argsort(distances):
            if group[sample] == own and distances[sample] < 1.5:
                stretches.setdefault(sample // STRETCH, sample)
        assert got[got >= 0].tolist() == list(stretches.values())[:4]


def test_paths_come_back_as_saved_and_damage_is_noticed(tmp_path):
    paths, file = Paths.load(Bundle.open("harbour").folder / "routes.npz"), tmp_path / "paths.npz"
    paths.save(file)
    assert all(map(np.array_equal, Paths.load(file), paths))
    paths._replace(owner=paths.owner + 1000).save(file)
    with pytest.raises(UserError, match="damaged"):
        Paths.load(file)
