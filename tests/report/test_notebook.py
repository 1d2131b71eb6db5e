import pandas as pd
import pytest
from playwright.sync_api import expect

import comove
from tests.scenes import joining_and_leaving

pytestmark = pytest.mark.browser


def test_the_map_works_in_the_frame_that_a_notebook_shows(page):
    reports = pd.DataFrame(joining_and_leaving(), columns=["id", "time", "lon", "lat"])
    run = comove.run(reports.assign(name="Boat " + reports.id), predictor="kinematic")
    page.set_content(run.map()._repr_html_())
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Boat a")
