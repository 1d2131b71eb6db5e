import json
from argparse import Namespace

import numpy as np
import pytest
import shapely

from flink_job.alerts.zones import Zones
from flink_job.cli.options import settings_from
from tests.scenes import settings


@pytest.mark.parametrize("key", ["min_size", "min-size"])
def test_a_flag_beats_the_file_which_beats_the_profile(key, tmp_path):
    (config := tmp_path / "comove.toml").write_text(f'profile = "paper"\n{key} = 4')
    assert settings_from(Namespace(config=config)).min_size == 4
    assert settings_from(Namespace(config=config, **{"min-size": "7"})).min_size == 7


def test_zones_may_have_features_without_a_geometry(tmp_path):
    box = json.loads(shapely.to_geojson(shapely.box(0, 0, 2, 2)))
    geometries = [
        None,
        {"type": "Polygon", "coordinates": []},
        {"type": "GeometryCollection", "geometries": [box]},
    ]
    features = [{"type": "Feature", "geometry": each} for each in geometries]
    (path := tmp_path / "zones.json").write_text(json.dumps({"features": features}))
    assert Zones.read(settings(exclude_zones=path)).forbid(
        np.array([1, 3]), np.ones(2)
    ).tolist() == [True, False]
