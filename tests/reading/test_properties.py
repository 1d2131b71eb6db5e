"""Seeded checks against the standard library's readers, and on arbitrary input."""

import csv
import io
import json
import random

import pytest

from flink_job.errors import UserError
from flink_job.reading import text
from tests.reading.files import in_order, read, write
from tests.reading.test_formats import TEXTS
from tests.reading.test_layouts import GEOLIFE_TITLE, PUBLISHED, aisstream, sentences, tagged
from tests.reading.test_sources import PACKED
from tests.reading.test_spellings import SPELLINGS

BITS = [
    *'""\',,;\t| \n\n\r\\{}[]:.-+%\0\x1a\ufeffé😀0123456789',
    *("id,time,lon,lat\n", "1600000000", "1e999", "nan", "31/12/2020", " 23:59:60", "\\ud800"),
    *('{"id":', '"time":', "null", "PAR1", "!AIVDM,1,1,,A,", "2020-01-01T00:00:00", "+14:00"),
]
SAMPLES = [
    *(sample.encode() for sample in [*SPELLINGS.values(), *PUBLISHED.values(), *TEXTS.values()]),
    *PACKED.values(),
    json.dumps([aisstream("PositionReport")] * 9, indent=1).encode(),
    "\n".join([tagged("c:1614657906", *sentences(1))] * 9).encode(),
    (GEOLIFE_TITLE + "39.9,116.3,0,150,44257.1702,2021-03-02,04:05:06\n" * 9).encode(),
]


def noise(chance, most):
    return "".join(chance.choices(BITS, k=chance.randint(0, most)))


def damaged(chance):
    data = bytearray(chance.choice(SAMPLES))
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(chance.choice([40, len(data) + 1]))
        new = noise(chance, 4).encode() if chance.random() < 0.8 else chance.randbytes(2)
        data[at : at + chance.choice([0, len(new), 5])] = new
    return bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_any_input_gives_reports_rejects_or_a_clear_error(seed, tmp_path):
    chance = random.Random(seed)
    for case in range(36):
        content = damaged(chance) if case % 4 else noise(chance, 60)
        try:
            read(write(tmp_path, content))  # checks the order, the counts and the texts
        except UserError as error:
            assert "in.csv" in str(error)
            assert len(str(error).encode().splitlines()) == 1


def odd_rows(chance):
    def word():
        return "<" + "".join(chance.choices("ab ,;\t|\"'\\{}[]é\n", k=chance.randint(0, 6))) + ">"

    return [
        {
            "note": word(),
            "id": word(),
            "time": 10**9 + k,
            "lon": k / 7,
            "lat": -k / 9,
            "end": word(),
        }
        for k in range(300)
    ]


def as_csv(rows, chance):
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    out = io.StringIO()
    writer = csv.DictWriter(out, rows[0], delimiter=chance.choice(",;\t|"), quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def as_json(rows, chance):
    if chance.random() < 0.5:
        return json.dumps(rows, indent=chance.choice([None, 2]), ensure_ascii=False)
    return "\n".join(json.dumps(row, indent=None) for row in rows)


@pytest.mark.parametrize("dump", [as_csv, as_json])
@pytest.mark.parametrize("seed", range(6))
def test_what_the_standard_library_writes_is_read_back(dump, seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(text, "PIECE_CHARS", chance.randint(300, 900))  # rows span the pieces
    rows = odd_rows(chance)
    result = read(write(tmp_path, dump(rows, chance)), id_column="id")
    assert result.rejects == []
    assert result.rows == in_order((r["id"], r["time"], r["lon"], r["lat"]) for r in rows)
