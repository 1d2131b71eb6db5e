import pytest

from flink_job.errors import UserError
from flink_job.evaluation.evaluate import evaluate
from flink_job.evaluation.meetings import read_meetings
from flink_job.evaluation.warnings import Happening, Notice, scored
from tests.scenes import T0, at, csv_text, settings

MINUTE = 60_000


def notice(raised, members, *said):
    lines = [(at_min * MINUTE, start * MINUTE) for at_min, start in said]
    return Notice(raised * MINUTE, frozenset(members), lines)


def test_scores_follow_the_definition():
    events = [
        Happening(m * MINUTE, (m + 3) * MINUTE, frozenset(x)) for m, x in ((20, "abc"), (60, "de"))
    ]
    alerts = [
        notice(8, "abx", (8, 24), (13, 21)),
        notice(10, "axy", (10, 20)),  # too few members in common
        notice(57, "de", (57, 67)),  # too far off in time, unless the meeting is a listed one
    ]
    period = range(0, 100 * MINUTE)

    def figures(within_ms):
        rows = scored(alerts, events, period, 15 * MINUTE, within_ms)
        return [(row["precision"], row["recall"], row["start_error_min"]) for row in rows]

    assert figures(5 * MINUTE) == [(0.333, 0.5, 1), (0.333, 0.5, 1), (0.333, 0.5, 4)]
    assert figures(None) == [(0.667, 1, 4), (0.667, 0.5, 1), (0.667, 0.5, 4)]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,start,end\n007,x y,1600000200,1600000200\n",
        '\ufeffStart;A;B\r\n2020-09-13T12:30:00Z;007;"x y"\r\n;;\r\n',
    ],
)
def test_a_list_of_meetings_is_read_as_saved(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    [meeting] = read_meetings(str(tmp_path / "list.csv"), settings())
    assert meeting == (T0 * 1000, T0 * 1000, {b"007", b"x y"})


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,start\nx,1\n", "a and b"), ("a,b,start\nx,y,noon\n", "row 1: give a time")],
)
def test_a_bad_list_is_refused(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_meetings(str(tmp_path / "list.csv"), settings())


def test_alerts_are_scored_against_a_list_beside_the_plain_rule(tmp_path):
    rows = [("ship", T0 + 60 * m, *at(300 * m, 0)) for m in range(60)]
    rows += [("boat", T0 + 60 * m, *at(max(22_500 - 600 * m, 300 * m), 60)) for m in range(60)]
    (tmp_path / "in.csv").write_text(csv_text(rows))
    (tmp_path / "kinds.csv").write_text("id,kind\nship,cargo\nboat,pilot\n")
    (tmp_path / "list.csv").write_text(f"members,start\nboat ship,{T0 + 25 * 60}\n")
    chosen = settings(profile="pilots", objects=tmp_path / "kinds.csv", predictor="auto")
    out, listed = tmp_path / "out", str(tmp_path / "list.csv")
    tables = evaluate([str(tmp_path / "in.csv")], out, chosen, events=listed)["tables"]
    found = {
        row["predictor"]: (row["alerts"], row["precision"], row["recall"])
        for row in tables["warnings"]
        if row["lead_min"] == 10 and row["min_probability"] in (None, chosen.min_probability)
    }
    assert found["auto"] == found["plain rule"] == (1, 1, 1)
    assert "dead reckoning" in found
    assert (out / "warnings.svg").exists()
