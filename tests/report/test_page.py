"""The report of a finished run, in a real browser."""

import base64
import io
import json
import re

import numpy as np
import pytest
from matplotlib.image import imread, imsave
from playwright.sync_api import expect

from flink_job.cli import main
from flink_job.evaluation.evaluate import SCORES, TABLES
from flink_job.evaluation.tables import table
from flink_job.output import map_lines
from flink_job.report import moments, packing
from tests.report.runs import HOSTILE, clock, lines_of, meeting, write_run
from tests.scenes import T0, convoy, minute, settings, wandering

pytestmark = pytest.mark.browser

COLOURS = PRESENT, COMING, ACTUAL, ALERT = (
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (240, 228, 66),
)


def show(page, folder, *flags, at=None):
    assert main(["report", str(folder), *flags]) == 0
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("body[data-ready]", state="attached")
    if at is not None:
        slide(page, at)


def slide(page, to):
    page.get_by_role("slider").fill(str(to))
    expect(page.locator("#clock")).to_contain_text(clock(to))


def painted(page, selector="#map"):
    """Which of the colours are on a map's canvas."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    url = page.locator(f"{selector} .leaflet-overlay-pane canvas").evaluate("it => it.toDataURL()")
    pixels = imread(io.BytesIO(base64.b64decode(url.partition(",")[2]))).reshape(-1, 4) * 255
    solid = pixels[pixels[:, 3] > 128, :3]
    return {rgb for rgb in COLOURS if (abs(solid - rgb).max(1) < 4).any()}


def test_the_slider_moves_groups_from_forecast_to_present_to_gone(page, folder):
    show(page, folder, at=10)
    expect(page.locator(".tag")).to_have_text([f"3 at {clock(17)}", "3 together"])
    expect(page.locator("#events .row")).to_have_text([re.compile("of 3 emerges.*in 9 min")])
    assert painted(page) == {PRESENT, COMING}
    page.get_by_label("What happened").check()
    assert painted(page) == {PRESENT, COMING, ACTUAL}
    slide(page, 20)
    expect(page.locator(".tag")).to_have_text(["3 together"] * 2)
    slide(page, 35)
    expect(page.locator("#present .row")).to_have_text([re.compile("a, b, c")])


def test_play_runs_to_the_end_and_stops(page, folder):
    show(page, folder, at=37)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).to_contain_text(clock(40))
    expect(page.locator("#play")).to_have_text("Play")
    page.get_by_label("One step earlier").click()
    expect(page.locator("#clock")).to_contain_text(clock(39))


def test_a_selected_forecast_leads_to_what_happened_and_its_lineage(page, folder):
    show(page, folder, at=10)
    page.locator("#coming .row").click()
    selected = page.locator("#selected")
    expect(selected).to_contain_text(f"Forecast at {clock(10)}")
    expect(selected.locator("li")).to_have_text([f"{clock(19)} expected Emerges"])
    expect(selected.locator(".outcome")).to_have_text(
        f"All 3 were together {clock(17)}–{clock(27)}"
    )
    assert ACTUAL in painted(page)
    selected.locator(".outcome button").click()
    expect(selected).to_contain_text("until they moved apart")
    expect(selected.locator("li")).to_have_text([f"{clock(19)} Emerges", f"{clock(28)} Ends"])
    expect(page.locator("#clock")).to_contain_text(clock(17))


def test_a_group_is_selected_by_a_click_on_the_map(page, folder):
    show(page, folder, at=10)
    page.get_by_label("Alert", exact=True).uncheck()
    tag = page.locator(".tag.coming").bounding_box()
    page.mouse.click(tag["x"] + tag["width"] / 2, tag["y"] + tag["height"] + 6)
    expect(page.locator("#selected")).to_contain_text("tug-2")


def test_a_forecast_that_fails_is_called_so(page, tmp_path):
    rows = [row for row in meeting() if row[0] != "tug-1" or row[1] <= T0 + 600]
    show(page, write_run(tmp_path / "run", rows, settings()), at=10)
    page.locator("#coming .row").click()
    expect(page.locator(".outcome")).to_have_text("No such group was observed.")


def test_the_lineage_shows_an_absorption(page, tmp_path):
    rows = convoy(range(12)) + [row for row in convoy(range(5, 12), "abcd") if row[0] == "d"]
    show(page, write_run(tmp_path / "run", rows, settings(horizon="0min")), at=3)
    page.locator("#present .row").click()
    expect(page.locator(".lineage li").last).to_have_text(f"{clock(7)} Is absorbed into group of 4")
    page.locator(".lineage button").click()
    expect(page.locator(".lineage")).to_contain_text("Absorbs group of 3")
    expect(page.locator("#events")).to_be_hidden()


def test_search_finds_an_id_and_shows_it_as_text(page, folder):
    show(page, folder, at=10)
    search, found = page.get_by_role("searchbox"), page.locator("#found")
    search.fill("TUG")
    expect(found.get_by_role("button")).to_have_text(["tug-1", "tug-2"])
    search.fill("<b>nobody")
    expect(found).to_contain_text("No object on this page has “<b>nobody”")
    search.fill("onerror")
    found.get_by_role("button", name=HOSTILE).click()
    expect(page.locator(".tag.object")).to_have_text(HOSTILE)
    expect(page.locator("#present .row")).to_have_count(0)
    page.locator("#coming .row").click()
    expect(page.locator("#selected .chip").first).to_have_text(HOSTILE)
    expect(page.locator("#subject")).to_contain_text("a <b> run #1")
    assert page.locator("img").count() == 0


def test_search_goes_to_a_time_when_the_object_is_there(page, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_BLOCK_BYTES", 1000)
    rows = convoy(range(10)) + convoy(range(500, 503), ["late"])
    show(page, write_run(tmp_path / "run", rows, settings()), at=0)
    page.get_by_role("searchbox").fill("late")
    expect(page.locator(".tag.object")).to_have_text("late")
    expect(page.locator("#clock")).to_contain_text(clock(502))


def test_an_alert_is_raised_then_confirmed_and_chances_are_shown(page, folder):
    for name in ("alerts.jsonl", "forecasts.jsonl"):
        lines = [line | {"probability": 0.73} for line in lines_of(folder / name)]
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    alerts = [line for line in lines_of(folder / "alerts.jsonl") if HOSTILE in line["members"]]
    raised, confirmed = (minute(line["issued"]) for line in alerts)
    show(page, folder, at=raised - 1)
    row = page.locator("#alerts .row", has_text=HOSTILE)
    pin = page.get_by_title(f"Alert: {HOSTILE}")
    expect(row).to_have_count(0)
    slide(page, raised)
    expect(row).to_contain_text(re.compile(f"due {clock(17)} · 73%.*raised {clock(raised)}"))
    expect(page.locator("#coming")).to_contain_text("3 objects · 73%")
    pin.click()
    expect(page.locator("#selected")).to_contain_text("tug-1")
    expect(page.locator("#selected")).to_contain_text(f"and confirmed at {clock(confirmed)}")
    slide(page, confirmed)
    expect(row).to_contain_text(f"confirmed {clock(confirmed)}")
    expect(pin).to_have_count(0)


def test_many_alerts_become_specks_and_one_without_its_forecast_can_be_selected(page, folder):
    first = lines_of(folder / "alerts.jsonl")[0]
    lines = [first | {"id": f"a{k}", "members": [f"x{k}", "y", "z"]} for k in range(30)]
    (folder / "alerts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    show(page, folder, at=10)
    assert ALERT in painted(page) and page.locator(".pin").count() == 0
    page.locator("#alerts .row").first.click()
    expect(page.locator("#selected")).to_contain_text(re.compile("x29.*and is still open"))


def test_paths_come_back_as_written_even_across_the_antimeridian(page, tmp_path):
    folder = write_run(tmp_path / "run", wandering(1, lon=179.985), settings())
    show(page, folder)
    paths = page.evaluate("""async () => {
        const paths = [];
        for await (const each of new FinishedRun().everyFrame()) paths.push(...each.paths.values());
        return paths.flat().map((point) => point ?? [NaN, NaN]);
    }""")
    lines = [a for a in lines_of(folder / "tracks.jsonl") if a["issued"] and a["ids"]]
    lat, lon = (
        np.concatenate([np.array(line[axis], float).ravel() for line in lines])
        for axis in ("lat", "lon")
    )
    shown_lat, shown_lon = np.array(paths).T
    assert np.nanmin(lon) < 0 < np.nanmax(lon) and np.nanmax(shown_lon) - np.nanmin(shown_lon) < 2
    np.testing.assert_allclose([shown_lat, shown_lon % 360], [lat, lon % 360], atol=1e-9, rtol=0)


def test_the_heat_maps_count_members_of_groups_at_the_same_times(page, folder):
    show(page, folder)
    page.get_by_role("button", name="Density").click()
    for lead in (5, 10):
        page.locator("#lead").select_option(f"{lead} min")
        actual, predicted = (
            {
                (time, member)
                for line in lines_of(folder / name)
                for time in range(
                    max(lead, minute(line["start"])), min(40, minute(line["end"])) + 1
                )
                for member in line["members"]
                if "issued" not in line or minute(line["issued"]) == time - lead
            }
            for name in ("clusters.jsonl", "forecasts.jsonl")
        )
        counts = f"{len(actual)} actual, {len(predicted)} predicted"
        expect(page.locator("#density-scale")).to_contain_text(counts)


def test_a_thinned_page_says_so(page, tmp_path, monkeypatch):
    folder = write_run(tmp_path / "run", wandering(2, objects=20), settings())
    show(page, folder)
    expect(page.locator("#notice")).to_be_hidden()
    monkeypatch.setattr(moments, "MAX_GROUPS", 8)
    size = (folder / "forecasts.jsonl").stat().st_size
    monkeypatch.setattr(packing, "MAX_FORECAST_BYTES", size * 2 // 5)
    show(page, folder)
    expect(page.locator("#notice")).to_contain_text("one time every 3 min and the largest distinct")
    page.locator("#events .row").first.click()
    expect(page.locator("#selected")).to_be_visible()


def test_heat_maps_of_sampled_objects_claim_no_totals(page, tmp_path, monkeypatch):
    monkeypatch.setattr(map_lines, "MAX_OBJECTS", 4)
    show(page, write_run(tmp_path / "run", meeting(), settings()))
    expect(page.locator("#notice")).to_contain_text("a sample of the objects")
    page.get_by_role("button", name="Density").click()
    expect(page.locator("#density-scale")).to_contain_text("Both are samples")


def test_a_run_without_tracks_shows_its_groups(page, tmp_path):
    show(page, write_run(tmp_path / "run", meeting(), settings(tracks=False)))
    assert PRESENT in painted(page)


def test_an_empty_run_says_so_and_fits_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, write_run(tmp_path / "run", [], settings()))
    expect(page.get_by_text("this run had no usable reports")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Density").click()
    expect(page.get_by_text("No positions of groups")).to_be_visible()


def test_an_evaluation_shows_its_plots_as_images_and_its_tables_as_text(page, tmp_path):
    rows = [{"predictor": HOSTILE, "horizon_min": 5, "mean": 1234.5}]
    (tmp_path / SCORES).write_text("{}")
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


def test_tiles_are_asked_for_only_once_turned_on(page, folder):
    asked, tile = [], io.BytesIO()
    imsave(tile, np.zeros((2, 2)), format="png")
    page.route(
        "http://tiles.test/**",
        lambda route: (asked.append(route.request.url), route.fulfill(body=tile.getvalue())),
    )
    show(page, folder, "--tiles", "http://tiles.test/{z}/{x}/{y}.png", at=10)
    assert not asked
    page.get_by_label("Base map").check()
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    assert asked
