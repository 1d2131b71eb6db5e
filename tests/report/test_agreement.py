"""A report agrees with itself and with the result files, whatever is clicked."""

import re
from itertools import groupby

import pytest
from playwright.sync_api import expect

from tests.report.browsing import is_in_view, pixel_of, selected_members, settled, show, slide, tick
from tests.report.runs import HOSTILE, KINEMATIC, clock, lines_of, meeting, rewrite, write_run
from tests.scenes import T0, at, convoy, sailing, settings

pytestmark = pytest.mark.browser

TUGS = [HOSTILE, "tug-1", "tug-2"]


def test_each_alert_of_the_demo_opens_its_own_group_with_one_outcome(page, harbour_rows, tmp_path):
    folder = write_run(tmp_path / "run", harbour_rows, settings(model="harbour"))
    lines = sorted(lines_of(folder / "alerts.jsonl"), key=lambda line: line["id"])
    alerts = {name: list(own) for name, own in groupby(lines, lambda line: line["id"])}
    show(page, folder)
    page.get_by_role("slider").press("End")
    settled(page)
    for more in page.locator("#alerts .more, #closed .more").all():
        more.click()
    rows, seen = page.locator("#alerts .row, #closed .row"), set()
    expect(rows).to_have_count(len(alerts))
    for row in rows.all():
        row.click()
        settled(page)
        seen.add(name := page.evaluate("view.selection").removeprefix("alert:"))
        last = alerts[name][-1]
        *_, foretold = (x for x in alerts[name] if x["status"] in ("raised", "updated"))
        expect(row).to_contain_text(foretold["members"][0])
        expect(selected_members(page)).to_have_text(foretold["members"][:8])
        outcome = f"^{last['status'].title()} at {last['issued'][11:16]}"
        expect(page.locator(".outcome")).to_have_text(
            [re.compile("still open" if last is foretold else outcome)]
        )
    assert seen == alerts.keys() and len(seen) > 10


def test_a_label_and_an_outline_open_their_own_group(page, tmp_path):
    """Convoy xyz sails so close behind abc that each one's label lies near or on the other."""
    rows = convoy(range(9)) + [
        (name, T0 + 60 * m, *at(300 * m, north_m))
        for name, north_m in (("w", -700), ("x", -600), ("y", -500), ("z", -400))
        for m in range(9)
    ]
    show(page, write_run(tmp_path / "run", rows, settings(KINEMATIC, distance="150m")), at=5)
    for label, members, north_m in (("3 together", "abc", 50), ("4 together", "wxyz", -450)):
        page.get_by_role("button", name=label).click()
        expect(selected_members(page)).to_have_text(list(members))
        page.keyboard.press("Escape")
        expect(page.locator("#selected")).to_be_hidden()
        page.evaluate(
            "place => view.map.chart.view = { zoom: 16, centre: place }", at(1500, -200)[::-1]
        )
        x, y = pixel_of(page, *at(1500, north_m))
        page.locator("#map").click(position={"x": x, "y": y})
        expect(selected_members(page)).to_have_text(list(members))
        page.keyboard.press("Escape")


@pytest.mark.parametrize("target", ["#present .row", ".tag.present"])
def test_a_slow_click_during_play_is_not_lost(page, folder, target):
    show(page, folder, at=2)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).not_to_contain_text(clock(2))
    page.locator(target, has_text=re.compile("a, b, c|3 together")).first.evaluate(
        "it => it.dispatchEvent(new PointerEvent('pointerdown', { bubbles: true }))"
    )  # as the press below does; without it, the target could move on while it is aimed at
    page.locator(target).first.click(delay=1000)
    expect(selected_members(page)).to_have_text(list("abc"))
    expect(page.locator("#play")).to_have_text("Play")


def test_a_lineage_link_takes_the_clock_and_the_view_there(page, tmp_path):
    rows = convoy(range(60)) + [row for row in convoy(range(50, 60), "abcd") if row[0] == "d"]
    show(page, write_run(tmp_path / "run", rows, settings(horizon="0min")), at=3)
    page.locator("#present .row").click()
    page.evaluate("place => view.map.chart.view = { zoom: 14, centre: place }", at(900, 0)[::-1])
    step = page.locator(".lineage li", has_text="absorbed")
    expect(step).to_have_text(f"{clock(52)} Is absorbed into group of 4")
    assert not is_in_view(page, *at(300 * 52, 0))
    step.get_by_role("button").click()
    expect(page.locator(".lineage")).to_contain_text("Absorbs group of 3")
    expect(page.locator("#clock")).to_contain_text(clock(52))
    assert is_in_view(page, *at(300 * 52, 0))


def test_forecast_groups_that_share_a_provisional_id_are_kept_apart(page, folder):
    """The tugs' group is made to form twice in the forecast of minute 10."""

    def moved(line, **minutes):
        return line | {key: f"{line[key][:11]}{clock(m)}:00Z" for key, m in minutes.items()}

    def is_theirs(line, members):
        return (line["issued"] or "")[11:16] == clock(10) and members == TUGS

    def twice(line):
        if is_theirs(line, line["members"]):
            return [moved(line, start=11, end=14), moved(line, start=20, end=25)]
        return [line]

    def changes(line):
        if line["after"] and is_theirs(line, line["after"][0]["members"]):
            ends = line | {"event": "disappeared", "before": line["after"], "after": []}
            return [moved(line, time=13), moved(ends, time=15), moved(line, time=22)]
        return [line]

    rewrite(folder, "forecasts", twice)
    rewrite(folder, "transitions", changes)
    show(page, folder, at=10)
    page.locator("#coming .more").click()
    for start, steps in ((11, {13: "Emerges", 15: "Ends"}), (20, {22: "Emerges"})):
        page.locator("#coming .row", has_text=f"{clock(start)}–").click()
        expect(page.locator(".lineage li")).to_have_text(
            [f"{clock(m)} expected {fate}" for m, fate in steps.items()]
        )
    page.locator("#changes .row", has_text="ends").click()
    expect(page.locator("#clock")).to_contain_text(clock(14))
    expect(page.locator("#selected")).to_contain_text(f"together {clock(11)}–{clock(14)}")


def test_together_now_is_what_was_observed(page, tmp_path):
    """At minute 12 the forecast still assumes that c, last heard at 10, sails with a and b."""
    rows = [row for row in convoy(range(20)) if row[0] != "c" or row[1] <= T0 + 600]
    folder = write_run(tmp_path / "run", rows, settings(KINEMATIC))
    assert any(line["issued"][11:16] == clock(12) for line in lines_of(folder / "forecasts.jsonl"))
    show(page, folder, at=10)
    page.locator("#present .row").click()
    slide(page, 12)
    expect(page.locator("#present")).to_have_text("Together nowNo group is observed.")
    expect(page.locator(".tag")).to_have_count(0)
    expect(page.locator(".state")).to_contain_text(f"It ended at {clock(10)}: a member's signal")


def test_an_encounters_run_shows_rest_as_rest_and_only_its_own_type(page, tmp_path):
    rows = [
        *sailing("moored", range(40), speed_mps=0.02),
        *sailing("beside", range(40), 100, speed_mps=0),
        *sailing("passing", range(40), 3000),
    ]
    chosen = settings(
        KINEMATIC, {"min-speed": "0kn", "speed-ceiling": "2kn", "min-size": 2}, types="clique"
    )
    show(page, write_run(tmp_path / "run", rows, chosen), at=20)
    expect(page.get_by_role("button", name="Connected")).to_be_hidden()
    expect(page.locator("#present .row")).to_contain_text("beside, moored")
    expect(page.locator("#definition")).to_have_text(
        "A group is 2 or more objects within 1.5 km of each other for 2 min, under 2 kn."
    )
    for name, motion in (("moored", "At rest"), ("passing", "9.7 kn, course 090°")):
        page.get_by_role("searchbox").fill(name)
        expect(page.locator(".motion")).to_contain_text(motion)
    page.get_by_role("button", name="+10 min").click()
    expect(page.locator("#caption")).to_have_text(f"Forecast for {clock(30)}, made at {clock(20)}")


@pytest.mark.parametrize("tracks", [True, False])
def test_a_run_with_no_groups_says_so_and_what_to_try(page, tmp_path, tracks):
    chosen = settings(KINEMATIC, distance="20m", tracks=tracks)
    show(page, write_run(tmp_path / "run", meeting(), chosen))
    advice = page.locator("#advice" if tracks else "#nothing")
    expect(advice).to_be_visible()
    expect(advice).to_contain_text(re.compile("found no groups.*--distance than 20 m"))


def test_density_keeps_the_view_and_the_scale_both_ways(page, folder):
    def outlook(name):
        scale = page.locator(f"#{name} .leaflet-control-scale-line")
        return scale.inner_text(), round(scale.bounding_box()["width"])

    def centre(chart):
        return pytest.approx(page.evaluate(f"{chart}.view.centre"), abs=2e-4)

    show(page, folder, at=10)
    tick(page, "Alert", False)
    page.locator("#map").get_by_label("Zoom in").click()
    before, place = outlook("map"), centre("view.map.chart")
    page.get_by_role("button", name="Density").click()
    expect(page.locator("#density-scale")).to_contain_text("actual")
    assert outlook("actual-density") == outlook("predicted-density") == before
    assert page.evaluate("view.density.charts[1].view.centre") == place
    page.locator("#actual-density").get_by_label("Zoom out").click()
    after = outlook("predicted-density")
    page.get_by_role("button", name="Map", exact=True).click()
    settled(page)
    assert outlook("map") == after != before
