"""A run folder and an evaluation of release 0.1.0, in today's page."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from flink_job.cli import main
from tests.formats.test_format_1 import FORMAT_1
from tests.report.browsing import COMING, PRESENT, painted, show
from tests.report.runs import lines_of

pytestmark = pytest.mark.browser


def test_the_run_folder_opens_whole(page, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    show(page, folder, "--geojson")
    for output, count in (("clusters", 15), ("forecasts", 58)):
        assert len(json.loads((folder / f"{output}.geojson").read_text())["features"]) == count
    page.get_by_role("slider").fill("8")
    expect(page.locator("#clock")).to_contain_text("12:08")
    expect(page.locator("#alerts")).to_contain_text("367482250")
    expect(page.locator("#changes .row").first).to_be_visible()
    assert COMING in painted(page)
    first = lines_of(folder / "clusters.jsonl")[0]
    page.get_by_role("slider").fill(str(int(first["end"][14:16])))
    expect(page.locator("#present")).to_contain_text(first["members"][0])
    assert PRESENT in painted(page)


def test_the_evaluation_opens_whole(page, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "evaluation", tmp_path / "evaluation")
    assert main(["report", str(folder)]) == 0
    page.goto((folder / "report.html").as_uri())
    expect(page.locator(".plots img")).to_have_count(5)
    expect(page.locator(".warning")).to_contain_text("overlaps the model's training period")
    expect(page.locator("table")).to_have_count((folder / "tables.md").read_text().count("\n\n|"))
    expect(page.get_by_role("row", name="nothing changes").first).to_be_visible()
