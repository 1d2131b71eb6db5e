import gzip

import numpy as np
import pandas as pd
import pytest

from flink_job.errors import UserError
from flink_job.objects.attributes import SOURCES, Attributes
from flink_job.objects.listed import read_objects
from tests.scenes import settings

PLAIN = 'mmsi,name,type,length\n012345678,"ÆGIR, II",52,30.5\n367000140,NEWHOUSE,60,\n'
EXPECTED = [("ÆGIR, II", "tug", 30.5), ("NEWHOUSE", "passenger", 0), ("", "", 0)]


def looked_up(path, ids=("012345678", "367000140", "other"), **flags):
    found = read_objects(settings(objects=path, **flags)).of(np.array(ids, "S"))
    rows = zip(*found.filled(len(ids)), strict=True)
    return [(name.decode(), kind.decode(), length) for name, kind, length in rows]


def test_every_attribute_has_a_source():
    assert tuple(SOURCES) == Attributes._fields


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n") + ",,,\r\n\r\n",
        "sep=;\nLength (m);Vessel Name;Ship type;MMSI\n"
        "30,5;ÆGIR, II;Tug;12345678\n;NEWHOUSE@@@;Passenger;367000140.0\n",
        'id, name, kind, length\n012345678, "ÆGIR, II", tug, 30.5 m\n367000140, NEWHOUSE, 60\n',
        PLAIN.replace("NEWHOUSE,60", "OLD NAME,60") + "367000140,NEWHOUSE,,\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (path := tmp_path / "objects.csv").write_bytes(text.encode())
    assert looked_up(path) == EXPECTED


def test_other_containers(tmp_path):
    (packed := tmp_path / "objects.csv.gz").write_bytes(gzip.compress(PLAIN.encode("cp1252")))
    assert looked_up(packed, encoding="cp1252") == EXPECTED
    pd.read_csv(packed, encoding="cp1252").to_parquet(parquet := tmp_path / "objects.parquet")
    assert looked_up(parquet) == EXPECTED


def test_ids_that_differ_by_zeros_stay_apart_if_both_are_listed(tmp_path):
    (path := tmp_path / "objects.csv").write_text("id,name\n007,A\n7,B\n012345678,C\n12345678,D\n")
    found = looked_up(path, ("007", "7", "07", "012345678", "12345678"))
    assert [name for name, _, _ in found] == ["A", "B", "", "C", "D"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "no column id"),
        (b"name,type\nA,70\n", "no column id or mmsi among 'name, type'"),
        (b"id,flag\n1,FR\n", "no column name, kind or length"),
        (b"id,name\n1,A,B\n", "line 2 has more fields"),
        (b'id,name\n1,"A\n2,B\n', "cannot be read"),
        (b"id,name\n1,\xc6GIR\n", "--encoding"),
        (b"mmsi,name\n3.67E+08,A\n", "rounded"),
    ],
)
def test_mistakes(tmp_path, content, message):
    path = tmp_path / "objects.csv"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UserError, match=message):
        looked_up(path)
