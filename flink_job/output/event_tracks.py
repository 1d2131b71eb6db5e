"""The tracks of an event's members, from when each joined to when it left."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from flink_job.output.files import lines_of

Event = Mapping[str, Any]
Geometry = dict[str, Any]  # as GeoJSON has it

_Lines = defaultdict[str, list[list[tuple[float, float]]]]


def observed_slices(folder: Path) -> Iterator[dict[str, Any]]:
    lines = lines_of(folder, "tracks")
    return (orjson.loads(line) for line in lines if line.startswith(b'{"issued":null'))


def with_tracks(
    events: Sequence[Event], slices: Iterable[Mapping[str, Any]]
) -> Iterator[tuple[Event, Geometry, list[str]]]:
    """Each event, with its lines and the member that each is of. One without any gets a point.

    The events come in order of `end`. The slices are the observed lines of `tracks.jsonl`, and
    have their times in the same form.
    """
    coming = deque(sorted(range(len(events)), key=lambda k: events[k]["start"]))
    lines: dict[int, _Lines] = {}
    done = 0
    for line in slices:
        time = line["time"]
        while coming and events[coming[0]]["start"] <= time:
            lines[coming.popleft()] = defaultdict(lambda: [[]])
        while done < len(events) and events[done]["end"] < time:
            yield _finished(events[done], lines.pop(done))
            done += 1
        if lines:
            places = dict(zip(line["ids"], zip(line["lon"], line["lat"], strict=True), strict=True))
            for k, own in lines.items():
                _extend(own, events[k], time, places)
    for k in range(done, len(events)):
        yield _finished(events[k], lines.get(k, defaultdict()))


def _extend(lines: _Lines, event: Event, time: Any, places: Mapping[str, Any]) -> None:
    """A line ends where its member has no position, and at the antimeridian."""
    for name, joined, left in zip(event["members"], event["joined"], event["left"], strict=True):
        if joined <= time <= left:
            place, line = places.get(name), lines[name][-1]
            if line and (place is None or abs(place[0] - line[-1][0]) > 180):
                lines[name].append(line := [])
            if place is not None:
                line.append(place)


def _finished(event: Event, lines: _Lines) -> tuple[Event, Geometry, list[str]]:
    drawn = [
        (name, line) for name in event["members"] for line in lines.get(name, ()) if len(line) > 1
    ]
    if not drawn:
        return event, {"type": "Point", "coordinates": (event["lon"], event["lat"])}, []
    owners, coordinates = map(list, zip(*drawn, strict=True))
    return event, {"type": "MultiLineString", "coordinates": coordinates}, owners
