"""The job on real Flink, against the same stages driven without it."""

import json
import random
import time
from collections import Counter

import pytest
from pyflink.java_gateway import get_gateway

from flink_job.job import comovement
from flink_job.memory.tiles import region_of, tile_at
from flink_job.operators import records
from flink_job.operators.alert import Alert
from flink_job.operators.follow import Follow
from flink_job.operators.jvm import spread_keys
from flink_job.operators.observe import Observe
from flink_job.output.lines import OUTPUTS
from flink_job.output.spool import SpoolReader
from flink_job.runtime.file_run import run_files
from flink_job.runtime.files import packet_source, spool_sink, stage_packets
from flink_job.runtime.local import local_environment
from flink_job.state.formats import decode
from flink_job.units import format_time
from tests.scenes import T0, at, convoy, csv_text, output_bytes, reports, settings

pytestmark = pytest.mark.flink

FLAGS = {"model": "harbour", "positions": True, "memory": "30min", "memory_size": 300}


@pytest.fixture(scope="module")
def rows(harbour_rows):
    return [*harbour_rows[:1500], *harbour_rows[100:1500:50]]  # with some repeats to reject


@pytest.fixture(scope="module")
def expected(rows):
    written = output_bytes([reports(rows)], settings(FLAGS))
    assert all(written.values())
    return written


def run_file(rows, folder, chosen):
    (folder / "in.csv").write_text(csv_text(rows))
    summary = run_files([str(folder / "in.csv")], folder / "out", chosen)
    return summary, {name: (folder / "out" / f"{name}.jsonl").read_bytes() for name in OUTPUTS}


def run_graph(jvm, rows, folder, chosen, shards, **options):
    """Like a file run, but the job is not told when the input ends."""
    batch = reports(sorted(rows, key=lambda row: row[1]))
    packets = stage_packets([batch], chosen.step_ms, shards, folder)
    environment = local_environment(jvm, chosen, folder, options)
    spool_sink(comovement(packet_source(environment, packets), chosen), folder, chosen.lag_ms)
    environment.execute()
    chunks = list(SpoolReader(folder).chunks())
    return {name: b"".join(c.lines for c in chunks if c.output == name) for name in OUTPUTS}


def test_a_shuffled_file_gives_the_stages_output(jvm, rows, expected, tmp_path):
    summary, written = run_file(random.Random(0).sample(rows, len(rows)), tmp_path, settings(FLAGS))
    assert written == expected
    assert summary["reports"] == {"read": 1528, "used": 1500, "rejected": 28}
    assert summary["lines"] == {name: text.count(b"\n") for name, text in expected.items()}


@pytest.mark.parametrize(("parallelism", "shards"), [(1, 3), (2, 5)])
def test_parallelism_and_shards_change_nothing(jvm, rows, expected, tmp_path, parallelism, shards):
    chosen = settings(FLAGS, parallelism=parallelism)
    assert run_graph(jvm, rows, tmp_path, chosen, shards) == expected


def test_names_and_kinds_reach_every_shard(jvm, rows, tmp_path):
    ids = sorted({row[0] for row in rows})
    listed = "".join(f"{name},Boat {k},{(52, 70, 0)[k % 3]}\n" for k, name in enumerate(ids))
    (tmp_path / "objects.csv").write_text("id,name,type\n" + listed)
    chosen = settings(objects=tmp_path / "objects.csv", between="tug:cargo", parallelism=2)
    written = run_graph(jvm, rows, tmp_path, chosen, 5)
    assert written == output_bytes([reports(rows)], chosen)
    assert written["clusters"] and b'"Boat 1"' in written["tracks"]


def test_regions_share_the_subtasks_and_change_nothing(jvm, rows, tmp_path):
    """The harbour is moved to where four tiles meet."""
    moved = [(name, time, (lon + 434.03) % 360 - 180, lat + 1.3) for name, time, lon, lat in rows]
    chosen = settings(FLAGS, parallelism=2)
    assert len({region_of(tile_at(*row[2:])) for row in moved}) > 2
    assert run_graph(jvm, moved, tmp_path, chosen, 3) == output_bytes([reports(moved)], chosen)


@pytest.mark.parametrize("predictor", ["auto", "gru"])
def test_a_failure_mid_run_changes_nothing(jvm, rows, tmp_path, monkeypatch, predictor):
    chosen = settings(FLAGS, predictor=predictor, parallelism=2)
    expected = output_bytes([reports(rows)], chosen)
    assert all(expected.values())
    checkpoints, failed, seen = tmp_path / "checkpoints", tmp_path / "failed", tmp_path / "seen"
    third_ms = rows[500][1] * 1000

    class FailingOnce(Follow):
        early = 0

        def step(self, now_ms, parts, context):
            with seen.open("a") as file:
                file.write(f"{now_ms} {failed.exists()}\n")
            if not failed.exists():
                time.sleep(0.1)  # lets checkpoints complete while there is still much to do
                found = checkpoints.glob("*/chk-*/_metadata")
                done = max((int(path.parent.name[4:]) for path in found), default=0)
                if now_ms <= third_ms:
                    self.early = done + 1  # this one may have begun at any time so far
                elif done > self.early:
                    failed.touch()
                    raise RuntimeError("injected failure")
            yield from super().step(now_ms, parts, context)

    monkeypatch.setattr("flink_job.job.Follow", FailingOnce)
    monkeypatch.setattr("flink_job.runtime.files._ReadPacket", _slow_reader(failed))
    options = {"execution.checkpointing.interval": "300ms"}
    assert run_graph(jvm, rows, tmp_path, chosen, 2, **options) == expected
    steps = [line.split() for line in seen.read_text().splitlines()]
    resumed_ms = min(int(now_ms) for now_ms, after_failure in steps if after_failure == "True")
    assert int(steps[0][0]) + 300_000 < resumed_ms < rows[1499][1] * 1000


def _slow_reader(failed):
    from flink_job.runtime.files import _ReadPacket

    class SlowReader(_ReadPacket):
        def process_element(self, value, context):
            is_past_a_third = 3 * value > self._packets.count
            time.sleep(0 if failed.exists() else 0.5 if is_past_a_third else 0.08)
            yield from super().process_element(value, context)

    return SlowReader


def test_forecasts_do_not_see_later_reports(jvm, rows, expected, tmp_path):
    cut = rows[900][1]
    _, written = run_file([row for row in rows if row[1] <= cut], tmp_path, settings(FLAGS))
    for name in ("forecasts", "transitions", "positions"):
        early = [
            [
                line
                for line in text.splitlines()
                if (json.loads(line)["issued"] or "later") <= format_time(cut * 1000)
            ]
            for text in (written[name], expected[name])
        ]
        assert early[0] == early[1] != []


def test_state_and_timers_return_to_zero_when_objects_fall_silent(jvm, tmp_path, monkeypatch):
    log = tmp_path / "state"

    def counting(operator):
        class Counting(operator):
            def step(self, now_ms, parts, context):
                yield from super().step(now_ms, parts, context)
                stored = self.state.value()
                if stored and operator is Alert:  # what it has learnt stays, with no timer
                    stored = not decode(stored).is_empty
                held = bool(stored) + len(list(self.waiting()))
                with log.open("a") as file:
                    file.write(f"{operator.__name__}/{context.get_current_key()} {now_ms} {held}\n")

        return Counting

    for operator in (Follow, Observe, Alert):
        monkeypatch.setattr(f"flink_job.job.{operator.__name__}", counting(operator))
    years = 70 * 365 * 24 * 60
    minutes = [*range(5), *range(years, years + 5)]
    rows = convoy(minutes, "abcdef")
    for k, name in enumerate("xyz"):  # they close in, and fall silent before they meet
        places = (at(300 * (m % years), k * (3600 - 200 * (m % years)), lat=1) for m in minutes)
        rows += [(name, T0 + 60 * m, *place) for m, place in zip(minutes, places, strict=True)]
    written = run_graph(jvm, rows, tmp_path, settings(min_probability=0.3), shards=2)
    assert written["clusters"].count(b"\n") == 4
    assert b'"withdrawn"' in written["alerts"]
    steps = [line.split() for line in log.read_text().splitlines()]
    # The end of the input fires every timer that is left, and each firing is a line here.
    assert Counter(key for key, _, _ in steps) == dict.fromkeys({key for key, _, _ in steps}, 24)
    assert {key: held for key, _, held in steps} == dict.fromkeys({key for key, _, _ in steps}, "0")
    assert len({key for key, _, _ in steps}) == 4
    assert any(key.startswith("Alert") and held != "0" for key, _, held in steps)


def test_keys_spread_evenly_and_a_prefix_hashes_like_its_row(jvm):
    flink = get_gateway().jvm.org.apache.flink
    groups = []
    for key in spread_keys(128):
        row, prefix = flink.types.Row(1), records.key_prefix(key)
        row.setField(0, key)
        assert prefix.isascii()
        assert records.key_of(prefix) == key
        assert flink.api.java.tuple.Tuple2(*prefix).hashCode() == row.hashCode()
        groups.append(flink.runtime.state.KeyGroupRangeAssignment.assignToKeyGroup(row, 128))
    assert groups[:4] == [0, 64, 32, 96]
    assert sorted(groups) == list(range(128))
