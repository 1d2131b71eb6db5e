import pytest

from flink_job.errors import UserError
from flink_job.kinds import AIS_KINDS, kind_of
from flink_job.settings import Settings
from tests.scenes import convoy, minute, outputs, sailing, settings, wandering


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        ("70|79|70.0|1004|Cargo|Cargo, Hazardous category A", "cargo"),
        ("31|32|52|052|1025|Towing long/wide|TUG", "tug"),
        ("37|Pleasure|Pleasure Craft", "pleasure"),
        ("|0|0.0|Undefined|NaN|Not available", ""),
        ("Canis lupus| canis-lupus ", "canis_lupus"),
        ("7|7.0", "7"),
    ],
)
def test_codes_and_spellings_become_one_word(texts, kind):
    assert {kind_of(text) for text in texts.split("|")} == {kind}


def test_each_word_stands_for_itself():
    assert tuple(map(kind_of, AIS_KINDS)) == AIS_KINDS


@pytest.fixture
def listed(tmp_path):
    def write(**kinds):
        rows = "".join(f"{name},Boat {name},{kind}\n" for name, kind in kinds.items())
        (path := tmp_path / "objects.csv").write_text("id,name,type\n" + rows)
        return {"objects": path, "min_size": 2, "types": "clique"}

    return write


@pytest.mark.parametrize(
    ("flags", "members"),
    [
        ({}, "abce"),
        ({"skip_kinds": "none"}, "abcde"),
        ({"skip_kinds": "tug,unknown"}, "bcd"),
        ({"kinds": "Tug, 70"}, "ab"),
        ({"kinds": "buoy,unknown"}, "de"),
        ({"between": "pilot,tug:cargo,tanker"}, "abce"),
        ({"between": "tug:cargo", "kinds": "tug"}, "ab"),
        ({"between": "tug:tanker"}, ""),
        ({"between": "tug:tug"}, ""),
        ({"between": "tug,cargo:tug"}, "abce"),
    ],
)
def test_who_takes_part(listed, flags, members):
    chosen = settings(listed(a=52, b=70, c=37, d="buoy"), flags)
    result = outputs(convoy(range(12), "abcde"), chosen)
    for output in ("clusters", "forecasts"):
        assert {"".join(line["members"]) for line in result[output]} == {members} - {""}
    assert not result["rejects"]
    assert Settings.parse(chosen.describe()) == chosen


@pytest.mark.parametrize("seed", range(3))
def test_between_keeps_the_clusters_with_both_sides(listed, seed):
    flags = listed(v0="tug", v1="tug", v2="cargo", v3="tanker") | {"types": "clique,connected"}
    every, some = (
        sorted(
            (line["type"], line["members"], line["start"], line["end"])
            for line in outputs(wandering(seed), settings(flags, horizon="0min", **more))[
                "clusters"
            ]
        )
        for more in ({}, {"between": "tug:cargo,tanker"})
    )
    assert some == [c for c in every if {"v0", "v1"} & {*c[1]} and {"v2", "v3"} & {*c[1]}] != every


def test_a_forecast_knows_the_kind_of_an_object_that_is_in_no_final_slice_yet(listed):
    rows = sailing("ship", range(20)) + sailing("tug", range(10, 20), 100)
    result = outputs(rows, settings(listed(ship=70, tug=52), between="tug:cargo"))
    assert minute(result["forecasts"][0]["issued"]) == 11


def test_tracks_carry_names_and_kinds(listed):
    rows = convoy(range(9))
    lines = outputs(rows, settings(listed(a=52, c="")))["tracks"]
    assert {line["issued"] is None for line in lines} == {True, False}
    for line in filter(
        lambda line: line["ids"], [*lines, *(x["latest"] for x in lines if "latest" in x)]
    ):
        assert (line["names"], line["kinds"]) == (["Boat a", "", "Boat c"], ["tug", "", ""])
    assert not any("names" in line for line in outputs(rows, settings(listed(z=52)))["tracks"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"between": "tug,cargo"}, "two sides"),
        ({"between": "tug:"}, "two sides"),
        ({"kinds": "tug:cargo"}, "--between"),
        ({"kinds": "tug", "skip_kinds": "52"}, "leaves out tug"),
    ],
)
def test_mistakes(flags, message):
    with pytest.raises(UserError, match=message):
        settings(flags)
