"""The series of `geometry`, against the C library."""

import math

import numpy as np
import pytest

from flink_job.geometry import EARTH_RADIUS_M, frame_at, from_frame, sin_cos
from tests import plain


def test_sines_and_cosines_are_those_of_the_library():
    angles = [*np.random.default_rng(0).uniform(-400, 400, 3000), *np.arange(-360.0, 361, 15)]
    expected = np.column_stack((np.sin(np.radians(angles)), np.cos(np.radians(angles))))
    np.testing.assert_allclose([sin_cos(each) for each in angles], expected, rtol=0, atol=1e-15)
    assert all(map(math.isnan, sin_cos(math.nan)))


@pytest.mark.parametrize("origin", [(10.0, 55.0), (179.999, -3.0), (-180.0, 70.0), (3.0, 89.99)])
@pytest.mark.parametrize("reach_m", [1, 3000, 60_000, 2_000_000])
def test_a_place_on_a_frame_lies_in_the_direction_of_its_vector(origin, reach_m):
    frame = frame_at(*origin)
    for east_m, north_m in np.random.default_rng(reach_m).normal(0, reach_m, (100, 2)):
        x, y, z = np.array([EARTH_RADIUS_M, east_m, north_m]) @ np.array(frame)
        expected = math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))
        lon, lat = from_frame(origin, frame, east_m, north_m)
        assert abs(lon) <= 180 and abs(lat) <= 90
        assert plain.distance_m((lon, lat), expected) < 1e-7
