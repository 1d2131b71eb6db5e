import json
import pickle

import numpy as np
import pytest

from flink_job.alerts.zones import Zones
from flink_job.errors import UserError
from tests import plain
from tests.alerts.test_alerts import rendezvous
from tests.scenes import at, outputs, settings


def square(half_m, north_m=0):
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ring = [at(half_m * x, north_m + half_m * y) for x, y in corners]
    return {"type": "Polygon", "coordinates": [ring]}


def point(*place):
    return {"type": "Point", "coordinates": place}


def drawn(path, *zones):
    features = [{"type": "Feature", "geometry": g, "properties": p} for g, p in zones]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize(
    ("flag", "north_m", "zones"),
    [
        ("zones", 0, ["Roads"]),
        ("zones", 20_000, [None]),
        ("include_zones", 0, ["Roads"]),
        ("include_zones", 20_000, []),
        ("exclude_zones", 0, []),
        ("exclude_zones", 20_000, [None]),
    ],
)
def test_zones_apply_to_events_as_to_alerts(tmp_path, flag, north_m, zones):
    path = drawn(tmp_path / "zones.geojson", (square(3000, north_m), {"NAME": "Roads"}))
    result = outputs(rendezvous(), settings({"profile": "encounters", flag: path}))
    assert [event["zone"] for event in result["events"]] == zones
    statuses = [line["status"] for line in result["alerts"] if line["status"] != "updated"]
    assert statuses == ["raised", "confirmed"] * len(zones)


def test_the_smallest_zone_names_a_place(tmp_path):
    path = drawn(
        tmp_path / "zones.geojson",
        (square(9000), {"name": "Bay"}),
        (point(*at(0, 0)), {"label": "Buoy 7", "radius": "0.5 nmi"}),
        (square(2000), {"name": "Roads"}),
    )
    zones = pickle.loads(pickle.dumps(Zones.read(settings(zones=path))))  # as Flink sends them
    lon, lat = np.array([at(east_m, 0) for east_m in (900, 950, 5000, 9100)]).T
    assert zones.names_at(lon, lat) == ["Buoy 7", "Roads", "Bay", None]


@pytest.mark.parametrize("origin", [(10, 0), (179.99, 60), (-180, -75), (0, 89.9)])
def test_a_radius_is_measured_on_the_sphere(tmp_path, origin):
    (path := tmp_path / "anchorages.csv").write_text(
        f"Name;Longitude;Latitude;Radius (km)\nA;{origin[0]};{origin[1]};7,5\n".replace(".", ",")
    )
    places = [at(*xy, *origin) for xy in np.random.default_rng(0).uniform(-9000, 9000, (200, 2))]
    forbidden = Zones.read(settings(exclude_zones=path)).forbid(*np.array(places).T)
    assert forbidden.tolist() == [plain.distance_m(origin, place) <= 7500 for place in places]


def test_the_distance_from_port_counts_from_a_polygon_s_edge(tmp_path):
    path = drawn(tmp_path / "port.geojson", (square(2000), {}))
    zones = Zones.read(settings(exclude_zones=path, port_distance="10km"))
    places = [at(11_900, 0), at(12_100, 0), at(9000, 9000), at(9200, 9200)]
    assert zones.forbid(*np.array(places).T).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("zones", "port", "not GeoJSON"),
        ("zones", '{"type": "Point", "coordinates": [1, 2]}', "--zone-radius"),
        ("zones", '{"type": "LineString", "coordinates": [[1,2],[3,4]]}', "polygons or points"),
        ("zones", '{"type": "Polygon", "coordinates": [[[0,0],[5e5,0],[0,5e5],[0,0]]]}', "degrees"),
        ("zones", '{"features": []}', "has none"),
        ("zones.csv", "name,x\nA,1\n", "no column lon or lat"),
        ("zones.csv", "lon,lat,radius\n1,north,5\n", "row 1"),
        ("zones.csv", "lon,lat,radius\n1,2,wide\n", "radius 'wide'"),
    ],
)
def test_unusable_zones_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        Zones.read(settings(exclude_zones=tmp_path / name))
