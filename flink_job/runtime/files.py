"""The job's source and sink for files.

The reader sorts the reports and stages them as packets, each of one shard and step. The source
reads those by number, so its position in a checkpoint is a number too.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pyflink.common import Types, WatermarkStrategy
from pyflink.datastream import (
    DataStream,
    ProcessFunction,
    RuntimeContext,
    StreamExecutionEnvironment,
)
from pyflink.datastream.connectors.number_seq import NumberSequenceSource

from flink_job.arrays import id_digests
from flink_job.errors import writing
from flink_job.operators import jvm
from flink_job.operators.records import key_prefix, packet_type
from flink_job.output.lines import Chunk
from flink_job.output.spool import SpoolWriter
from flink_job.state.formats import encode
from flink_job.tracks.reports import Reports, step_of

_ENTRY = np.dtype([("shard", "i8"), ("time_ms", "i8"), ("start", "i8"), ("length", "i8")])


@dataclass(frozen=True)
class Packets:
    folder: Path
    shards: int
    count: int

    def index(self) -> np.ndarray:
        return np.memmap(self.folder / "packets.index", _ENTRY, "r")


def stage_packets(batches: Iterable[Reports], step_ms: int, shards: int, folder: Path) -> Packets:
    """A packet's time is that of its first report, so no watermark runs ahead of the input."""
    count = 0
    path = folder / "packets"
    with writing(path), path.open("wb") as data, path.with_suffix(".index").open("wb") as index:
        for batch in batches:
            shard = (id_digests(batch.id) % np.uint64(shards)).astype(np.int64)
            keys = step_of(batch.time_ms, step_ms) // step_ms * shards + shard
            for key, reports in batch.grouped(keys):
                packet = encode(reports)
                entry = (key % shards, reports.time_ms[0], data.tell(), len(packet))
                index.write(np.array(entry, _ENTRY).tobytes())
                data.write(packet)
                count += 1
    return Packets(folder, shards, count)


def packet_source(environment: StreamExecutionEnvironment, packets: Packets) -> DataStream:
    numbers = environment.from_source(
        NumberSequenceSource(0, packets.count - 1), WatermarkStrategy.no_watermarks(), "packets"
    )
    rows = (
        numbers.uid("packets")
        .set_parallelism(1)
        .process(
            _ReadPacket(packets, jvm.spread_keys(packets.shards)),
            Types.TUPLE([packet_type(), Types.LONG()]),
        )
    )
    return jvm.with_ascending_times(rows.name("read").set_parallelism(1))


def spool_sink(chunks: DataStream, folder: Path, lag_ms: int) -> None:
    """A chunk's time trails its step by at most `lag_ms`, so chunks settle while the job runs."""
    chunks.process(_WriteChunk(folder, lag_ms), Types.LONG()).name("spool").set_parallelism(1)


class _ReadPacket(ProcessFunction):
    def __init__(self, packets: Packets, keys: list[int]) -> None:
        self._packets, self._keys = packets, keys

    def open(self, context: RuntimeContext) -> None:
        self._index = self._packets.index()
        self._data = os.open(self._packets.folder / "packets", os.O_RDONLY)

    def close(self) -> None:
        os.close(self._data)

    def process_element(self, value: int, context: Any) -> Iterator[tuple[bytes, int]]:
        shard, time_ms, start, length = self._index[value].item()
        yield key_prefix(self._keys[shard]) + os.pread(self._data, length, start), time_ms


class _WriteChunk(ProcessFunction):
    def __init__(self, folder: Path, lag_ms: int) -> None:
        self._folder, self._lag_ms = folder, lag_ms

    def open(self, context: RuntimeContext) -> None:
        self._writer = SpoolWriter(self._folder)

    def close(self) -> None:
        self._writer.close()

    def process_element(self, value: tuple, context: Any) -> None:
        self._writer.write(Chunk(*value), context.current_watermark() - self._lag_ms)
