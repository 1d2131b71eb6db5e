"""Open a page, and read what it shows."""

import base64
import io
import subprocess
import sys
from contextlib import contextmanager

import psutil
from axe_playwright_python.base import AXE_SCRIPT
from matplotlib.image import imread
from playwright.sync_api import expect

from flink_job.cli import main
from tests.report.runs import clock

PRESENT, COMING, ACTUAL = (0, 114, 178), (213, 94, 0), (0, 158, 115)
ALERT, LAND = (240, 228, 66), (246, 243, 234)


def show(page, folder, *flags, at=None):
    assert main(["report", str(folder), *flags]) == 0
    visit(page, (folder / "report.html").as_uri())
    if at is not None:
        slide(page, at)


def visit(page, url):
    page.goto("about:blank")
    page.goto(url)
    page.wait_for_selector("body[data-ready]", state="attached")


def slide(page, to):
    page.get_by_role("slider").fill(str(to))
    expect(page.locator("#clock")).to_contain_text(clock(to))


def tick(page, layer, checked=True):
    page.get_by_text("Key", exact=True).click()
    page.locator("#layers").get_by_label(layer, exact=True).set_checked(checked)
    page.get_by_text("Key", exact=True).click()


def settled(page):
    page.evaluate("view.drawn().then(() => new Promise(requestAnimationFrame))")


def pixels(page, canvas="#map .marks"):
    settled(page)
    url = page.locator(canvas).evaluate("it => it.toDataURL()")
    return imread(io.BytesIO(base64.b64decode(url.partition(",")[2]))) * 255


def painted(page):
    """Which of the marks' colours are on the map."""
    every = pixels(page).reshape(-1, 4)
    solid = every[every[:, 3] > 128, :3]
    return {rgb for rgb in (PRESENT, COMING, ACTUAL, ALERT) if (abs(solid - rgb).max(1) < 4).any()}


def pixel_of(page, lon, lat):
    """Where on the map's canvas a place is."""
    point = page.evaluate("place => view.map.chart.map.latLngToContainerPoint(place)", [lat, lon])
    return point["x"], point["y"]


def is_in_view(page, lon, lat):
    settled(page)
    (x, y), box = pixel_of(page, lon, lat), page.locator("#map").bounding_box()
    return 0 < x < box["width"] and 0 < y < box["height"]


def selected_members(page):
    return page.locator("#selected .members .chip")


def serious_faults(page):
    """Of accessibility, as axe-core finds them."""
    page.evaluate(AXE_SCRIPT)
    return [
        (fault["id"], [node["html"] for node in fault["nodes"]])
        for fault in page.evaluate("axe.run({ preload: false }).then((all) => all.violations)")
        if fault["impact"] in ("serious", "critical")
    ]


@contextmanager
def watching(address, *flags, port=0):
    command = [sys.executable, "-m", "flink_job", "watch", address, "--port", str(port), *flags]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[1]
            listening = [each for each in process.net_connections() if each.status == "LISTEN"]
            assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
            yield url
        finally:
            process.terminate()
            process.wait(60)
