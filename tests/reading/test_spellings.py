"""The same traffic, however it was saved."""

import json
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from flink_job.errors import UserError
from tests.reading.files import in_order, read, refusal, utc, write
from tests.scenes import convoy, csv_text, output_bytes, reports, settings

ROWS = in_order(convoy(range(6), names=["007", "0", "Bjørn"], lon=-70.0, lat=40.0))
CLEAN = csv_text(ROWS)
HEADER, _, BODY = CLEAN.partition("\n")


def timed(pattern, zone=UTC):
    rows = ((name, datetime.fromtimestamp(time, zone), *place) for name, time, *place in ROWS)
    return csv_text((name, time.strftime(pattern), *place) for name, time, *place in rows)


def quoted(text, separator=","):
    lines = (line.split(",") for line in text.splitlines())
    return "".join(separator.join(f'"{field}"' for field in line) + "\n" for line in lines)


SPELLINGS = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in [*";\t|~", "   ", ", ", "::"]},
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas in quotes": quoted(CLEAN).replace(".", ","),
    "quotes and spaces": quoted(CLEAN, ", "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": 'sep=,\nPositions, "north" fleet\n,,,\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "capitals and spaces": " ID , Time , LON , Lat \n" + BODY,
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after rows alone": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "joined files": csv_text(ROWS[:7]) + "\ufeff" + csv_text(ROWS[7:]),
    "header sorted among the rows": "\n".join(sorted(CLEAN.splitlines())),
    "line breaks in quotes": f"note,{HEADER}\n"
    + "".join(f'"a,\n""b""\n",{line}\n' for line in BODY.splitlines()),
    "stray quotes": f"{HEADER},note\n" + BODY.replace("\n", ',"\n'),
    "typographic minus": CLEAN.replace("-", "−"),
    "milliseconds": csv_text((name, time * 1000, *place) for name, time, *place in ROWS),
    "ISO": timed("%Y-%m-%dT%H:%M:%SZ"),
    "ISO with an offset": timed("%Y-%m-%dT%H:%M:%S%z", timezone(-timedelta(hours=3.5))),
    "day first": timed("%d/%m/%Y %H:%M"),
    "month first": timed("%m/%d/%Y %I:%M:%S %p"),
    "JSON Lines": "\n".join(
        json.dumps(dict(zip(("ID", "Time", "Lon", "Lat"), row, strict=True))) for row in ROWS
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_clusters(name, tmp_path):
    result = read(write(tmp_path, SPELLINGS[name]))
    assert (result.rows, result.rejects) == (ROWS, [])
    chosen = settings(horizon="0min")
    clusters = output_bytes(result.batches, chosen)["clusters"]
    assert clusters == output_bytes([reports(ROWS)], chosen)["clusters"] != b""


def test_other_encodings_take_a_flag(tmp_path):
    path = write(tmp_path, CLEAN.encode("utf-16"))
    assert "--encoding utf-16" in refusal(path)
    assert read(path, encoding="utf-16").rows == ROWS
    path = write(tmp_path, CLEAN.encode("cp1252"))
    assert read(path, encoding="cp1252").rows == ROWS
    assert {row[0] for row in read(path).rows} == {"007", "0", "Bj\\xf8rn"}


def test_an_mmsi_saved_as_a_number_is_the_same_ship_unless_it_was_rounded(tmp_path):
    names = ["219000000.0", "219,000,000", "219.000.000", "219\xa0000\xa0000", "2.19000000e+08"]
    rows = "".join(f"{name};1000000000;2;3\n" for name in [*names, "2.19E+08"])
    result = read(write(tmp_path, "mmsi;time;lon;lat\n" + rows))
    assert (result.rows, result.reasons) == ([("219000000", 10**9, 2, 3)] * 5, {"bad_id": 1})


def times_in(tmp_path, times, **flags):
    """The epoch seconds of each, or None if it is rejected."""
    rows = [(k, f'"{time}"', 1, 2) for k, time in enumerate(times)]
    result = read(write(tmp_path, csv_text(rows)), id_column="id", **flags)
    seconds = {row[0]: row[1] for row in result.rows}
    return [seconds.get(str(k)) for k in range(len(times))]


def test_times_are_read_or_rejected(tmp_path):
    then = utc(2021, 3, 2, 16, 5)
    expected = dict.fromkeys(
        [
            *("1614701100", "1614701100000", "1614701100000000", "1614701100000000000"),
            *("1.6147011e9", "20210302160500", "202103021605", "20210302T160500Z"),
            *("2021-03-02 16:05", "2021/3/2 4:05 pm", "2021-03-02t16:05:00z", "2 Mar 2021 16:05"),
            *("March 2, 2021 4:05:00 PM", "Tue, 02 Mar 2021 16:05:00 GMT", "02-MAR-2021 16:05"),
            *("2021-03-02T21:35:00+05:30", "2021-03-02 11:05:00-05", "2021-03-02 17:05 UTC+1"),
            "20210302T170500+0100",
        ],
        then,
    )
    expected |= dict.fromkeys(["1614701100,25", "2021-03-02T16:05:00.2509Z"], then + 0.25)
    expected |= {
        "60": None,
        "20210302": utc(2021, 3, 2),
        "2021-03-02 12:05 AM": then - 16 * 3600,
        "2021-03-02": utc(2021, 3, 2),
    }
    expected |= {"0001-01-01 00:00:00": utc(1, 1, 1), "9999-12-31 23:59": utc(9999, 12, 31, 23, 59)}
    expected |= dict.fromkeys(
        [
            *(
                "",
                "nan",
                "inf",
                "1e30",
                "infinity",
                "16:05:00",
                "2021-02-30 00:00:00",
                "1.6147E+12",
            ),
            *("2021-03-02 16:05 EST", "13/03/21 16:05", "0000-01-01 00:00:00", "2021-03-02 25:00"),
            *("2 Foo 2021 16:05", "99999999999999999999999"),
        ]
    )
    assert dict(zip(expected, times_in(tmp_path, expected), strict=True)) == expected


def test_a_date_that_reads_two_ways_needs_a_flag_or_a_telling_row(tmp_path):
    path = write(tmp_path, "id,time,lon,lat\na,01/02/2024 10:00,1,2\n")
    assert "01/02/2024" in refusal(path)
    assert "--date-order dmy" in refusal(path)
    assert read(path, date_order="dmy").rows[0][1] == utc(2024, 2, 1, 10)
    assert read(path, date_order="mdy").rows[0][1] == utc(2024, 1, 2, 10)
    later = write(tmp_path, "id,time,lon,lat\na,01/13/2024 10:00,1,2\n", "later.csv")
    assert read(path, later).rows[0][1] == utc(2024, 1, 2, 10)
    assert "month first" in read(path, later).notes
    other = write(tmp_path, "id,time,lon,lat\na,13/01/2024 10:00,1,2\n", "other.csv")
    assert "--date-order" in refusal(path, later, other)
    assert times_in(tmp_path, ["2.2.2024 10:00"]) == [utc(2024, 2, 2, 10)]
    assert times_in(tmp_path, ["1/2/24 10:00"], date_order="mdy") == [utc(2024, 1, 2, 10)]


@pytest.mark.parametrize(
    ("time", "form"),
    [
        ("44257.67013888889", "excel"),
        ("2021 061 16h05'", "%Y %j %Hh%M'"),
        ("21-03-02 17:05+01", "%y-%m-%d %H:%M%z"),
    ],
)
def test_other_times_take_a_format(time, form, tmp_path):
    assert "--time-format" in refusal(write(tmp_path, csv_text([("a", time, 1, 2)])))
    assert times_in(tmp_path, [time], time_format=form) == [utc(2021, 3, 2, 16, 5)]


def test_dates_alone_are_refused(tmp_path):
    text = "id,date,hour,lon,lat\na,2021-03-02,16:05,1,2"
    assert "DATE+CLOCK" in refusal(write(tmp_path, text))


@pytest.mark.parametrize("zone", ["Europe/Athens", "America/New_York", "Australia/Lord_Howe"])
def test_local_times_agree_with_zoneinfo_and_doubtful_ones_are_rejected(zone, tmp_path):
    days = [(3, 14), (3, 28), (4, 4), (7, 1), (10, 3), (10, 31), (11, 7)]
    walls = [
        datetime(2021, *day) + timedelta(minutes=15 * k) for day in days for k in range(-8, 30)
    ]
    readings = [
        {wall.replace(tzinfo=ZoneInfo(zone), fold=fold).timestamp() for fold in (0, 1)}
        for wall in walls
    ]
    expected = [each.pop() if len(each) == 1 else None for each in readings]
    assert None in expected
    assert times_in(tmp_path, walls, time_zone=zone) == expected


def test_a_zone_applies_only_to_times_without_an_offset(tmp_path):
    times = ["2021-03-02 12:35", "2021-03-02T16:05:00Z", "1614701100"]
    assert times_in(tmp_path, times, time_zone="-03:30") == [utc(2021, 3, 2, 16, 5)] * 3


@pytest.mark.parametrize(
    "flags",
    [
        {"time-zone": "Mars"},
        {"time-format": "yyyy-MM-dd"},
        {"time-format": "%Y %Q"},
        {"time-format": "s", "date-order": "dmy"},
        {"encoding": "hex"},
        {"id-column": " "},
    ],
)
def test_a_wrong_flag_is_named(flags, tmp_path):
    with pytest.raises(UserError, match=f"--{next(iter(flags))}"):
        read(write(tmp_path, CLEAN), **flags)


@pytest.mark.parametrize("name", ["Time (local)", "time (CET)", "local_time"])
def test_a_time_said_to_be_local_needs_its_zone(name, tmp_path):
    path = write(tmp_path, f"id,{name},lon,lat\na,2021-03-02 17:05,1,2")
    assert "--time-zone" in refusal(path)
    assert read(path, time_zone="Europe/Rome").rows[0][1] == utc(2021, 3, 2, 16, 5)


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ("20210302,60500", {}),
        ("2021-03-02 00:00:00,06:05", {}),
        ("20210302,60500", {"time-column": "day+clock", "time-format": "%Y%m%d %H%M%S"}),
        ("020321,605", {"time-format": "%d%m%y %H%M"}),
        ("2021-03-02,1614665100", {}),
    ],
)
def test_a_date_and_a_clock(fields, flags, tmp_path):
    header = "day,clock" if "time-column" in flags else "date,time"
    path = write(tmp_path, f"id,{header},lon,lat\na,{fields},1,2")
    assert read(path, **flags).rows[0][1] == utc(2021, 3, 2, 6, 5)


def test_a_format_lets_times_count_from_zero(tmp_path):
    assert times_in(tmp_path, ["0", "60"], time_format="s") == [0, 60]
