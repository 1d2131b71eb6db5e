"""Folders, archives and inputs that outgrow memory."""

import gzip
import io
import os
import tarfile
import threading
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from flink_job.output.results import RUN_FILES, output_folder
from flink_job.reading import loading, read_input, reader
from tests.reading.files import in_order, read, refusal, write
from tests.scenes import csv_text, settings, wandering

ROWS = in_order(wandering(1))
DATA = csv_text(ROWS).encode()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(name, content):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def parquet():
    buffer = io.BytesIO()
    pq.write_table(pyarrow.csv.read_csv(io.BytesIO(DATA)), buffer)
    return buffer.getvalue()


PACKED = {
    "gzip": gzip.compress(DATA),
    "zstd": pa.compress(DATA, "zstd", asbytes=True),
    "zip": zipped({"a/in.csv": DATA, "__MACOSX/a/._in.csv": b"\0\5", "README.txt": "lat, lon"}),
    "gzip in tar": tarred("./in.csv.gz", gzip.compress(DATA)),
    "tar in gzip": gzip.compress(tarred("in.csv", DATA)),
    "zip in zip": zipped({"in.zip": zipped({"in.csv": DATA})}),
    "parquet": parquet(),
    "parquet in zip": zipped({"in.parquet": parquet()}),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_is_read_whole_or_not_at_all(name, tmp_path):
    assert read(write(tmp_path, PACKED[name])).rows == ROWS
    size = len(PACKED[name].rstrip(b"\0"))
    for kept in (size // 2, size - 3):
        assert "cut short" in refusal(write(tmp_path, PACKED[name][:kept]))


def test_file_names_are_only_names(tmp_path):
    names = ['it\'s "a" b.csv', "[ab].csv", "a.csv", "*.CSV", "é?.txt", os.fsdecode(b"\xff.csv")]
    paths = [write(tmp_path, csv_text(ROWS[k::6]), f"x [1]/{n}") for k, n in enumerate(names)]
    assert read(paths[1]).rows == ROWS[1::6]
    assert read(paths[3]).rows == ROWS[3::6]
    assert read(tmp_path).rows == ROWS
    assert "no such file" in refusal("https://localhost/in.csv")


def test_a_file_is_read_once_however_it_is_reached(tmp_path):
    path = write(tmp_path, DATA, "a/in.csv")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert read(path, tmp_path, path).rows == ROWS


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PACKED["gzip"]], daemon=True).start()
    assert read(pipe).rows == ROWS


@pytest.mark.parametrize("out", ["out", "."])
def test_results_inside_an_input_folder_are_not_input(out, tmp_path):
    write(tmp_path, DATA)
    position = '{"id": "v1", "time": 1600000000, "lon": 1.2345, "lat": 2.3456}'
    with output_folder(tmp_path / out, RUN_FILES, overwrite=False) as folder:
        write(folder.scratch, position, "positions.jsonl")
        write(folder.path, position, "positions.jsonl")
        assert read(tmp_path).rows == ROWS
    for name in RUN_FILES:
        write(tmp_path / out, position, name)
    assert read(tmp_path).rows == ROWS


def test_a_folder_may_hold_other_files_but_no_positions_that_would_be_lost(tmp_path):
    assert "found no reports" in refusal(tmp_path)
    write(tmp_path, DATA)
    write(tmp_path, "mmsi,name\n219000111,ADA\n", "ships.csv")
    write(tmp_path, b"%PDF\0", "guide.pdf")
    result = read(tmp_path)
    assert result.rows == ROWS
    assert "guide.pdf" in result.notes
    assert "ships.csv" in result.notes
    write(tmp_path, DATA.partition(b"\n")[2], "second half.csv")
    assert "second half.csv has no id column" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (zipped({"[Content_Types].xml": ""}), "save it as CSV"),
        (b"\xfd7zXZ\0", "unpack it first"),
        ('{\n"reports": [' + '{"id": 1},' * 9000, "one a line"),
    ],
    ids=["empty", "xlsx", "xz", "one huge object"],
)
def test_other_files_are_refused_by_name(content, message, tmp_path):
    assert message in refusal(write(tmp_path, content))


def test_a_header_alone_is_an_empty_input(tmp_path):
    assert read(write(tmp_path, "id,time,lon,lat")).rows == []


def test_more_rows_than_fit_in_memory_are_sorted_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MEMORY_LIMIT", "150MB")
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    monkeypatch.setattr(reader, "_BATCH_BYTES", 1 << 22)
    times = np.random.default_rng(0).permutation(600_000)
    columns = {"id": times % 100, "time": times + 10**9, "lon": times / 1e4, "lat": times % 90}
    table = pa.table(columns | {"note": pa.repeat("x" * 200, len(times))})
    pyarrow.csv.write_csv(table, tmp_path / "in.csv")
    with read_input(
        [str(tmp_path / "in.csv")], settings(), tmp_path, checks_tracks=False
    ) as source:
        done = 0
        for batch in source.batches():
            assert done or any((tmp_path / "sorting").iterdir())
            assert len(batch.raw.data) <= 1 << 22
            expected = np.arange(done, done := done + len(batch.id))
            assert np.array_equal(batch.time_ms, (expected + 10**9) * 1000)
            assert np.array_equal(batch.lon, expected / 1e4)
    assert done == len(times)
