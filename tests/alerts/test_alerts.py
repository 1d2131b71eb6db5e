import json
import re
from collections import defaultdict

import numpy as np
import pytest

from flink_job.alerts.groups import Groups
from tests import plain
from tests.scenes import T0, at, minute, outputs, sailing, settings

MEETING = 30  # the minute in which the two come to rest beside each other
APPROACHES = {  # metres still to go, by minutes before the meeting
    "steady braking": lambda left: 7.5 * left**2 if left < 20 else 300 * left - 3000,
    "late braking": lambda left: 18.75 * left**2 if left < 8 else 300 * left - 1200,
    "easing off": lambda left: 60 * (1.2**left - 1) if left < 18 else 300 * left - 3862,
}


def rendezvous(to_go=APPROACHES["steady braking"], minutes=100):
    """Two boats close from north and south, then drift east 100 m apart."""
    return [
        (name, T0 + 60 * m, *at(8 * m, side * (50 + to_go(max(0, MEETING - m)))))
        for name, side in (("a", 1), ("b", -1))
        for m in range(minutes)
    ]


def alerts_of(rows, **flags):
    lines = outputs(rows, settings(profile="encounters", **flags))["alerts"]
    return [line for line in lines if line["status"] != "updated"]


@pytest.mark.parametrize("approach", APPROACHES)
def test_an_encounter_gets_one_alert_before_it_begins(approach):
    rows = rendezvous(APPROACHES[approach])
    raised, confirmed = alerts_of(rows)
    near = next(m for m in range(100) if plain.distance_m(rows[m][2:], rows[100 + m][2:]) <= 500)
    assert (raised["status"], confirmed["status"]) == ("raised", "confirmed")
    assert (raised["id"], raised["members"]) == (confirmed["id"], ["a", "b"])
    assert minute(raised["issued"]) < near
    assert confirmed["lead_s"] == 60 * (minute(confirmed["start"]) - minute(raised["issued"])) > 0
    assert plain.distance_m(raised["centre"], at(320, 0)) < 1000
    assert raised["start_earliest"] < raised["start"] < raised["start_latest"]
    assert raised["probability"] >= 0.3
    assert "km apart and closing" in raised["why"]


@pytest.mark.parametrize("speed_mps", [5, 0], ids=["steaming side by side", "moored"])
def test_neighbours_that_do_not_meet_get_none(speed_mps):
    assert (
        alerts_of(
            [*sailing("a", range(90), 0, speed_mps), *sailing("b", range(90), 100, speed_mps)]
        )
        == []
    )


@pytest.mark.parametrize(("north_m", "lines"), [(0, 0), (20_000, 2)])
def test_excluded_zones(tmp_path, north_m, lines):
    ring = [
        at(3000 * x, north_m + 3000 * y) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ]
    port = {
        "type": "Feature",
        "properties": {},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    path = tmp_path / "zones.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [port]}))
    assert len(alerts_of(rendezvous(), exclude_zones=path)) == lines


def test_an_alert_is_withdrawn_when_a_boat_turns_away():
    rows = [row for row in rendezvous() if row[0] == "a" or row[1] <= T0 + 60 * 20]
    rows += [("b", T0 + 60 * m, *at(160, -800 - 250 * (m - 20))) for m in range(21, 100)]
    raised, withdrawn = alerts_of(rows)
    assert (withdrawn["status"], withdrawn["id"]) == ("withdrawn", raised["id"])
    assert 25 <= minute(withdrawn["issued"]) <= 27


def test_an_alert_stays_open_when_the_input_ends_before_it_is_due():
    assert [line["status"] for line in alerts_of(rendezvous(minutes=22))] == ["raised"]


def test_a_threshold_leaves_out_the_less_likely_alerts(harbour_rows):
    every, likely = (
        [
            x["probability"]
            for x in outputs(harbour_rows[:2500], chosen)["alerts"]
            if x["status"] == "raised"
        ]
        for chosen in (settings(model="harbour"), settings(model="harbour", min_probability=0.8))
    )
    assert 0 < min(every) < 0.8 <= min(likely)
    assert len(likely) < len(every)


def test_real_traffic_gets_no_flapping_and_no_overlapping_alerts(harbour_rows):
    statuses, open_alerts = defaultdict(list), {}
    for line in outputs(harbour_rows, settings(model="harbour"))["alerts"]:
        members, start = frozenset(line["members"]), minute(line["start"])
        statuses[line["id"]].append(line["status"])
        if line["status"] == "raised":
            rivals = (other for other, due in open_alerts.values() if abs(due - start) <= 5)
            assert not any(same_group(members, other) for other in rivals)
        if line["status"] in ("raised", "updated"):
            open_alerts[line["id"]] = members, start
        else:
            del open_alerts[line["id"]]
    lives = {" ".join(each) for each in statuses.values()}
    assert all(re.fullmatch("raised( updated)*( confirmed| withdrawn)?", life) for life in lives)
    assert {"raised confirmed", "raised withdrawn", "raised updated confirmed"} <= lives


def test_a_pilot_is_expected_at_a_ship_ten_minutes_ahead(tmp_path):
    """The pilot heads for the ship, not for where it will be, so their own paths do not meet."""
    (tmp_path / "kinds.csv").write_text("id,kind\nship,cargo\nboat,pilot\nyacht,sailing\n")
    rows, boat, met = [], 9000 + 9000j, None
    for m in range(50):
        ship = 300 * m
        met = met or (abs(ship - boat) < 700 and m)
        boat = ship + 50j if met else boat + 600 * (ship - boat) / abs(ship - boat) * (m > 5)
        for name, place in (("ship", ship), ("boat", boat), ("yacht", 12_000 - 200 * m + 100j)):
            rows.append((name, T0 + 60 * m, *at(place.real, place.imag)))
    lines = outputs(rows, settings(profile="pilots", objects=tmp_path / "kinds.csv"))["alerts"]
    assert {(line["id"], *line["members"]) for line in lines} == {(lines[0]["id"], "boat", "ship")}
    assert (lines[-1]["status"], minute(lines[-1]["start"])) == ("confirmed", met)
    assert lines[-1]["lead_s"] >= 600
    assert abs(minute(lines[0]["start"]) - met) <= 3


def test_alerts_that_keep_failing_become_unlikely():
    """Each hour another two boats slow down towards each other, and then both turn back."""
    rows = [
        (
            f"{name}{hour}",
            T0 + 3600 * hour + 60 * m,
            *at(50_000 * hour, side * (1400 + 14 * (m - 15) ** 2)),
        )
        for hour in range(14)
        for name, side in (("a", 1), ("b", -1))
        for m in range(30)
    ]
    lines = alerts_of(rows, predictor="kinematic", distance="3km", min_probability=0)
    chances = [line["probability"] for line in lines if line["status"] == "raised"]
    assert {line["status"] for line in lines} == {"raised", "withdrawn"}
    assert len(chances) < 10 or chances[-1] < chances[0] / 2


def same_group(one, other):
    return 2 * len(one & other) > min(len(one), len(other))


@pytest.mark.parametrize("grow", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_matching_follows_the_definition(seed, grow):
    random = np.random.default_rng(seed)
    sets = [set(random.choice(25, random.integers(2, 8), replace=False)) for _ in range(30)]
    members = np.array([str(each).encode() for group in sets for each in group])
    groups = Groups(np.array(list(map(len, sets))), members, np.zeros((30, 1)))
    leaders = list(range(6))
    matches = groups.take(np.arange(6, 30)).matches(groups.take(np.arange(6)), grow=grow)
    for k, match in enumerate(matches, start=6):
        assert match in ([i for i in leaders if same_group(sets[k], sets[i])] or [-1])
        leaders += [k] * int(grow and match < 0)


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_alike_as_defined(seed):
    random = np.random.default_rng(seed)
    sets = [set(random.choice(25, random.integers(2, 8), replace=False)) for _ in range(40)]
    members = np.array([str(each).encode() for group in sets for each in group])
    groups = Groups(np.array(list(map(len, sets))), members, random.integers(0, 9, (40, 1)) * 1.0)
    found = groups.take(np.arange(15)).alike(groups, 3)
    starts = groups.start_ms
    assert sorted(zip(*found, strict=True)) == [
        (i, j)
        for i in range(15)
        for j in range(40)
        if same_group(sets[i], sets[j]) and abs(starts[i] - starts[j]) <= 3
    ]
