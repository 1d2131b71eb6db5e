"""Land and water, with no server, and the online map."""

import io
import json
import re
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import shapely
from matplotlib.image import imsave
from playwright.sync_api import expect

from flink_job.report import land
from flink_job.report.land import WORLD, Square, patch, patches_for
from flink_job.report.tiles import Tiles
from tests.report.browsing import LAND, pixel_of, pixels, show, tick, visit
from tests.report.runs import KINEMATIC, write_run
from tests.scenes import convoy, settings


def is_land(square, lon, lat):
    fields = json.loads(patch(square))
    rings = [
        shapely.Polygon(np.reshape(ring, (-1, 2)).cumsum(0) * fields["unit"] + square[1:])
        for ring in fields["rings"]
    ]
    return sum(shapely.contains_xy(ring, lon, lat).astype(int) for ring in rings) % 2 == 1


def test_the_samples_vessels_are_on_the_water(harbour_rows):
    lon, lat = np.array([row[2:] for row in harbour_rows]).T
    ashore = np.where(
        lon < -74, is_land(Square(1, -75, 40), lon, lat), is_land(Square(1, -74, 40), lon, lat)
    )
    assert ashore.mean() < 0.1 and is_land(Square(1, -74, 40), -73.97, 40.78)  # Central Park
    assert is_land(WORLD, 116.4, 39.9) and not is_land(WORLD, -30, 30)


def test_the_busiest_squares_come_first_and_the_size_is_bounded(monkeypatch):
    monkeypatch.setattr(land, "MAX_BYTES", 1)
    kept = map(json.loads, patches_for(Counter({(179, -17): 1, (-74, 40): 5})))
    assert [(each["side"], each["west"]) for each in kept] == [(360, -180), (10, -80), (1, -74)]


@pytest.mark.browser
@pytest.mark.parametrize(
    ("water", "ground", "readout"),
    [
        ((-74.045, 40.66), (-74.0, 40.66), "40.6.*°N 74.0.*°W"),
        ((179.9, -16.85), (180.05, -16.85), "16.*°S"),
    ],
)
def test_the_page_draws_land_where_it_is(page, tmp_path, water, ground, readout):
    rows = convoy(range(4), lon=water[0], lat=water[1])
    show(page, write_run(tmp_path / "run", rows, settings(KINEMATIC)))
    expect(page.locator("#readout")).to_have_text(re.compile(readout))
    expect(page.locator("#map")).to_contain_text(
        re.compile(r"\d k?m.*© OpenStreetMap contributors")
    )
    page.evaluate("centre => view.map.chart.view = { zoom: 11, centre }", water[::-1])
    drawn = pixels(page, "#map .ground")
    for place, dry in ((ground, True), ((water[0], water[1] - 0.005), False)):
        x, y = map(round, pixel_of(page, *place))
        assert (abs(drawn[y, x, :3] - LAND).max() < 40 and drawn[y, x, 3] > 250) == dry


@pytest.mark.browser
def test_tiles_are_asked_for_only_once_turned_on_with_a_referrer_and_credit(page, folder):
    asked, tile = [], io.BytesIO()
    imsave(tile, np.zeros((2, 2)), format="png")
    (folder / "tile.png").write_bytes(tile.getvalue())

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.extend([self.headers["Referer"]] * self.path.startswith("/tile"))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            origin = f"http://127.0.0.1:{server.server_port}/"
            flags = "--tiles", origin + "tile.png?{z}/{x}/{y}", "--tiles-credit", "© <b>Port</b>"
            show(page, folder, *flags)
            visit(page, f"{origin}report.html")
            assert not asked
            tick(page, "Online map")
            expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
            expect(page.locator(".leaflet-control-attribution")).to_contain_text("© <b>Port</b>")
            assert set(asked) == {origin}
            page.goto("about:blank")
        finally:
            server.shutdown()


@pytest.mark.browser
def test_a_page_on_disk_does_not_offer_openstreetmaps_tiles(page, folder):
    show(page, folder)
    page.get_by_text("Key", exact=True).click()
    expect(page.get_by_label("Online map")).to_be_disabled()
    expect(page.get_by_text("does not serve pages on disk")).to_be_visible()
    assert not Tiles("https://tiles.test/openstreetmap.org/{z}/{x}/{y}.png").needs_referrer
