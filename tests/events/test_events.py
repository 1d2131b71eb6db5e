import itertools
import statistics

import pytest

from flink_job.stages.engine import Engine
from flink_job.state import formats
from flink_job.units import parse_time
from tests import plain
from tests.alerts.test_alerts import rendezvous
from tests.scenes import (
    T0,
    at,
    convoy,
    joining_and_leaving,
    minute,
    outputs,
    reports,
    sailing,
    settings,
    wandering,
)


def events_of(rows, **flags):
    return outputs(rows, settings({"horizon": "0min"}, flags))["events"]


def spans(rows, **flags):
    found = events_of(rows, **flags)
    return [("".join(e["members"]), minute(e["start"]), minute(e["end"])) for e in found]


def veering(name, minutes, north_m, away_m):
    """Sails east, this far off its line in each minute."""
    return [(name, T0 + 60 * m, *at(300 * m, north_m + away_m(m))) for m in minutes]


@pytest.mark.parametrize("types", ["clique", "connected", "clique,connected"])
def test_a_convoy_that_a_fourth_boat_joins_and_leaves_is_one_event(types):
    [event] = events_of(joining_and_leaving(), types=types)
    assert (minute(event["start"]), minute(event["end"]), event["duration_s"]) == (0, 39, 2340)
    assert (event["size"], event["members"]) == (4, ["a", "b", "c", "d"])
    assert list(map(minute, event["joined"])) == [0, 0, 0, 9]
    assert list(map(minute, event["left"])) == [39, 39, 39, 21]
    assert (event["closest_m"], event["median_speed_mps"]) == (100, 5)
    assert (event["lon"], event["lat"]) == pytest.approx(at(0, 100), abs=1e-6)
    assert (event["end_lon"], event["end_lat"]) == pytest.approx(at(300 * 39, 100), abs=1e-6)
    assert (event["cause"], event["zone"], event["names"]) == ("input_ended", None, [None] * 4)


def test_an_event_outlives_all_its_first_members():
    rows = [
        row
        for k, name in enumerate("abcdefg")
        for row in sailing(name, range(max(0, 10 * k - 21), 10 * k + 11), 100 * k)
    ]
    assert spans(rows) == [("abcdefg", 0, 50)]


def test_convoys_that_pass_each_other_stay_two_events():
    passing = [
        (name, T0 + 60 * m, *at(12_000 - 300 * m, 400 + 100 * k))
        for k, name in enumerate("xyz")
        for m in range(41)
    ]
    found = spans(convoy(range(40)) + passing)
    assert [(start, end) for _, start, end in found] == [(0, 39), (0, 40)]
    assert sorted(members for members, *_ in found) in (["abc", "abcxyz"], ["abcxyz", "xyz"])


def test_a_part_that_splits_off_is_an_event_from_then_on():
    leaving = [
        row
        for k, name in enumerate("xyz")
        for row in veering(name, range(40), 400 + 100 * k, lambda m: 1000 * max(0, m - 20))
    ]
    assert sorted(spans(convoy(range(40), "abcd") + leaving)) == [
        ("abcdxyz", 0, 39),
        ("xyz", 22, 39),
    ]


@pytest.mark.parametrize(
    ("apart", "expected"),
    [(5, [("abc", 0, 39)]), (6, [("abc", 0, 9), ("abc", 16, 39)])],
)
def test_a_short_break_is_bridged(apart, expected):
    strays = veering("c", range(40), 200, lambda m: 1400 * (10 <= m < 10 + apart))
    assert spans(convoy(range(40), "ab") + strays, types="clique") == expected


@pytest.mark.parametrize("seed", range(8))
def test_events_against_their_clusters_and_positions(seed):
    rows, size = wandering(seed, minutes=25, side_m=4500, stride_m=150), 2 + seed % 2
    flags = {"max_gap": "0s", "min_speed": "0kn", "horizon": "0min", "min_size": size}
    result = outputs(rows, settings(flags))
    stays = [
        {
            name: (joined, left)
            for name, joined, left in zip(e["members"], e["joined"], e["left"], strict=True)
        }
        for e in result["events"]
    ]
    assert 0 < len(stays) < len(result["clusters"])
    assert len({event["id"] for event in result["events"]}) == len(stays)
    for cluster in result["clusters"]:
        assert any(set(cluster["members"]) <= set(each) for each in stays)
    places = {(name, time): place for name, time, *place in rows}
    for event in result["events"]:
        assert event["duration_s"] >= 120
        assert (min(event["joined"]), max(event["left"])) == (event["start"], event["end"])
        times = range(
            *(parse_time(event[key]) // 1000 + (key == "end") for key in ("start", "end")), 60
        )
        apart_m = [
            plain.distance_m(places[one, time], places[other, time])
            for time in times
            for one, other in itertools.combinations(event["members"], 2)
            if (one, time) in places and (other, time) in places
        ]
        assert min(apart_m) - 0.1 <= event["closest_m"] <= 1500


@pytest.mark.parametrize("seed", range(4))
def test_measures_cover_the_whole_event(seed):
    rows = wandering(seed, objects=12, minutes=16, side_m=400, stride_m=40)
    places = {(name, time): place for name, time, *place in rows}
    names = [f"v{i}" for i in range(12) if sum(row[0] == f"v{i}" for row in rows) == 16]
    rows = [row for row in rows if row[0] in names]
    [event] = events_of(rows, min_size=2, min_speed="0kn", min_duration="10min")
    times = range(T0, T0 + 960, 60)
    apart_m = [
        plain.distance_m(places[one, time], places[other, time])
        for one, other in itertools.combinations(names, 2)
        for time in times
    ]
    speeds = [
        plain.distance_m(places[name, time], places[name, time + 60]) / 60
        for name in names
        for time in [*times[:-1], times[-2]]
    ]
    assert event["closest_m"] == pytest.approx(min(apart_m), abs=0.06)
    assert event["median_speed_mps"] == pytest.approx(statistics.median(speeds), abs=0.011)


def test_an_event_names_the_alert_that_foretold_it():
    result = outputs(rendezvous(), settings(profile="encounters", predictor="kinematic"))
    [event], [_, confirmed] = result["events"], result["alerts"]
    assert (event["alert"], event["lead_s"]) == (confirmed["id"], confirmed["lead_s"])
    assert event["lead_s"] > 0


def test_an_event_is_written_while_the_stream_goes_on_and_leaves_nothing_behind():
    engine = Engine(settings(horizon="0min"))
    steps = engine.run([reports(convoy(range(10)) + sailing("far", range(60), 9000))])
    [closed_ms] = (step.observed.now_ms for step in steps if step.events)
    assert closed_ms // 60_000 - T0 // 60 == 9 + 1 + 5 + 2 + 6  # the break, its length, the lag
    assert not engine.sightings
    assert not any(map(len, formats.arrays_of(engine.ongoing).values()))


def transshipment(speed_mps, minutes=150):
    """Two vessels 100 m apart, with this speed in each minute."""
    east_m = [0, *itertools.accumulate(60 * speed_mps(m) for m in range(minutes))]
    return [
        (name, T0 + 60 * m, *at(x, 100 * k))
        for k, name in enumerate("ab")
        for m, x in enumerate(east_m)
    ]


@pytest.mark.parametrize(
    ("rows", "port_m", "count"),
    [
        (transshipment(lambda m: 0.5), 10_300, 1),
        (transshipment(lambda m: 0.5), 9700, 0),
        (transshipment(lambda m: 0), 10_300, 1),
        (transshipment(lambda m: 3 if m % 30 < 12 else 0.3), 10_300, 1),
        (transshipment(lambda m: 3 if m % 30 < 18 else 0.3), 10_300, 0),
        (transshipment(lambda m: 0.5, minutes=119), 10_300, 0),
    ],
    ids=["drifting", "near port", "at rest", "with bursts", "mostly fast", "too short"],
)
def test_the_rule_of_global_fishing_watch(tmp_path, rows, port_m, count):
    lon, lat = at(-port_m, 50)
    (ports := tmp_path / "ports.csv").write_text(f"s2id,lat,lon,label\n01,{lat},{lon},PORT\n")
    assert len(events_of(rows, profile="gfw", exclude_zones=ports)) == count


@pytest.mark.parametrize(
    ("profile", "every_s", "speed_mps", "apart_m"),
    [("aircraft", 5, 250, 300), ("animals", 4 * 3600, 0.01, 40)],
)
def test_profiles_find_their_groups(profile, every_s, speed_mps, apart_m):
    rows = [
        (name, T0 + every_s * n + k, *at(speed_mps * every_s * n, apart_m * k**4))
        for k, name in enumerate("abc")
        for n in range(60 if profile == "aircraft" else 8)
    ]
    result = outputs(rows, settings(profile=profile))
    assert [event["members"] for event in result["events"]] == [["a", "b"]]
    assert not result["rejects"]
