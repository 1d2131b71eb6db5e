"""The output lines of one time, made compact for the page. `page/run.js` reads them back.

Times are epoch seconds. A forecast's lines count them from its issue time.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from flink_job.units import parse_time

Line = dict[str, Any]

SHOWN_OUTPUTS = ("tracks", "forecasts", "transitions", "clusters", "alerts")
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)  # from lines that are not ours
MAX_GROUPS = 400
MAX_EVENTS = 600
_MAX_CANDIDATES = 50_000


@dataclass
class Moment:
    """The page needs `history` at all times, and `frame` only while it shows a time nearby."""

    history: Line
    frame: Line
    thinned: set[str] = field(default_factory=set)


@lru_cache(4096)
def seconds(time: str) -> int:
    return parse_time(time) // 1000


def moment_of(time: int, lines: Mapping[str, Iterable[bytes]]) -> Moment:
    """`lines` holds, for some of `SHOWN_OUTPUTS`, those that were issued or observed at `time`."""
    moment = Moment({"time": time}, {"time": time})
    tracks, forecasts, transitions, clusters, alerts = (
        map(orjson.loads, lines.get(output, ())) for output in SHOWN_OUTPUTS
    )
    for line in (line for line in tracks if line["ids"]):
        moment.frame["paths" if line["issued"] else "slice"] = _positions(line)
        if line["total"] > len(line["ids"]):
            moment.thinned.add("objects")
    observed: list[Line] = []
    expected: list[Line] = []
    for line in transitions:
        (expected if line["issued"] else observed).append(line)
    _add_forecast(moment, forecasts, expected)
    _add_history(moment, clusters, observed)
    if alert_lines := [_alert(line) for line in alerts]:
        moment.history["alerts"] = alert_lines
    return moment


def _add_forecast(moment: Moment, forecasts: Iterable[Line], expected: list[Line]) -> None:
    groups, counts = _notable(forecasts)
    if not groups and not expected:
        return
    time, places = moment.frame["time"], {_key(group): k for k, group in enumerate(groups)}
    if counts.total() > len(groups):
        moment.thinned.add("groups")
        expected = [
            line
            for line in expected
            if any(_key(side) in places for side in line["before"] + line["after"])
        ]
    if len(expected) > MAX_EVENTS:
        moment.thinned.add("events")
    moment.frame["groups"] = [_group(group, time) for group in groups]
    moment.frame["events"] = [_event(line, time, places) for line in expected[:MAX_EVENTS]]
    moment.history["counts"] = counts


def _add_history(moment: Moment, clusters: Iterable[Line], observed: list[Line]) -> None:
    groups, counts = _notable(clusters)
    if counts.total() > len(groups):
        moment.thinned.add("groups")
    if len(observed) > MAX_EVENTS:
        moment.thinned.add("events")
        observed = heapq.nlargest(
            MAX_EVENTS, observed, lambda line: _size((line["after"] or line["before"])[0])
        )
    if groups:
        moment.history["groups"] = [_group(group, 0) for group in groups]
    if observed:
        moment.history["events"] = [_event(line, 0, {}) for line in observed]


def _notable(lines: Iterable[Line]) -> tuple[list[Line], Counter[str]]:
    """At most `MAX_GROUPS` clusters, and how many there were of each sort.

    Too many are thinned from the largest down, leaving out those that mostly repeat a kept one.
    """
    counts = Counter[str]()

    def counted_size(line: Line) -> int:
        counts[_sort(line)] += 1
        return _size(line)

    groups = heapq.nlargest(_MAX_CANDIDATES, lines, counted_size)
    if len(groups) <= MAX_GROUPS:
        return groups, counts
    kept, room = [], dict.fromkeys(counts, MAX_GROUPS // len(counts))
    taken: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        sort = _sort(group)
        if room[sort] and 2 * len(taken[sort].intersection(group["members"])) < _size(group):
            room[sort] -= 1
            taken[sort].update(group["members"])
            kept.append(group)
    return kept, counts


def _sort(line: Line) -> str:
    coming = "issued" in line and line["start"] > line["issued"]
    return f"{line['type']} {'coming' if coming else 'present'}"


def _size(group: Line) -> int:
    return len(group["members"])


def _key(group: Line) -> tuple[str, ...]:
    return group["id"], *group["members"]


def _group(line: Line, origin: int) -> list[Any]:
    lon, lat = line["centre"]
    lifetime = seconds(line["start"]) - origin, seconds(line["end"]) - origin
    last = line.get("cause") or line.get("probability")
    return [
        line["id"],
        line["type"],
        line["members"],
        *lifetime,
        round(lon, 4),
        round(lat, 4),
        last,
    ]


def _event(line: Line, origin: int, places: Mapping[tuple[str, ...], int]) -> list[Any]:
    """A cluster before or after is its place among the frame's groups, if it has one."""
    before, after = (
        [places.get(_key(side), side) for side in line[sides]] for sides in ("before", "after")
    )
    return [seconds(line["time"]) - origin, line["type"], line["event"], before, after]


def _alert(line: Line) -> Line:
    times = {key: seconds(line[key]) for key in ("issued", "start")}
    return times | {key: line[key] for key in ("id", "status", "members", "centre", "probability")}


def _positions(line: Line) -> Line:
    """Whole units of 1e-5 degrees, and (0, 0) where unknown.

    Paths are smooth, so they are stored as second differences, which compress well.
    """
    for axis in ("lon", "lat"):
        units = np.rint(np.nan_to_num(np.array(line[axis], float)) * 1e5).astype(np.int32)
        if line["issued"]:
            units[:, 1:] = np.diff(units)
            units[:, 2:] = np.diff(units[:, 1:])
        line[axis] = units
    return {key: line.get(key) for key in ("ids", "lon", "lat", "stopped")}


def json_of(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
