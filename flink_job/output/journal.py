"""Which chunks the topics hold, so that a restore neither repeats nor loses one, of any output.

    state        1 2 3 4            it has written these, and has yet to see the marks of 3 and 4
    topics       1 2 3 4 5 6        the state is older than they are: 5 and 6 are skipped
    topics       1 2                Kafka has aborted a transaction: 3 and 4 are written again

A chunk whose part is below 1 must come from a serial operator, in time order. The others may come
from any subtask, and are dated at their step.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import orjson
import zstandard

from flink_job.kernels import U8
from flink_job.output.lines import Chunk
from flink_job.tracks.reports import NO_TIME

Name = tuple[str, int, int]  # a chunk without its lines
Reached = dict[str, list[int]]  # the time and part of the last chunk, for each ordered sequence

_INPUT = "input/"


class Mark(NamedTuple):
    series: str  # names the results that belong together: all since the topics were last empty
    chunk: Name | None  # none where a series begins
    reached: Reached

    def text(self) -> bytes:
        return orjson.dumps(self._asdict())

    @staticmethod
    def parse(text: bytes) -> "Mark":
        fields = orjson.loads(text)
        return Mark(fields["series"], fields["chunk"] and tuple(fields["chunk"]), fields["reached"])

    def input_offsets(self) -> dict[int, int]:
        """By partition, the offset up to which rejected messages have been listed."""
        pairs = ((key.removeprefix(_INPUT), at) for key, (_, at) in self.reached.items())
        return {int(key): offset for key, offset in pairs if key.isdigit()}


class JournalState(NamedTuple):
    series: bytes
    offset: int  # of the first mark that has not been seen
    first: int  # the chunks that await their marks are numbered from here...
    end: int  # ...to before here
    reached: bytes  # JSON
    counts: bytes  # JSON


class StoredChunk(NamedTuple):
    output: bytes
    time_ms: int
    part: int
    compressed: U8

    @staticmethod
    def of(chunk: Chunk) -> "StoredChunk":
        data = np.frombuffer(zstandard.compress(chunk.lines, 1), np.uint8)
        return StoredChunk(chunk.output.encode(), chunk.time_ms, chunk.part, data)

    @property
    def name(self) -> Name:
        return self.output.decode(), self.time_ms, self.part

    def chunk(self) -> Chunk:
        return Chunk(*self.name, zstandard.decompress(self.compressed.data))


def of_input(chunk: Chunk, partition: int, next_offset: int) -> Chunk:
    """A chunk about messages that reached no step, named for where they end in their partition."""
    return chunk._replace(time_ms=NO_TIME - partition, part=next_offset)


def may_overtake(chunk: Chunk) -> bool:
    return chunk.part >= 1 and chunk.time_ms > NO_TIME


def sequence_of(name: Name) -> tuple[str, list[int]]:
    """The sequence in which this chunk comes in order, and its place there."""
    output, time_ms, part = name
    if time_ms <= NO_TIME:
        return f"{_INPUT}{NO_TIME - time_ms}", [0, part]
    return f"{output}/{min(part, 1)}", [time_ms, part]


def is_within(name: Name, reached: Reached) -> bool:
    sequence, place = sequence_of(name)
    return sequence in reached and place <= reached[sequence]


def ahead_of(reached: Reached, marks: Sequence[Mark]) -> Reached:
    """The sequences in which the topics have come further."""
    theirs = marks[-1].reached if marks else {}
    return {key: place for key, place in theirs.items() if place > reached.get(key, [])}


def settled(awaited: Sequence[Name], marks: Iterable[Mark], is_all: bool = False) -> list[bool]:
    """For the first of the awaited chunks, whether each is committed. The rest may yet be.

    Transactions commit in order, so a chunk is lost once a later one has a mark, or no more come.
    """
    names = {mark.chunk for mark in marks}
    committed = [name in names for name in awaited]
    while committed and not committed[-1] and not is_all:
        committed.pop()
    return committed
