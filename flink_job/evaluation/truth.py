"""What really happened, as the job observes it. Slices are counted in steps since the epoch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from flink_job.clusters.scene import Slice
from flink_job.clusters.transitions import Event
from flink_job.kernels import F64, I64, Ids
from flink_job.stages.engine import Step

_SLICE_BITS = 38  # seconds up to the year 9999


class Group(NamedTuple):
    """A cluster, with its members numbered as in `Truth`."""

    type: str
    digest: int
    start: int
    members: tuple[int, ...]


class Moment(NamedTuple):
    """The clusters of one slice, and what became of those of the slice before."""

    before: Sequence[Group]
    live: Sequence[Group]
    events: Sequence[tuple[Event, Group | None, Group | None]]


class Life(NamedTuple):
    """A cluster within a run of slices: the first and last of them in which it is live."""

    group: Group
    first: int
    last: int


def lives(moments: Iterable[Moment], first_slice: int) -> list[Life]:
    first: dict[Group, int] = {}
    last: dict[Group, int] = {}
    for now, moment in enumerate(moments, first_slice):
        for group in moment.live:
            first.setdefault(group, now)
            last[group] = now
    return [Life(group, since, last[group]) for group, since in first.items()]


class Truth:
    def __init__(self, steps: Iterable[Step], step_ms: int) -> None:
        self._step_ms = step_ms
        self._numbers: dict[bytes, int] = {}
        self._moments: dict[int, Moment] = {}
        keys, places, known = [np.array([-1])], [np.full((1, 2), np.nan)], dict[tuple, Group]()
        for step in steps:
            current = step.observed.slice
            now, objects = current.time_ms // step_ms, self.numbers(current.after.ids)
            lon, lat, _ = current.after.positions
            heard = ~np.isnan(lon)
            keys.append(objects[heard] << _SLICE_BITS | now)
            places.append(np.column_stack([lon[heard], lat[heard]]))
            if current.by_type:
                self._moments[now] = self.moment(current, objects, known)
        order = np.argsort(all_keys := np.concatenate(keys))
        self._keys, self._places = all_keys[order], np.concatenate(places)[order]

    def numbers(self, ids: Ids) -> I64:
        numbers = self._numbers
        return np.array([numbers.setdefault(name, len(numbers)) for name in ids.tolist()], np.int64)

    def places(self, objects: I64, first: int, last: int) -> F64:
        """[slice, object, lon and lat], NaN where an object is not known."""
        keys = objects[:, None] << _SLICE_BITS | np.arange(first, last + 1)
        rows = self._keys.searchsorted(keys, side="right") - 1
        return self._places[np.where(self._keys[rows] == keys, rows, 0).T]

    def moments(self, first: int, last: int) -> list[Moment]:
        return [self._moments.get(now, _NOTHING) for now in range(first, last + 1)]

    def moment(self, current: Slice, objects: I64, known: dict[tuple, Group]) -> Moment:
        """Of an observed or forecast slice. `known` keeps each group from being built twice."""
        now, events = current.time_ms // self._step_ms, []
        sides: tuple[list[Group], list[Group]] = ([], [])
        for transitions in current.by_type:
            bases = [len(side) for side in sides]
            for side, named, time in zip(
                sides, (transitions.before, transitions.after), (now - 1, now), strict=True
            ):
                ages = named.clusters.age.tolist()
                for k, digest in enumerate(named.digest.tolist()):
                    key = (transitions.type, digest, time - ages[k])
                    if key not in known:
                        members = objects[named.clusters.members_of(k)].tolist()
                        known[key] = Group(*key, tuple(sorted(members)))
                    side.append(known[key])
            for event, old, new in transitions.changes.events.tolist():
                before = sides[0][bases[0] + old] if old >= 0 else None
                events.append((event, before, sides[1][bases[1] + new] if new >= 0 else None))
        return Moment(*sides, events)


_NOTHING = Moment((), (), ())
