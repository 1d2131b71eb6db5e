import json
from collections import defaultdict

import numpy as np
import pytest

from flink_job.alerts.groups import Groups
from flink_job.errors import UserError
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
    return outputs(rows, settings(profile="encounters", predictor="kinematic", **flags))["alerts"]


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
    assert raised["probability"] is None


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
    assert minute(withdrawn["issued"]) == 25


def test_an_alert_stays_open_when_the_input_ends_before_it_is_due():
    assert [line["status"] for line in alerts_of(rendezvous(minutes=22))] == ["raised"]


def test_a_threshold_needs_a_calibrated_model():
    with pytest.raises(UserError, match="--min-probability needs"):
        alerts_of(rendezvous(), min_probability=0.5)


def test_a_threshold_leaves_out_the_less_likely_alerts(harbour_rows):
    every, likely = (
        [line["probability"] for line in outputs(harbour_rows, chosen)["alerts"]]
        for chosen in (settings(model="harbour"), settings(model="harbour", min_probability=0.7))
    )
    assert 0 < min(every) < 0.7 <= min(likely)
    assert len(likely) < len(every)


@pytest.mark.parametrize(
    ("flags", "given"), [({}, True), ({"horizon": "7min"}, True), ({"distance": "900m"}, False)]
)
def test_probabilities_are_given_for_the_calibrated_settings_only(harbour_rows, flags, given):
    forecasts = outputs(harbour_rows[:900], settings(flags, model="harbour"))["forecasts"]
    assert {"probability" in line for line in forecasts} == {given}


def test_real_traffic_gets_no_flapping_and_no_overlapping_alerts(harbour_rows):
    statuses, open_alerts, closed_at = defaultdict(list), {}, {}
    for line in outputs(harbour_rows, settings(model="harbour"))["alerts"]:
        members, now = frozenset(line["members"]), minute(line["issued"])
        statuses[line["id"]].append(line["status"])
        if line["status"] == "raised":
            resting = [other for other, then in closed_at.items() if now - then < 5]
            assert not any(
                same_group(members, other) for other in [*open_alerts.values(), *resting]
            )
            open_alerts[line["id"]] = members
        else:
            closed_at[open_alerts.pop(line["id"])] = now
    lives = {tuple(each) for each in statuses.values()}
    assert lives - {("raised",)} == {("raised", "confirmed"), ("raised", "withdrawn")}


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


def test_a_group_is_booked_when_half_its_members_are_due_elsewhere_at_that_time():
    def groups(*named):
        members = np.array(list("".join(name for name, _ in named)), "S")
        starts = np.array([[start] for _, start in named], float)
        return Groups(np.array([len(name) for name, _ in named]), members, starts)

    coming = groups(("ax", 5), ("ay", 10), ("axy", 0), ("acx", 0))
    assert coming.booked_by(groups(("ab", 0), ("cd", 0)), 10).tolist() == [True, False, False, True]
