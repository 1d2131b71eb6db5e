"""The newest lines of a live job, in bounded memory, and what of them a page has not yet seen."""

import io
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from flink_job.output.event_table import write_table
from flink_job.report.moments import MALFORMED, Line, json_of, moment_of, rules_of, seconds
from flink_job.report.ordered_lines import time_of
from flink_job.settings.method import MAX_WALK_SLICES

MAX_TIMES = 120  # up to the last final slice
MAX_BYTES = 256 << 20
MAX_BYTES_OF_OUTPUT = 16 << 20  # at one time


@dataclass
class _Arrivals:
    """The lines of one time."""

    lines: dict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    sizes: Counter[str] = field(default_factory=Counter)
    thinned: set[str] = field(default_factory=set)
    version: int = 0
    json: bytes | None = None  # made when a page first asks for it


class Window:
    """Lines may come in any order. One thread adds them while others ask for news."""

    def __init__(self) -> None:
        self.trouble = ""
        self._lock = threading.Lock()
        self._name = secrets.token_hex(8)  # tells a page that versions have begun anew
        self._version = self._series = 0
        self.clear()

    def clear(self) -> None:
        """For a job that has started afresh."""
        with self._lock:
            self._series += 1
            self._times: dict[int, _Arrivals] = {}
            self._forgotten = float("-inf")
            self._final: int | None = None
            self._size = 0
            self._written_s = self._status_s = 0.0
            self._status: Line | None = None

    def set_status(self, line: bytes, written_s: float) -> None:
        try:
            fields = orjson.loads(line)
            status = {
                "silent": fields["feed"] == "silent",
                "step": fields["last_step"] and seconds(fields["last_step"]),
                "rules": fields.get("settings") and rules_of(fields["settings"]),
            }
        except MALFORMED:
            return
        with self._lock:
            self._status, self._status_s = status, written_s

    def add(
        self, output: str, line: bytes, written_s: float = 0, follows_gap: bool = False
    ) -> None:
        """`follows_gap` says that earlier lines were skipped, so that their times are not whole."""
        try:
            when = time_of(line)
        except ValueError:
            return
        with self._lock:
            if follows_gap:
                self._forget(when)
            is_slice = output == "tracks" and line.startswith(b'{"issued":null')
            if is_slice:
                self._final = max(when, self._final or when)
            if when <= self._forgotten:
                return
            may_overflow = is_slice or when not in self._times
            arrivals = self._times.get(when) or self._times.setdefault(when, _Arrivals())
            self._version += 1
            self._written_s = max(self._written_s, written_s)
            arrivals.version, arrivals.json = self._version, None
            if arrivals.sizes[output] + len(line) > MAX_BYTES_OF_OUTPUT:
                arrivals.thinned.add("lines")
            else:
                arrivals.lines[output].append(line)
                arrivals.sizes[output] += len(line)
                self._size += len(line)
            while self._size > MAX_BYTES or (may_overflow and self._has_too_many_times()):
                self._forget(min(self._times))

    def _has_too_many_times(self) -> bool:
        """Forecasts must not crowd out the slices, however far those are behind."""
        ahead = sum(when > self._final for when in self._times) if self._final else 0
        return len(self._times) > MAX_TIMES + min(ahead, MAX_WALK_SLICES)

    def _forget(self, until: int) -> None:
        self._forgotten = max(self._forgotten, until)
        for when in [when for when in self._times if when <= until]:
            self._size -= self._times.pop(when).sizes.total()

    def event_table(self) -> bytes:
        """As `events.csv`."""
        with self._lock:
            lines = [
                line
                for when, arrivals in sorted(self._times.items())
                for line in arrivals.lines.get("events", ())
                if _readable(when, "events", line)
            ]
        write_table(map(orjson.loads, lines), text := io.StringIO())
        return text.getvalue().encode()

    def news(self, server: str, since: int) -> bytes:
        """The times that changed after version `since`, if that is a version of this server."""
        with self._lock:
            moments = [
                orjson.Fragment(arrivals.json or _render(when, arrivals))
                for when, arrivals in self._times.items()
                if server != self._name or arrivals.version > since
            ]
            return json_of(
                {
                    "server": self._name,
                    "version": self._version,
                    "series": self._series,
                    "status": self._status
                    and self._status | {"age_s": max(0, time.time() - self._status_s)},
                    "trouble": self.trouble,
                    "quiet_s": max(0, time.time() - self._written_s) if self._times else None,
                    "thinned": sorted({how for at in self._times.values() for how in at.thinned}),
                    "times": list(self._times),
                    "moments": moments,
                }
            )


def _render(when: int, arrivals: _Arrivals) -> bytes:
    lines: Mapping[str, Sequence[bytes]] = arrivals.lines
    try:
        moment = moment_of(when, lines, live=True)
    except MALFORMED:
        lines = {name: [a for a in lines[name] if _readable(when, name, a)] for name in lines}
        moment = moment_of(when, lines, live=True)
    arrivals.thinned |= moment.thinned
    named = [(each, *known) for each, known in moment.objects.items() if any(known)]
    arrivals.json = json_of({"history": moment.history, "frame": moment.frame, "objects": named})
    return arrivals.json


def _readable(when: int, output: str, line: bytes) -> bool:
    try:
        moment_of(when, {output: [line]}, live=True)
    except MALFORMED:
        return False
    return True
