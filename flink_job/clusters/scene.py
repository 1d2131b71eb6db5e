"""All that one slice leaves for the next, and the step from one to the other.

`advance` never changes its input, so a forecast can walk on from the observed scene.
"""

from typing import NamedTuple

import numpy as np

from flink_job.arrays import id_digests, numbered
from flink_job.clusters.batch import Clusters
from flink_job.clusters.berths import NO_BERTHS, Berths
from flink_job.clusters.cliques import live_cliques
from flink_job.clusters.connected import Nest, live_connected, refine
from flink_job.clusters.identity import Named, continued_lines, member_digests
from flink_job.clusters.nearness import Pairs, nearness_graph
from flink_job.clusters.sides import with_both_sides
from flink_job.clusters.transitions import Changes, Event, Thresholds, find_changes
from flink_job.kernels import I32, I64, U8, U64, Bools, Ids
from flink_job.objects.attributes import NO_ATTRIBUTES, Attributes, Objects
from flink_job.objects.choice import TAKES_PART, roles_of
from flink_job.settings import TYPES, Settings
from flink_job.tracks.alignment import Positions
from flink_job.tracks.reports import NO_TIME

_OBSERVED = np.empty(0, np.uint8)
_NO_PAIRS, _NO_NEST = Pairs.none(), Nest.none()


class Live(NamedTuple):
    """The clusters that have lasted `min-duration`, for each of `TYPES`."""

    clique: Named
    connected: Named


class Scene(NamedTuple):
    """Objects are numbered by their place in `ids`."""

    ids: Ids
    digests: U64
    positions: Positions
    crowded: Bools  # per object: its component's cliques were withheld
    under_way_ms: I64  # per object: when it last had the `arrival-speed`
    pairs: Pairs
    nest: Nest
    live: Live
    miss_chance: U8 = _OBSERVED  # per object, in a forecast's slice: see `Predicted`
    attributes: Attributes = NO_ATTRIBUTES  # for a row per object, ask for them `filled`
    berths: Berths = NO_BERTHS  # as known in the last final slice; only with `skip-berths`

    @staticmethod
    def none() -> "Scene":
        return Scene(
            np.empty(0, "S1"),
            np.empty(0, np.uint64),
            Positions.unknown(0),
            np.empty(0, np.bool_),
            np.empty(0, np.int64),
            Pairs.none(),
            Nest.none(),
            Live(Named.none(), Named.none()),
        )

    @property
    def is_empty(self) -> bool:
        """Whether the next slice would do the same from `Scene.none()`."""
        return not (len(self.pairs.neighbour) or len(self.nest.order) or self.crowded.any())

    def without_pairs(self) -> "Scene":
        """What results need of it. The next slice alone needs the rest, which is far larger."""
        return Scene(*self[:5], _NO_PAIRS, _NO_NEST, *self[7:])

    def with_objects(self, groups: list[Ids]) -> tuple["Scene", list[I32]]:
        """The scene numbered anew to include these objects, and their numbers group by group."""
        kept = np.flatnonzero(~np.isnan(self.positions.lon))
        ids, (moved, *numbers) = numbered(self.ids[kept], *groups)
        number = np.zeros(len(self.ids), np.int32)
        number[kept] = moved

        def spread(column: np.ndarray, absent: float = 0) -> np.ndarray:
            result = np.full(len(ids), absent, column.dtype)
            result[moved] = column[kept]
            return result

        start, stop, neighbour, age = self.pairs
        scene = Scene(
            ids,
            id_digests(ids),
            Positions(*(spread(column, np.nan) for column in self.positions)),
            spread(self.crowded),
            spread(self.under_way_ms, NO_TIME),
            Pairs(spread(start), spread(stop), number[neighbour], age),
            Nest(number[self.nest.order], self.nest.link),
            Live._make(
                Named(Clusters(offsets, number[members], ages), digest, line)
                for (offsets, members, ages), digest, line in self.live
            ),
            attributes=Objects(self.ids, self.attributes).of(ids),
            berths=self.berths,
        )
        return scene, numbers


class Transitions(NamedTuple):
    """What happened to the clusters of one type between the previous slice and this one."""

    type: str
    before: Named
    after: Named
    changes: Changes

    @property
    def ended(self) -> I64:
        """The earlier clusters whose members are no longer a cluster."""
        return (self.changes.same < 0).nonzero()[0]

    def events(self, survivals: bool) -> I32:
        """As in `Changes`, and if asked for, first the survivals with unchanged members."""
        if not survivals:
            return self.changes.events
        kept = np.flatnonzero(self.changes.same >= 0)
        unchanged = (np.full_like(kept, Event.SURVIVED), kept, self.changes.same[kept])
        return np.concatenate((np.column_stack(unchanged), self.changes.events), dtype=np.int32)


class Slice(NamedTuple):
    """A slice, beside the one before it."""

    time_ms: int
    before: Scene
    after: Scene
    by_type: list[Transitions]  # one for each type that has a cluster in either slice

    def detailed(self, settings: Settings) -> list[Transitions]:
        return [each for each in self.by_type if each.type in settings.detailed]


def advance(
    scene: Scene,
    positions: Positions,
    time_ms: int,
    settings: Settings,
    miss_chance: U8 = _OBSERVED,
) -> Slice:
    """Only a forecast's slices have `miss_chance`."""
    observed = miss_chance is _OBSERVED
    objects, min_size, min_age = len(scene.ids), settings.min_size, settings.min_age
    moving = positions.moving(settings)
    if (roles := roles_of(scene.attributes.kind, objects, settings)) is not None:
        moving &= (roles & TAKES_PART).view(np.bool_)
    distance_m = float(settings.distance_m)
    graph = nearness_graph(positions.lon, positions.lat, moving, distance_m, scene.pairs)
    tau = Thresholds(float(settings.tau_match), float(settings.tau_split), float(settings.tau_temp))
    nest, live, by_type = scene.nest, list(scene.live), []
    for name in settings.types:
        index = TYPES.index(name)
        if name == "clique":
            clusters = live_cliques(graph, min_size, min_age)
        else:
            nest = refine(nest, graph.component, min_size)
            clusters = live_connected(nest, objects, min_size, min_age)
        if settings.between:
            clusters = with_both_sides(clusters, roles)
        before = live[index]
        if len(clusters.age) or len(before.line):
            digests = member_digests(clusters, scene.digests, index)
            changes = find_changes(
                before.clusters, before.digest, clusters, digests, objects, min_age, tau
            )
            lines = continued_lines(before.line, changes.parent, digests, time_ms, observed)
            live[index] = Named(clusters, digests, lines)
            by_type.append(Transitions(name, before, live[index], changes))
    crowded = graph.crowded[graph.component] & moving & ("clique" in settings.types)
    under_way_ms = scene.under_way_ms
    if settings.arrival_speed_mps:
        under_way_ms = np.where(np.isnan(positions.lon), NO_TIME, under_way_ms)
        under_way_ms[positions.speed_mps >= settings.arrival_speed_mps] = time_ms
    per_object = (scene.ids, scene.digests, positions, crowded, under_way_ms)
    after = Scene(*per_object, graph.pairs, nest, Live(*live), miss_chance, *scene[9:])
    return Slice(time_ms, scene, after, by_type)
