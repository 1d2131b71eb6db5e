import json
import re

import pytest

from flink_job.errors import UserError
from flink_job.output.lines import COUNTS, Chunk
from flink_job.output.results import RUN_FILES, output_folder, write_results
from tests.scenes import settings


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_full_disk_is_named_and_leaves_the_earlier_results(tmp_path):
    with output_folder(tmp_path, RUN_FILES, overwrite=False) as folder:
        write_results(folder, [Chunk("clusters", 0, 0, b"earlier\n")], settings(), {})
    earlier = contents(tmp_path)
    message = re.escape(f"cannot write {tmp_path / 'clusters.jsonl'}: No space left")
    with (
        pytest.raises(UserError, match=message),
        output_folder(tmp_path, RUN_FILES, overwrite=True) as folder,
    ):
        (folder.scratch / "clusters.jsonl").symlink_to("/dev/full")
        write_results(folder, [Chunk("clusters", 0, 0, b"later\n")], settings(), {})
    assert contents(tmp_path) == earlier


def test_nothing_is_left_of_results_that_are_replaced(tmp_path):
    for name in (*RUN_FILES, "notes.txt"):
        (tmp_path / name).write_text("earlier")
    with output_folder(tmp_path, RUN_FILES, overwrite=True) as folder:
        write_results(folder, [], settings(), {})
    assert [name for name, text in contents(tmp_path).items() if text == b"earlier"] == [
        "notes.txt"
    ]


def test_levels_keep_their_most_and_other_figures_add_up(tmp_path):
    figures = ({"live_objects": n, "novel": n} for n in (3, 5, 4))
    chunks = [Chunk(COUNTS, 0, 0, json.dumps(each).encode()) for each in figures]
    with output_folder(tmp_path, RUN_FILES, overwrite=False) as folder:
        summary = write_results(folder, chunks, settings(), {})
    assert (summary["most_live_objects"], summary["novel"]) == (5, 12)
