"""The report of a finished run, in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from flink_job.output import map_lines
from flink_job.report import events, moments, packing
from tests.report.browsing import (
    ACTUAL,
    ALERT,
    COMING,
    PRESENT,
    painted,
    pixel_of,
    pixels,
    selected_members,
    serious_faults,
    show,
    slide,
    tick,
    visit,
)
from tests.report.runs import HOSTILE, KINEMATIC, clock, lines_of, meeting, rewrite, write_run
from tests.scenes import T0, at, convoy, minute, sailing, settings, wandering

pytestmark = pytest.mark.browser


def test_the_slider_moves_groups_from_forecast_to_present_to_gone(page, folder):
    show(page, folder, at=10)
    expect(page.locator(".tag")).to_have_text(
        ["3 together", re.compile(rf"3 at {clock(17)} · \d+%")]
    )
    expect(page.locator("#changes .row")).to_have_text([re.compile("of 3 emerges.*in 9 min")])
    assert painted(page) == {PRESENT, COMING}
    tick(page, "What happened")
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
    expect(selected).to_contain_text(f"It ends at {clock(27)}: they moved apart")
    expect(selected.locator("li")).to_have_text([f"{clock(19)} Emerges", f"{clock(28)} Ends"])
    expect(page.locator("#clock")).to_contain_text(clock(17))


def test_a_forecast_that_fails_is_called_so(page, tmp_path):
    rows = [row for row in meeting() if row[0] != "tug-1" or row[1] <= T0 + 600]
    show(page, write_run(tmp_path / "run", rows, settings(KINEMATIC)), at=10)
    page.locator("#coming .row").click()
    expect(page.locator(".outcome")).to_have_text("No such group was observed.")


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
    expect(page.locator("#name")).to_contain_text("a <b> run #1")
    assert page.locator("img").count() == 0


def test_search_goes_to_a_time_when_the_object_is_there(page, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_BLOCK_BYTES", 1000)
    rows = convoy(range(10)) + convoy(range(500, 503), ["late"])
    show(page, write_run(tmp_path / "run", rows, settings(KINEMATIC)), at=0)
    page.get_by_role("searchbox").fill("late")
    expect(page.locator(".tag.object")).to_have_text("late")
    expect(page.locator("#clock")).to_contain_text(clock(500))


def test_an_alert_is_raised_updated_and_confirmed(page, folder):
    def with_update(line):
        def time(m):
            return f"{line['start'][:11]}{clock(m)}:00Z"

        line |= {"probability": 0.73}
        later = {"issued": time(minute(line["issued"]) + 1), "status": "updated", "start": time(18)}
        later |= {"start_earliest": time(16), "start_latest": time(21), "why": "<b>They close"}
        return [line, line | later] if line["status"] == "raised" else [line]

    rewrite(folder, "alerts", lambda line: with_update(line) if HOSTILE in line["members"] else [])
    raised, updated, confirmed = (minute(x["issued"]) for x in lines_of(folder / "alerts.jsonl"))
    show(page, folder, at=raised - 1)
    row, pin = page.locator("#alerts .row"), page.get_by_title(f"Alert: {HOSTILE}")
    expect(row).to_have_count(0)
    slide(page, raised)
    expect(row).to_contain_text(re.compile(f"due {clock(17)}.* · raised {clock(raised)}73%"))
    pin.click()
    expect(page.locator(".outcome")).to_contain_text(
        f"Confirmed at {clock(confirmed)}. All 3 came together at {clock(17)}, as forecast."
    )
    slide(page, updated)
    expect(row).to_contain_text(f"due {clock(18)} ({clock(16)}–{clock(21)}) · updated")
    expect(page.locator(".why")).to_have_text("<b>They close")
    page.keyboard.press("Escape")
    slide(page, confirmed)
    expect(page.locator("#closed")).to_contain_text("1 confirmed and 0 withdrawn")
    expect(pin).to_have_count(0)


def test_the_look_ahead_moves_everything(page, tmp_path):
    def is_marked(east_m, north_m):
        drawn = pixels(page)
        x, y = map(round, pixel_of(page, *at(east_m, north_m)))
        return drawn[y - 3 : y + 3, x - 3 : x + 3, 3].mean() > 200

    rows = meeting() + sailing("loner", range(41), 2500)
    show(page, write_run(tmp_path / "run", rows, settings(KINEMATIC)), at=10)
    page.evaluate("centre => view.map.chart.view = { zoom: 13, centre }", at(4500, 2500)[::-1])
    assert is_marked(3000, 2500) and not is_marked(6000, 2500)
    page.get_by_role("button", name="+10 min").click()
    expect(page.locator("#clock")).to_contain_text(clock(20))
    expect(page.locator("#coming .row")).to_have_count(2)
    assert is_marked(6000, 2500) and not is_marked(3000, 2500) and PRESENT not in painted(page)


def test_the_address_reopens_the_time_the_view_and_the_selection(page, folder):
    def state():
        texts = [page.locator(part).inner_text() for part in ("#clock", "#selected", "#found")]
        zoom, centre = page.evaluate("view.map.chart.view").values()
        return texts, zoom, [round(degrees, 3) for degrees in centre]

    show(page, folder, at=10)
    page.get_by_role("button", name="Cliques").click()
    page.get_by_role("button", name="+5 min").click()
    page.locator("#coming .row").click()
    selected_members(page).first.click()
    page.get_by_role("button", name="+5 min").click()
    page.get_by_label("Zoom in").click()
    zoom = page.evaluate("view.map.chart.view.zoom")
    expect(page).to_have_url(re.compile(f"ahead=300&type=clique&map={zoom:g}/.*object="))
    before = state()
    visit(page, page.url)
    assert state() == before
    visit(
        page, page.url.partition("#")[0] + "#time=x&view=none&type=x&ahead=9e9&select=group:x&map=1"
    )
    expect(page.locator("#selected")).to_contain_text("does not hold what was selected")


def test_names_and_kinds_are_shown_and_found(page, tmp_path):
    (tmp_path / "boats.csv").write_text(
        "id,name,kind\na,Ægir Égalité,tug\nb,<i>BRAVO,cargo\n", "utf-8"
    )
    chosen = settings(KINEMATIC, objects=str(tmp_path / "boats.csv"))
    show(page, write_run(tmp_path / "run", meeting(), chosen), at=10)
    expect(page.locator("#present .who")).to_have_text("Ægir Égalité, <i>BRAVO, c")
    for typed, found in (("egal", "Ægir Égalité tug"), ("CARGO", "<i>BRAVO cargo")):
        page.get_by_role("searchbox").fill(typed)
        expect(page.locator("#found .chip")).to_have_text([found])
    page.keyboard.press("Enter")
    expect(page.locator(".tag.object")).to_have_text("<i>BRAVO")


def test_many_alerts_become_specks_and_one_without_its_forecast_can_be_selected(page, folder):
    first = lines_of(folder / "alerts.jsonl")[0]
    many = [first | {"id": f"a{k}", "members": [f"x{k}", "y", "z"]} for k in range(30)]
    rewrite(folder, "alerts", lambda line: many * (line == first))
    show(page, folder, at=10)
    page.evaluate("centre => view.map.chart.view = { zoom: 12, centre }", first["centre"][::-1])
    assert ALERT in painted(page) and page.locator(".pin").count() == 0
    page.locator("#alerts .row").first.click()
    expect(page.locator("#selected")).to_contain_text(re.compile("x0.*still open"))


def test_paths_come_back_as_written_even_across_the_antimeridian(page, tmp_path):
    folder = write_run(tmp_path / "run", wandering(1, lon=179.985), settings(KINEMATIC))
    show(page, folder)
    paths = page.evaluate("""async () => {
        const paths = [];
        for await (const each of new FinishedRun().everyFrame()) paths.push(...each.paths.values());
        return paths.flat().map((point) => point ?? [NaN, NaN]);
    }""")
    lines = [a for a in lines_of(folder / "tracks.jsonl") if a["issued"]]
    lines = [part for line in lines for part in (line, line["others"])]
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
    folder = write_run(tmp_path / "run", wandering(2, objects=20), settings(KINEMATIC))
    show(page, folder)
    expect(page.locator("#notice")).to_be_hidden()
    monkeypatch.setattr(moments, "MAX_GROUPS", 8)
    size = (folder / "forecasts.jsonl").stat().st_size
    monkeypatch.setattr(packing, "MAX_FORECAST_BYTES", size * 2 // 5)
    show(page, folder)
    expect(page.locator("#notice")).to_contain_text("one time every 3 min and the largest distinct")
    page.locator("#changes .row").first.click()
    expect(page.locator("#selected")).to_be_visible()


def test_heat_maps_of_sampled_objects_claim_no_totals(page, tmp_path, monkeypatch):
    monkeypatch.setattr(map_lines, "MAX_OBJECTS", 4)
    show(page, write_run(tmp_path / "run", meeting(), settings(KINEMATIC)))
    expect(page.locator("#notice")).to_contain_text("a sample of the objects")
    page.get_by_role("button", name="Density").click()
    expect(page.locator("#density-scale")).to_contain_text("Both are samples")


def test_a_run_without_tracks_shows_its_groups(page, tmp_path):
    show(page, write_run(tmp_path / "run", meeting(), settings(KINEMATIC, tracks=False)))
    assert PRESENT in painted(page)


def test_an_empty_run_says_so_and_fits_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, write_run(tmp_path / "run", [], settings(KINEMATIC)))
    expect(page.get_by_text("this run had no usable reports")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_events_are_listed_lead_to_the_map_and_can_be_downloaded(page, folder, monkeypatch):
    show(page, folder, at=0)
    page.get_by_role("button", name="Events").click()
    rows = page.locator("#events tbody tr")
    expect(rows).to_have_count(len(lines_of(folder / "events.jsonl")))
    assert serious_faults(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_bytes() == (folder / "events.csv").read_bytes()
    page.get_by_label("Filter the events").fill("TUG")
    expect(rows).to_have_text([re.compile(f"tug-2.*{clock(17)}10 min3.*min before")])
    rows.get_by_role("button").click()
    expect(page.locator("#clock")).to_contain_text(clock(17))
    expect(selected_members(page)).to_have_text([HOSTILE, "tug-1", "tug-2"])
    page.get_by_role("button", name="Show that alert").click()
    expect(page.locator(".outcome")).to_contain_text("Confirmed")
    monkeypatch.setattr(events, "MAX_BYTES", 100)
    show(page, folder)
    expect(page.locator("#notice")).to_contain_text("some of the events")
    expect(page.locator("#download")).to_have_attribute("href", "events.csv")
