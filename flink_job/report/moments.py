"""The output lines of one time, made compact for the page. `page/run.js` reads them back.

Times are epoch seconds. A forecast's lines count them from its issue time.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np
import orjson

from flink_job.settings.method import detailed_types
from flink_job.units import DISTANCE, DURATION, SPEED, parse_time

Line = dict[str, Any]

SHOWN_OUTPUTS = ("tracks", "forecasts", "transitions", "clusters", "alerts")
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)  # from lines that are not ours
MAX_GROUPS = 400
MAX_CHANGES = 600
_MAX_CANDIDATES = 50_000
_UNITS = 100_000  # to a degree


@dataclass
class Moment:
    """The page needs `history` at all times, and `frame` only while it shows a time nearby."""

    history: Line
    frame: Line
    objects: dict[str, tuple[str, str]] = field(default_factory=dict)  # names and kinds, by id
    thinned: set[str] = field(default_factory=set)

    def degrees(self) -> Iterator[tuple[int, int]]:
        """The whole degrees of longitude and latitude of each object and each group that ends."""
        if found := self.frame.get("slice"):
            yield from zip(*((found[x] // _UNITS).tolist() for x in ("lon", "lat")), strict=True)
        for *_, lon, lat, _ in self.history.get("groups", ()):
            yield int(lon // 1), int(lat // 1)


def rules_of(settings: Line) -> Line:
    """What the page needs of a run's settings, in seconds, metres and metres per second."""
    step, horizon, lasting = (
        round(DURATION.parse(settings[key]) / 1000) for key in ("step", "horizon", "min-duration")
    )
    ceiling = settings["speed-ceiling"]
    return {
        "step": step,
        "horizon": horizon // step * step,
        "lasting": lasting,
        "distance": DISTANCE.parse(settings["distance"]),
        "size": settings["min-size"],
        "floor": SPEED.parse(settings["min-speed"]),
        "ceiling": ceiling and SPEED.parse(ceiling),
        "knots": settings["max-speed"].endswith("kn"),
        "types": detailed_types(settings["types"].split(","), settings.get("brief", False)),
        "tracks": settings["tracks"],
        "events": settings.get("events", False),
        "alerts": settings["alerts"] and horizon > 0,
    }


@lru_cache(4096)
def seconds(time: str) -> int:
    return parse_time(time) // 1000


def moment_of(time: int, lines: Mapping[str, Iterable[bytes]], live: bool = False) -> Moment:
    """`lines` holds, for some outputs, those that were issued or observed at `time`."""
    moment = Moment({"time": time}, {"time": time})
    tracks, forecasts, transitions, clusters, alerts = (
        map(orjson.loads, lines.get(output, ())) for output in SHOWN_OUTPUTS
    )
    for line in tracks:
        _add_tracks(moment, line, live)
    observed: list[Line] = []
    expected: list[Line] = []
    for line in transitions:
        (expected if line["issued"] else observed).append(line)
    _add_forecast(moment, forecasts, expected)
    _add_history(moment, clusters, observed)
    if alert_lines := [_alert(line) for line in alerts]:
        moment.history["alerts"] = alert_lines
    if events := [event_of(orjson.loads(line)) for line in lines.get("events", ())]:
        moment.history["events"] = events
    return moment


def _add_tracks(moment: Moment, line: Line, live: bool) -> None:
    """A finished run has no use for `latest` and `together`: all its slices are final."""
    paths = [line, line["others"]] if "others" in line else [line]
    latest = line.get("latest") if live else None
    for part in [*paths, latest] if latest else paths:
        columns = (part["ids"], part.get("names", ()), part.get("kinds", ()))
        for each, name, kind in zip_longest(*columns, fillvalue=""):
            if name or kind or each not in moment.objects:
                moment.objects[each] = name, kind
        if part["total"] > len(part["ids"]):
            moment.thinned.add("objects")
    if line["issued"]:
        joined = {key: [x for part in paths for x in part[key]] for key in ("ids", "lon", "lat")}
        moment.frame["paths"] = _positions(joined, are_paths=True)
    elif line["ids"]:
        moment.frame["slice"] = _positions(line) | {"stopped": line["stopped"]}
    if latest:
        motion = {key: latest[key] for key in ("age_s", "speed_mps", "course")}
        moment.frame["latest"] = _positions(latest) | motion | {"time": seconds(latest["time"])}
        moment.frame["together"] = [
            [each["id"], each["type"], each["members"], seconds(each["start"])]
            for each in line["together"]
        ]


def _add_forecast(moment: Moment, forecasts: Iterable[Line], expected: list[Line]) -> None:
    groups, counts = _notable(forecasts)
    if not groups and not expected:
        return
    time, keys = moment.frame["time"], Counter(map(_key, groups))
    # The same members can form a group twice. The page tells those apart by time.
    places = {_key(group): k for k, group in enumerate(groups) if keys[_key(group)] == 1}
    if counts.total() > len(groups):
        moment.thinned.add("groups")
        expected = [
            line
            for line in expected
            if any(_key(side) in keys for side in line["before"] + line["after"])
        ]
    if len(expected) > MAX_CHANGES:
        moment.thinned.add("changes")
    moment.frame["groups"] = [_group(group, time) for group in groups]
    moment.frame["changes"] = [_change(line, time, places) for line in expected[:MAX_CHANGES]]
    moment.history["counts"] = counts


def _add_history(moment: Moment, clusters: Iterable[Line], observed: list[Line]) -> None:
    groups, counts = _notable(clusters)
    if counts.total() > len(groups):
        moment.thinned.add("groups")
    if len(observed) > MAX_CHANGES:
        moment.thinned.add("changes")
        observed = heapq.nlargest(
            MAX_CHANGES, observed, lambda line: _size((line["after"] or line["before"])[0])
        )
    if groups:
        moment.history["groups"] = [_group(group, 0) for group in groups]
    if observed:
        moment.history["changes"] = [_change(line, 0, {}) for line in observed]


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


def _change(line: Line, origin: int, places: Mapping[tuple[str, ...], int]) -> list[Any]:
    """A cluster before or after is its place among the frame's groups, if it has one."""
    before, after = (
        [places.get(_key(side), side) for side in line[sides]] for sides in ("before", "after")
    )
    return [seconds(line["time"]) - origin, line["type"], line["event"], before, after]


def _alert(line: Line) -> Line:
    times = ("start_earliest", "start_latest")
    return (
        {key: line[key] for key in ("id", "status", "members", "centre", "lead_s", "probability")}
        | {key: seconds(line[key]) for key in ("issued", "start", *filter(line.get, times))}
        | {"why": line.get("why")}
    )


def event_of(line: Line) -> Line:
    kept = ("id", "members", "lon", "lat", "zone", "closest_m", "median_speed_mps", "cause")
    return (
        {key: line[key] for key in (*kept, "alert", "lead_s", "names")}
        | {key: seconds(line[key]) for key in ("start", "end")}
        | {key: [seconds(time) for time in line[key]] for key in ("joined", "left")}
        | {"kinds": [kind or "" for kind in line["kinds"]]}
    )


def _positions(line: Line, are_paths: bool = False) -> Line:
    """Whole units of 1e-5 degrees, and (0, 0) where unknown.

    Paths are smooth, so they are stored as second differences, which compress well.
    """
    fields = {"ids": line["ids"]}
    for axis in ("lon", "lat"):
        units = np.rint(np.nan_to_num(np.array(line[axis], float)) * _UNITS).astype(np.int32)
        if are_paths and len(units):
            units[:, 1:] = np.diff(units)
            units[:, 2:] = np.diff(units[:, 1:])
        fields[axis] = units
    return fields


def json_of(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
