"""The page of an evaluation."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from flink_job.cli import main
from flink_job.evaluation import plots
from flink_job.evaluation.evaluate import SCORES, TABLES
from flink_job.evaluation.tables import table
from flink_job.report.verdict import verdict
from tests.formats.test_format_1 import FORMAT_1
from tests.report.browsing import serious_faults
from tests.report.runs import HOSTILE


@pytest.fixture
def tables():
    return json.loads((FORMAT_1 / "evaluation" / SCORES).read_text())["tables"]


@pytest.mark.parametrize(
    ("mean", "words"), [(500, "better than"), (1020, "about as well as"), (1500, "worse than")]
)
def test_the_verdict_compares_with_dead_reckoning_at_ten_minutes(mean, words):
    rows = [
        {"predictor": name, "horizon_min": minutes, "cases": 5, "mean": error * minutes / 10}
        for name, error in (("auto", mean), ("dead reckoning", 1000))
        for minutes in (5, 10, 15)
    ]
    assert verdict({"position_error_m": rows}) == [
        f"The predictor auto places objects {words} dead reckoning: {mean:,} m off after 10 min, "
        "against 1,000 m. These are too few cases to rely on.",
        "No new group formed, so forecasts of groups could not be judged.",
    ]


def test_no_plot_or_panel_is_empty(tables, tmp_path):
    tables["nged"] = [row | {"median": None} for row in tables["nged"]]
    plots.draw(tables, tmp_path)
    assert not (tmp_path / "nged.svg").exists() and (tmp_path / "similarity.svg").exists()
    reliability = (tmp_path / "reliability.svg").read_text()
    assert "probability of forecasts" in reliability and "probability of alerts" not in reliability


@pytest.mark.browser
def test_the_page_opens_with_a_verdict_and_prints_whole(page, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "evaluation", tmp_path / "evaluation")
    assert main(["report", str(folder)]) == 0
    page.goto((folder / "report.html").as_uri())
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    expect(page.locator(".verdict")).to_contain_text("auto places objects better than")
    expect(page.locator(".verdict")).to_contain_text("1 raised, and 100% confirmed, a median 3 min")
    assert serious_faults(page) == []
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    last = page.locator("table").last.bounding_box()
    height, width = page.evaluate("[document.body.offsetHeight, document.body.scrollWidth]")
    assert height > last["y"] + last["height"] > 1000 and width == 700
    assert page.pdf(format="A4").count(b"/Type /Page\n") >= height // 1123 + 1


@pytest.mark.browser
def test_plots_are_images_and_tables_are_text(page, tmp_path):
    rows = [{"predictor": HOSTILE, "horizon_min": 5, "mean": 1234.5}]
    (tmp_path / SCORES).write_text('{"tables": {}}')
    (tmp_path / TABLES).write_text(
        f"# Evaluation\n\n**Warning:** few cases.\n\n## Error\n\n{table(rows)}\n", "utf-8"
    )
    (tmp_path / "any-plot.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="alert(1)"/>'
    )
    assert main(["report", str(tmp_path)]) == 0
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_alt_text("any plot").evaluate("it => it.naturalWidth") == 40
    expect(page.locator(".warning")).to_have_text("Warning: few cases.")
    expect(page.locator("th")).to_have_text(["predictor", "minutes ahead", "mean"])
    expect(page.locator("td")).to_have_text([HOSTILE, "5", "1,234"])
    expect(page.locator("#map-view")).to_be_hidden()
