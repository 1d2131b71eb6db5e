"""Pack a finished run into the blocks of a page of limited size."""

import base64
import heapq
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import orjson

from flink_job.report.moments import (
    SHOWN_OUTPUTS,
    Line,
    Moment,
    json_of,
    moment_of,
    rules_of,
    seconds,
)
from flink_job.report.ordered_lines import Span, spans

MAX_PACKED_BYTES = 16_000_000  # with land and events, the page stays under 20 MB
MAX_FORECAST_BYTES = 1 << 30  # to read, which bounds the time taken
_MAX_HISTORY_BYTES = 24 << 20  # the page parses this before it shows anything
_MAX_TRANSITION_BYTES = 4 << 20  # to read for one time: the observed come first, then the soonest
_MAX_ALERT_BYTES = 6 << 20
_BLOCK_BYTES = 1 << 20
_TRAIL_STEPS = 10


@dataclass(frozen=True)
class Schedule:
    """The slider stops at every `stride`th step. Observations are kept around each stop.

    ----·····|···········----------·····|···········-----
        trail stop  horizon  left out
    """

    first: int
    last: int
    step: int
    horizon: int
    stride: int

    @property
    def steps(self) -> int:
        return (self.last - self.first) // self.step + 1

    def to_next_stop(self, time: int) -> int:
        middle = (self.first + self.last) // 2 // self.step * self.step
        return (middle - time) % (self.stride * self.step)

    def keeps(self, start: int, end: int) -> bool:
        """Whether any of this period is around a stop."""
        earliest, latest = start - self.horizon, end + _TRAIL_STEPS * self.step
        return earliest + self.to_next_stop(earliest) <= latest


@dataclass
class Packed:
    """Lists of histories and of frames, as JSON, gzipped, in base64."""

    schedule: Schedule
    history: str = ""
    objects: str = ""  # each one's id, name, kind, and a stop at which it appears
    traffic: Counter[tuple[int, int]] = field(default_factory=Counter)  # by whole degree
    blocks: list[str] = field(default_factory=list)
    periods: list[tuple[int, int]] = field(default_factory=list)
    stops: list[int] = field(default_factory=list)
    thinned: set[str] = field(default_factory=set)


def pack(folder: Path, summary: Line) -> Packed:
    first, last = (seconds(summary[key] or "1970-01-01") for key in ("first_report", "last_report"))
    rules = rules_of(summary["settings"])
    stride = _parts(folder / "forecasts.jsonl", MAX_FORECAST_BYTES)
    while True:
        packed = Packed(Schedule(first, last, rules["step"], rules["horizon"], stride))
        share = _fill(packed, _moments(folder, packed.schedule))
        if share is None:
            return packed
        stride = max(2 * stride, math.ceil(stride / max(share, 0.05)))


def _fill(packed: Packed, moments: Iterable[Moment]) -> float | None:
    """If the moments do not fit, returns the share of the run's time that did."""
    schedule, histories, frames = packed.schedule, list[bytes](), list[tuple[int, bytes]]()
    history_bytes = frame_bytes = packed_bytes = 0
    objects: dict[str, list] = {}
    can_thin = schedule.stride < schedule.steps

    def close_block() -> int:
        packed.blocks.append(block_of(text for _, text in frames))
        packed.periods.append((frames[0][0], frames[-1][0]))
        frames.clear()
        return len(packed.blocks[-1])

    for moment in moments:
        time = moment.frame["time"]
        packed.thinned |= moment.thinned
        if schedule.first <= time <= schedule.last and not schedule.to_next_stop(time):
            packed.stops.append(time)
            packed.traffic.update(moment.degrees())
            for each, attributes in moment.objects.items():
                known = objects.setdefault(each, [each, "", "", time])
                known[1:3] = (new or old for new, old in zip(attributes, known[1:3], strict=True))
        if len(moment.history) > 1:
            histories.append(json_of(moment.history))
            history_bytes += len(histories[-1])
        if len(moment.frame) > 1:
            frames.append((time, json_of(moment.frame)))
            frame_bytes += len(frames[-1][1])
        if frame_bytes > _BLOCK_BYTES:
            packed_bytes, frame_bytes = packed_bytes + close_block(), 0
        if can_thin and (packed_bytes > MAX_PACKED_BYTES or history_bytes > _MAX_HISTORY_BYTES):
            return (time - schedule.first) / (schedule.steps * schedule.step)
    packed_bytes += close_block() if frames else 0
    packed.history = block_of(histories)
    packed.objects = block_of(map(json_of, objects.values()))
    packed_bytes += len(packed.history) + len(packed.objects)
    return 1 if can_thin and packed_bytes > MAX_PACKED_BYTES else None


def _moments(folder: Path, schedule: Schedule) -> Iterator[Moment]:
    alert_parts = _parts(folder / "alerts.jsonl", _MAX_ALERT_BYTES)
    by_time = attrgetter("time")
    files = (spans(folder / f"{output}.jsonl") for output in SHOWN_OUTPUTS)
    for time, group in groupby(heapq.merge(*files, key=by_time), by_time):
        found = {span.output: span for span in group}
        lines = {output: _wanted(span, schedule, alert_parts) for output, span in found.items()}
        moment = moment_of(time, lines)
        if (span := found.get("transitions")) and span.end - span.start > _MAX_TRANSITION_BYTES:
            moment.thinned.add("changes")
        if alert_parts > 1:
            moment.thinned.add("alerts")
        yield moment


def _wanted(span: Span, schedule: Schedule, alert_parts: int) -> Iterable[bytes]:
    lines = span.lines(_MAX_TRANSITION_BYTES if span.output == "transitions" else None)
    if span.output == "alerts":  # by id, so that an alert keeps its outcome
        return (a for a in lines if zlib.crc32(orjson.loads(a)["id"].encode()) % alert_parts == 0)
    if schedule.keeps(span.time, span.time):
        if span.output == "clusters" or not schedule.to_next_stop(span.time):
            return lines
        return () if span.output == "forecasts" else (a for a in lines if b'"issued":null' in a)
    if span.output == "clusters":
        return (a for a in lines if schedule.keeps(seconds(orjson.loads(a)["start"]), span.time))
    return ()


def _parts(path: Path, most_bytes: int) -> int:
    return path.stat().st_size // most_bytes + 1 if path.exists() else 1


def block_of(items: Iterable[bytes]) -> str:
    return packed_text(b"[" + b",".join(items) + b"]")


def packed_text(text: bytes) -> str:
    return base64.b64encode(zlib.compress(text, 5, wbits=31)).decode()  # 31 asks for gzip
