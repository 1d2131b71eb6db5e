import pytest

from tests.scenes import T0, at, outputs, settings


def lying(name, minutes, east_m=0, north_m=0, drift_mps=0):
    return [(name, T0 + 60 * m, *at(east_m + drift_mps * 60 * m, north_m)) for m in minutes]


def visiting(name, arrival, minutes, east_m=0, side=1):
    """It brakes for this place, lies there, and leaves the way it came."""
    offsets = {arrival - m: 7.5 * m**2 for m in range(25)}
    offsets |= {arrival + m: 300 * max(0, m - minutes) for m in range(minutes + 8)}
    return [(name, T0 + 60 * m, *at(east_m, side * (40 + y))) for m, y in offsets.items()]


def meeting(arrival, minutes=25, east_m=0):
    return visiting("a", arrival, minutes, east_m) + visiting("b", arrival, minutes, east_m, -1)


def found(rows, **flags):
    """The numbers of events and of confirmed alerts."""
    result = outputs(rows, settings({"profile": "encounters"}, flags))
    assert result["clusters"]
    raised = [line for line in result["alerts"] if line["status"] == "raised"]
    return len(result["events"]), len(raised)


MOORED = lying("m", range(70))
CALLS = visiting("f", 30, 5) + visiting("f", 80, 5)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (meeting(30, minutes=200), 1),
        (MOORED + meeting(140), 0),
        (MOORED + meeting(3 * 24 * 60), 0),
        (MOORED + meeting(140, east_m=2000), 1),
        (lying("m", range(200)) + visiting("a", 140, 25), 0),
        (lying("m", range(40)) + meeting(140), 1),
        (lying("m", range(40)) + lying("n", range(70), 3000) + meeting(140), 0),
        (lying("m", range(70), drift_mps=0.05) + meeting(140), 1),
        (CALLS + meeting(150), 0),
        (CALLS[:38] + meeting(150), 1),
    ],
    ids=[
        *("a long meeting at sea", "at a berth", "after days of silence", "off the berth"),
        *("beside a moored boat", "where one waited at sea", "where one waited in port"),
        *("where one drifted", "at a landing", "after one call"),
    ],
)
def test_encounters_keep_out_of_berths(rows, expected):
    assert found(rows) == (expected, expected)
    assert found(rows, skip_berths=False) == (1, 1)


def test_a_group_that_stays_in_port_has_found_a_berth():
    assert found(MOORED + meeting(140, minutes=70, east_m=2000))[0] == 0
    assert found(MOORED + meeting(140, minutes=70, east_m=8000))[0] == 1


def test_a_buoy_marks_no_berth(tmp_path):
    (objects := tmp_path / "objects.csv").write_text("id,kind\nm,buoy\n")
    assert found(lying("m", range(200)) + meeting(140), objects=objects) == (1, 1)


@pytest.mark.parametrize(("east_m", "members"), [(9000, []), (11_000, [["a", "b"]])])
def test_without_a_list_the_distance_from_port_goes_by_the_stream(east_m, members):
    marina = [row for k in range(5) for row in lying(f"m{k}", range(200), 0, 30 * k)]
    events = outputs(marina + meeting(30, 130, east_m), settings(profile="gfw"))["events"]
    assert [event["members"] for event in events] == members
