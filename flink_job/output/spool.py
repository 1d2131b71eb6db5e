"""Chunks on disk, on their way from the job to the result files.

After a failure the job writes some chunks again, with the same names and content. Reading each
name once therefore gives every line exactly once.
"""

import struct
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from flink_job.errors import writing
from flink_job.output.lines import Chunk

_HEADER = struct.Struct("<16sqqqq")  # output, time, part, length, settled time
_NEVER = -(2**63)
_FILE_BYTES = 64 << 20  # a file this long is closed, so that its reader can delete it


class SpoolWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: BinaryIO | None = None

    def write(self, chunk: Chunk, settled_ms: int = _NEVER) -> None:
        """`settled_ms` promises that all chunks up to that time have been written, by anyone.

        Nothing is left in a buffer, since a checkpoint may follow at any moment.
        """
        output, time_ms, part, lines = chunk
        self._file = self._file or (self._folder / f"{uuid.uuid4().hex}.spool").open("xb")
        header = _HEADER.pack(output.encode(), time_ms, part, len(lines), max(settled_ms, _NEVER))
        with writing(self._file.name):
            self._file.writelines((header, lines))
            self._file.flush()
        if self._file.tell() >= _FILE_BYTES:
            self.close()

    def write_all(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            self.write(chunk)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class SpoolReader:
    """Follows all the writers of a folder, and hands out each chunk once and in order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scanned: dict[Path, int] = {}
        self._unread = Counter[Path]()
        self._places: dict[tuple[int, int, str], tuple[Path, int, int]] = {}
        self._promised_ms = self.settled_ms = _NEVER

    def settled(self) -> Iterator[Chunk]:
        """The chunks that nothing can come before any more."""
        self._scan()
        promised_ms = self._promised_ms
        self._scan()  # what was promised may be in a file that the first scan had passed
        return self._take(promised_ms)

    def chunks(self) -> Iterator[Chunk]:
        """All that are left, once the writers have finished."""
        self._scan()
        return self._take(-_NEVER)

    def _scan(self) -> None:
        for path in self._folder.glob("*.spool"):
            at, size = self._scanned.get(path, 0), path.stat().st_size
            with path.open("rb") as file:
                while (start := at + _HEADER.size) <= size:
                    file.seek(at)
                    output, time_ms, part, length, settled_ms = _HEADER.unpack(
                        file.read(start - at)
                    )
                    if start + length > size:
                        break
                    name = (time_ms, part, output.rstrip(b"\0").decode())
                    if time_ms > self.settled_ms and name not in self._places:
                        self._places[name] = (path, start, length)
                        self._unread[path] += 1
                    at, self._promised_ms = start + length, max(self._promised_ms, settled_ms)
            self._scanned[path] = at

    def _take(self, until_ms: int) -> Iterator[Chunk]:
        self.settled_ms = until_ms
        for name in sorted(name for name in self._places if name[0] <= until_ms):
            path, start, length = self._places.pop(name)
            with path.open("rb") as file:
                file.seek(start)
                yield Chunk(name[2], name[0], name[1], file.read(length))
            self._unread[path] -= 1
            if not self._unread[path] and self._scanned[path] >= _FILE_BYTES:
                path.unlink()
                del self._unread[path], self._scanned[path]
