"""What real feeds hold, from the file to the outputs."""

import json
import math
import random

import pytest

from flink_job.reading.text import MAX_LINE_BYTES
from tests.reading.files import read, refusal, write
from tests.scenes import T0, at, convoy, csv_text, minute, output_bytes, sailing, settings

CONVOY = convoy(range(12))
WHOLE = [("abc", 0, 11)]
YEAR = 365 * 86_400


@pytest.fixture
def run(tmp_path):
    """Gives the clusters of one type as (members, first minute, last minute), and the rejects."""

    def run(rows, kind="clique", header="id", **flags):
        result = read(write(tmp_path, header + csv_text(rows).removeprefix("id")))
        written = output_bytes(result.batches, settings({"horizon": "2min"}, flags))
        clusters = [
            ("".join(each["members"]), minute(each["start"]), minute(each["end"]))
            for each in map(json.loads, written["clusters"].splitlines())
            if each["type"] == kind
        ]
        rejects = map(json.loads, written["rejects"].splitlines())
        return sorted(clusters), result.rejects + [(r["reason"], r["report"]) for r in rejects]

    return run


def line(row):
    return ",".join(map(str, row))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (("a", T0 + 90, 10, 91), "impossible_position"),
        (("a", T0 + 90, 181, 0.001), "impossible_position"),
        (("a", T0 + 90, 181, 91), "impossible_position"),
        (("a", T0 + 90, 0, 0), "no_position"),
        (("a", T0 + 90, "", ""), "no_position"),
        (("a", T0 + 90, 10, "#REF!"), "no_position"),
        (("a", T0 + 90, 10.5, 0), "jump"),
        (("", T0 + 90, 10, 0), "bad_id"),
        (("000000000", T0 + 90, 10, 0), "bad_id"),
        (("é" * 65, T0 + 90, 10, 0), "bad_id"),
        (("a", "soon", 10, 0), "bad_time"),
        (("a", T0 + 90, 10), "unreadable"),
        (("a", T0 + 90, 10, 5, 0, 1), "unreadable"),
        (("a", T0 - 1024 * 7 * 86_400, 10, 0), "week_rollover"),
        (("a", T0 + 1024 * 7 * 86_400, 10, 0), "week_rollover"),
        (CONVOY[3], "repeat"),
        (("a", T0 + 180, *at(900, 700)), "conflict"),
    ],
)
def test_a_faulty_row_is_rejected_as_it_came_and_changes_nothing(row, reason, run):
    assert run([row, *CONVOY]) == (WHOLE, [(reason, line(row))])


def test_a_line_beyond_the_limit_is_rejected_by_its_beginning(run):
    row = ("a", T0 + 90, 10, " " * MAX_LINE_BYTES + "0")
    assert run([*CONVOY, row]) == (WHOLE, [("too_long", line(row)[:1000])])


def test_mmsi_0_is_nobody_but_odd_ids_are_boats(run):
    rows = convoy(range(12), names=["0", "1", "0012", "111111111", "NA"])
    assert run(rows) == ([("000121111111111NA", 0, 11)], [])
    clusters, rejects = run(rows, header="mmsi")
    assert clusters == [("00121111111111NA", 0, 11)]
    assert rejects == sorted(("bad_id", line(row)) for row in rows[:12])


def test_row_order_does_not_matter(run):
    rivals = [("a", T0 + 180, *at(900, 50)), ("b", T0, *at(0, 150)), ("b", T0, *at(0, 50))]
    rows = [*CONVOY, *CONVOY[::5], *rivals, ("", 1, 2, 3), ("", 4, 5, 6), ("x", "y", 1, 2)]
    expected = run(rows)
    assert len(expected[1]) == len(rows) - len(CONVOY)
    for seed in range(3):
        assert run(random.Random(seed).sample(rows, len(rows))) == expected


def test_a_bad_first_report_costs_one_good_one(run):
    clusters, rejects = run([("a", T0 - 60, 30, 30), *CONVOY])
    assert (clusters, rejects) == ([("abc", 1, 11)], [("jump", line(CONVOY[0]))])


def test_the_track_recovers_from_a_lasting_jump(run):
    rows = [*sailing("a", range(4), north_m=90_000), *CONVOY[4:]]
    assert run(rows) == ([("abc", 7, 11)], [("jump", line(row)) for row in CONVOY[4:7]])


def test_of_two_boats_with_one_id_one_is_followed(run):
    twin = sailing("a", [m + 0.5 for m in range(1, 11)], north_m=500_000)
    assert run([*CONVOY, *twin]) == (WHOLE, [("jump", line(row)) for row in twin])


@pytest.mark.parametrize(
    "time", [T0 + 70 * YEAR, "1970-01-01 00:00:00", "0001-01-01 00:00:00", "9999-12-31 23:59:59"]
)
def test_a_date_years_away_is_a_track_of_its_own(time, run):
    assert run([("a", time, 10, 0.001), *CONVOY]) == (WHOLE, [])


def test_one_report_tracks(run):
    lone = [(f"x{m}", T0 + 60 * m, *at(300 * m, 50)) for m in range(12)]
    assert run([*CONVOY, *lone]) == (WHOLE, [])
    assert run(lone[:1]) == ([], [])


def test_a_convoy_crosses_the_antimeridian(run):
    rows = convoy([m - 0.5 for m in range(13)], lon=179.98, lat=-17.0)
    assert {row[2] > 0 for row in rows} == {True, False}
    assert run(rows) == (WHOLE, [])


def test_five_thousand_objects_at_one_point_are_one_connected_cluster(run):
    rows = [(f"{k:04}", T0 + 60 * m, 10, 50) for k in range(5000) for m in range(4)]
    everyone = "".join(f"{k:04}" for k in range(5000))
    assert run(rows, "connected", min_speed="0kn") == ([(everyone, 0, 3)], [])


def test_a_ring_with_exponentially_many_cliques_is_one_connected_cluster(run):
    # Each is near all but its opposite, which makes 2**40 cliques.
    turns = [k * math.pi / 40 for k in range(80)]
    ring = [at(750.3 * math.cos(turn), 750.3 * math.sin(turn)) for turn in turns]
    rows = [(f"{k:02}", T0 + 60 * m, *ring[k]) for k in range(80) for m in range(4)]
    everyone = "".join(f"{k:02}" for k in range(80))
    assert run(rows, "connected", min_speed="0kn") == ([(everyone, 0, 3)], [])
    assert run(rows, "clique", min_speed="0kn") == ([], [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("a", T0, 10), "wrong number of fields"),
        (("", T0, 10, 50), "have no id"),
        (("a", "week 3", 10, 50), "--time-format"),
        (("a", T0, "10°30'N", 50), "not a number of degrees"),
        (("a", T0, 500_000, 4_500_000), "must be in degrees"),
        (("a", 59, 10, 50), "--time-column"),
        (("a", T0, 39.9, 116.4), "look swapped"),
    ],
)
def test_a_mostly_useless_file_is_refused_with_the_cause(row, cause, tmp_path):
    message = refusal(write(tmp_path, csv_text([*CONVOY[:4], *[row] * 5])))
    assert cause in message
    assert "5 of 9 rows" in message
    assert f"{line(row)!r} of {tmp_path}" in message
    assert len(read(write(tmp_path, csv_text([*CONVOY[:6], *[row] * 5]))).rows) >= 6


def test_repeats_and_missing_fixes_are_no_cause(run):
    lost = [
        ("a", T0 + k, *place)
        for k in range(1, 40)
        for place in [(0, 0), ("", ""), ("NA", "NA"), (181, 91), (999, 999)]
    ]
    assert run([*CONVOY * 3, *lost])[0] == WHOLE


def test_a_swap_is_evident_from_the_part_of_a_fleet_beyond_90_degrees(tmp_path):
    coast = [(f"v{k}", T0, -70 - k / 4, 30) for k in range(100)]
    path = write(tmp_path, csv_text((name, time, lat, lon) for name, time, lon, lat in coast))
    assert "look swapped" in refusal(path)
    assert set(read(path, lon_column="lat", lat_column="lon").rows) == set(coast)
