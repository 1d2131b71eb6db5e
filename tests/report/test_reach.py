"""The main paths for every reader: on a phone, by keyboard and screen reader, and in Firefox."""

import os
import shutil
import subprocess

import pytest
from marionette_driver import Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from flink_job.cli import main
from flink_job.runtime.servers import free_port
from tests.report.browsing import selected_members, serious_faults, settled, show
from tests.report.runs import HOSTILE, clock

pytestmark = pytest.mark.browser

# What to click, and then where to find which text. The clock begins at minute 10.
MAIN_PATHS = [
    ("#alerts .row", "#selected", "Confirmed at"),
    ("#selected .outcome button", "#clock", clock(17)),
    ("#selected .members .chip", "#found", "course 090°"),
    ("#found .close", "#present", "a, b, c"),
    ("#selected .close", "#map", "3 together"),
    ('#ahead [value="600"]', "#caption", f"Forecast for {clock(27)}"),
    (".tag.coming", "#selected", f"Forecast at {clock(17)}"),
    ("#play", "#play", "Pause"),
    ('#tabs [value="density"]', "#density-scale", "Positions per cell"),
]
SMALL_TARGETS = """[...document.querySelectorAll("button, input, select, summary, #download")]
    .filter((it) => it.checkVisibility() && !it.closest(".labels, label") && it.offsetWidth)
    .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44).map((it) => it.outerHTML)"""


@pytest.mark.parametrize("page", ["desk", "phone"], indirect=True)
def test_the_main_paths_have_no_serious_fault_of_access(page, folder):
    show(page, folder, at=10)
    for step, (target, where, text) in enumerate(MAIN_PATHS):
        if target == "#play":
            page.get_by_text("Key", exact=True).click()
            assert serious_faults(page) == []
        page.locator(target).first.click()
        expect(page.locator(where)).to_contain_text(text)
        if step in (0, 2, 8):
            assert serious_faults(page) == []


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_on_a_phone_the_map_and_the_lists_are_in_sight_together(page, folder):
    show(page, folder, at=10)
    for target in ("#alerts .row", "#present .row", "#changes .row"):
        page.locator(target).first.tap()
        expect(page.locator("#selected h2")).to_be_in_viewport()
        expect(page.locator("#map")).to_be_in_viewport(ratio=1)
        assert page.evaluate(SMALL_TARGETS) == []
    assert page.locator("#map").bounding_box()["height"] > 250
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_keyboard_selects_and_keeps_its_place(page, folder):
    show(page, folder, at=10)
    row = page.locator("#present .row")
    row.press("Enter")
    expect(selected_members(page)).to_have_text(list("abc"))
    page.evaluate("view.set({ time: view.time + 60 })")
    expect(row).to_be_focused()
    page.locator("#coming .row").focus()
    page.evaluate("view.set({ time: view.time + 600 })")  # that row goes
    settled(page)
    expect(page.locator("#coming")).to_be_focused()


@pytest.fixture
def firefox(tmp_path):
    """Playwright needs a Firefox of its own. Marionette is built into every one."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.fail("this test needs Firefox on PATH: apt-get install firefox-esr", pytrace=False)
    (profile := tmp_path / "profile").mkdir()
    preferences = {
        "marionette.port": (port := free_port()),
        "network.dns.disabled": "true",  # so that the browser reaches no server of its own accord
        "services.settings.server": '"data:,#remote-settings-dummy/v1"',
    }
    (profile / "user.js").write_text(
        "".join(f'user_pref("{key}", {value});\n' for key, value in preferences.items())
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(tmp_path), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=environment) as process:
        try:
            driver = Marionette("127.0.0.1", port)
            driver.start_session(timeout=120)
            driver.set_window_rect(width=1280, height=800)
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_the_main_paths_in_firefox(firefox, folder):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def wait_for(where, text):
        wait = Wait(firefox, 60, ignored_exceptions=(NoSuchElementException, StaleElementException))
        wait.until(lambda _: text in find(where).text, message=f"{text} in {where}")

    assert main(["report", str(folder)]) == 0
    firefox.navigate(f"{(folder / 'report.html').as_uri()}#time=2020-09-13T{clock(10)}:00Z")
    wait_for("#alerts", HOSTILE)
    for target, where, text in MAIN_PATHS:
        find(target).click()
        wait_for(where, text)
    find('#tabs [value="map"]').click()
    wait_for("#present", "Together now")
    find("#search").send_keys("tug")
    wait_for("#found", "tug-2")
