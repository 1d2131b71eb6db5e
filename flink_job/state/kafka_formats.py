"""The encoding of what a job that reads from Kafka holds besides. `formats.py` has the rules."""

import json

import numpy as np

from flink_job.reading.messages import Messages
from flink_job.stages.clock import Partition
from flink_job.state.formats import VERSION
from flink_job.state.packing import Packed, pack, unpack
from flink_job.tracks.reports import Rejects, Reports, Texts


def encode_clock(closed_ms: int, partitions: int, fixed: dict[str, str]) -> bytes:
    text = np.frombuffer(json.dumps(fixed).encode(), np.uint8)
    return pack(b"clock", VERSION, [np.array([closed_ms, partitions], np.int64), text])


def decode_clock(packed: Packed) -> tuple[int, int, dict[str, str]]:
    numbers, text = unpack(b"clock", VERSION, packed)
    return int(numbers[0]), int(numbers[1]), json.loads(text.tobytes())


def encode_partition(partition: Partition) -> bytes:
    next_offset, progress_ms, recent_ms, (*held, raw), followers = partition
    numbers = np.array([next_offset, progress_ms], np.int64)
    return pack(b"progress", VERSION, [numbers, recent_ms, followers, *held, *raw])


def decode_partition(packed: Packed) -> Partition:
    numbers, recent_ms, followers, *held = unpack(b"progress", VERSION, packed)
    return Partition(int(numbers[0]), int(numbers[1]), recent_ms, _reports(held), followers)


def encode_messages(messages: Messages) -> bytes:
    partition, next_offset, (*reports, raw), (reason, time_ms, rejected) = messages
    numbers = np.array([partition, next_offset], np.int64)
    return pack(b"messages", VERSION, [numbers, reason, time_ms, *rejected, *reports, *raw])


def decode_messages(packed: Packed) -> Messages:
    numbers, reason, time_ms, offsets, data, *reports = unpack(b"messages", VERSION, packed)
    rejects = Rejects(reason, time_ms, Texts(offsets, data))
    return Messages(int(numbers[0]), int(numbers[1]), _reports(reports), rejects)


def _reports(arrays: list[np.ndarray]) -> Reports:
    ids, time_ms, lon, lat, *raw = arrays
    return Reports(ids, time_ms, lon, lat, Texts(*raw))
