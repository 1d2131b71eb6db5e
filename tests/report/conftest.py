import shutil
from urllib.parse import urlsplit

import pytest

from tests.report.runs import KINEMATIC, meeting, write_run
from tests.scenes import settings

DEVICES = {
    "desk": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="session")
def meeting_run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("meeting") / "run", meeting(), settings(KINEMATIC))


@pytest.fixture
def folder(meeting_run, tmp_path):
    return shutil.copytree(meeting_run, tmp_path / "a <b> run #1")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.fail("these tests need chromium on PATH: apt-get install chromium", pytrace=False)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, request):
    """A page that fails its test by a console error, a dialog or a request to another server.

    A test removes from `page.faults` those that it expects.
    """
    page = browser.new_page(**DEVICES[getattr(request, "param", "desk")])
    page.faults, page.servers = [], set()

    def check(route):
        url = urlsplit(route.request.url)
        if route.request.is_navigation_request() or url.netloc in page.servers:
            page.servers.add(url.netloc or None)
            route.continue_()
        else:
            page.faults.append(f"request for {route.request.url}")
            route.abort()

    page.route("**/*", check)
    page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(error.stack))
    page.on("dialog", lambda dialog: (page.faults.append("dialog"), dialog.dismiss()))
    yield page
    page.close()
    assert page.faults == []
