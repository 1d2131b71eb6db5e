"""Read a file of results time by time, without reading the times that are not wanted."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flink_job.report.moments import seconds

# Every output is in order of the first of these fields that a line has and that is not null.
_TIME = re.compile(rb'"(?:issued|time|end)": ?"([^"]+)"')


def time_of(line: bytes) -> int:
    if not (found := _TIME.search(line)):
        raise ValueError("a line has no time")
    return seconds(found[1].decode())


@dataclass(frozen=True)
class Span:
    """The lines of one output at one time."""

    time: int
    output: str
    text: mmap.mmap
    start: int
    end: int

    def lines(self, most_bytes: int | None = None) -> Iterator[bytes]:
        at, end = self.start, min(self.end, self.start + (most_bytes or self.end))
        while at < end:
            line = _line_from(self.text, at)
            at += len(line)
            yield line


def spans(path: Path) -> Iterator[Span]:
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start, time = 0, None
    while start < len(text):
        earlier, time = time, time_of(_line_from(text, start))
        if earlier is not None and time < earlier:
            raise ValueError("the lines are not in order of time")
        end = _end_of(text, start, time)
        yield Span(time, path.stem, text, start, end)
        start = end


def _end_of(text: mmap.mmap, start: int, time: int) -> int:
    """Gallop past the lines of this time, then bisect. Both bounds are starts of lines."""
    low, high, leap = start, len(text), 1024
    while low < high:
        probe = min(low + leap, (low + high) // 2)
        probe = max(low, text.rfind(b"\n", low, probe) + 1)
        line = _line_from(text, probe)
        if time_of(line) == time:
            low, leap = probe + len(line), 2 * leap
        else:
            high = probe
    return low


def _line_from(text: mmap.mmap, at: int) -> bytes:
    return text[at : text.find(b"\n", at) + 1 or len(text)]
