"""Gather the observed clusters into events, and hand each on once it has ended.

A cluster shows only when it has lasted `min-duration`. So a slice is measured that much later,
when it is known who was in which event, and an event waits that long for a cluster to carry it on.

    slices  -- end ---------------- measured ------------------- final --
                |<-- max-break -->|  |<------ min-duration ------>|
"""

from typing import NamedTuple, Protocol

import numpy as np

from flink_job.alerts.groups import ARRIVAL_WINDOW_MS
from flink_job.alerts.zones import Zones
from flink_job.clusters.berths import BERTH_M, IN_PORT_M, MOORED_MPS
from flink_job.clusters.scene import Scene
from flink_job.events.company import Company, Sighting
from flink_job.events.episodes import Episodes, Members, assign, enrol, homes_of
from flink_job.events.measures import Speeds, measure
from flink_job.kernels import F64, I32, I64, U8, U64, Bools, Ids
from flink_job.objects.attributes import rows_in
from flink_job.settings import Settings
from flink_job.stages.alert import AlertChanges
from flink_job.stages.observe import Observed

_ODD = np.uint64(0x9E3779B97F4A7C15)


class ObservedCompany(NamedTuple):
    """What the final slice says."""

    company: Company
    ended: U64  # the digests of the clusters that it ends
    causes: U8
    is_last: bool  # no step follows until the next report

    @staticmethod
    def of(observed: Observed, settings: Settings) -> "ObservedCompany":
        ended, causes = np.empty(0, np.uint64), np.empty(0, np.uint8)
        for each in observed.slice.by_type:
            if len(rows := each.ended):
                ended = np.append(ended, each.before.digest[rows])
                causes = np.append(causes, observed.causes(each, settings))
        return ObservedCompany(Company.of(observed.slice.after), ended, causes, observed.idle)

    @staticmethod
    def last() -> "ObservedCompany":
        nobody = Company.of(Scene.none())
        return ObservedCompany(nobody, nobody.digests, np.empty(0, np.uint8), True)


class Foretold(NamedTuple):
    """The groups that have confirmed an alert in this step."""

    sizes: I64
    members: Ids
    start_ms: I64
    alert: U64
    raised_ms: I64

    @staticmethod
    def of(changes: AlertChanges | None) -> "Foretold | None":
        if changes is None or not len(changes.confirmed.raised_ms):
            return None
        groups, alerts = changes.observed, changes.confirmed
        return Foretold(groups.sizes, groups.members, groups.start_ms, alerts.ids, alerts.raised_ms)


class Ongoing(NamedTuple):
    """The state of this stage, beside its `Sightings`."""

    episodes: Episodes
    members: Members
    speeds: Speeds
    digests: U64  # of the live clusters, ascending
    episode: I32  # of each

    @staticmethod
    def none() -> "Ongoing":
        digests, episode = np.empty(0, np.uint64), np.empty(0, np.int32)
        episodes = Episodes.begun(digests, np.empty(0, np.int64))
        return Ongoing(episodes, Members.none(), Speeds(), digests, episode)

    def only(self, chosen: Bools) -> "Ongoing":
        rows, number = chosen.nonzero()[0], (np.cumsum(chosen) - 1).astype(np.int32)
        members = self.members.take(chosen[self.members.episode])
        live = chosen[self.episode]
        return Ongoing(
            self.episodes.take(rows),
            members._replace(episode=number[members.episode]),
            self.speeds.of(rows, len(chosen)),
            self.digests[live],
            number[self.episode[live]],
        )


class Sightings(Protocol):
    """The slices that have yet to be measured, by their time. A dict will do."""

    def __setitem__(self, time_ms: int, sighting: Sighting, /) -> None: ...

    def pop(self, time_ms: int, default: None, /) -> Sighting | None: ...


class Events(NamedTuple):
    """Those that a step has closed."""

    now_ms: int
    episodes: Episodes
    members: Members
    median_speed_mps: F64
    zones: list[str | None]


class EventRules(NamedTuple):
    settings: Settings
    zones: Zones

    def step(
        self,
        state: Ongoing,
        sightings: Sightings,
        seen: ObservedCompany,
        foretold: Foretold | None,
        now_ms: int,
    ) -> tuple[Ongoing, Events | None]:
        """Call for every observed step. It changes the arrays of `state`."""
        settings, time_ms = self.settings, now_ms - self.settings.lag_ms
        measured_ms = time_ms - settings.min_age * settings.step_ms
        # An event whose last slice lies before this can no longer be carried on.
        open_ms = measured_ms - settings.max_break_ms - settings.step_ms
        if len(seen.ended):
            _note_causes(state, seen)
        if len(seen.company.digests) or len(state.digests):
            state = self._joined(state, seen.company, time_ms, open_ms)
        if foretold:
            self._note_alerts(state, foretold, time_ms)
        if len(seen.company.sighting.ids):
            sightings[time_ms] = seen.company.sighting
        last_ms = time_ms if seen.is_last else measured_ms
        for slice_ms in range(measured_ms, last_ms + 1, settings.step_ms):
            if (sighting := sightings.pop(slice_ms, None)) and len(state.members.id):
                state = _measured(state, sighting, slice_ms)
        closed = (state.episodes.end_ms < open_ms + settings.step_ms) | seen.is_last
        if not closed.any():
            return state, None
        return state.only(~closed), self._wanted(state.only(closed), seen, now_ms)

    def _joined(self, state: Ongoing, company: Company, time_ms: int, open_ms: int) -> Ongoing:
        """With each of the slice's clusters in an event."""
        (episodes, members, speeds, *_), settings = state, self.settings
        ids, clusters = company.sighting.ids, company.clusters
        number = rows_in(ids, members.id)
        rows = (members.episode, number, members.left_ms, members.is_home)
        episode = _episode_of(state, company.digests)
        home, sizes = homes_of(rows, episodes.end_ms, len(ids), open_ms)
        firsts, ages = assign(clusters, episode, home, sizes, settings.min_age)
        if len(firsts):
            names = company.digests[firsts] + np.full(1, time_ms).view(np.uint64) * _ODD
            episodes = episodes.plus(
                Episodes.begun(names, time_ms - ages * np.int64(settings.step_ms))
            )
        episodes.end_ms[episode] = time_ms
        cluster, who, is_home = enrol(clusters, episode, rows, len(ids), time_ms)
        if not company.attributes.is_empty:
            known = company.attributes.at(number).over(members.attributes)
            members = members._replace(attributes=known)
        if len(who):
            of, since_ms = (
                episode[cluster],
                time_ms - clusters.age[cluster] * np.int64(settings.step_ms),
            )
            joined_ms, left_ms = (
                np.maximum(since_ms, episodes.start_ms[of]),
                np.full(len(who), time_ms),
            )
            attributes = company.attributes.take(who)
            members = members.plus(Members(of, ids[who], joined_ms, left_ms, is_home, attributes))
            self._note_arrivals(episodes, of, who, joined_ms, company)
        order = company.digests.argsort()
        return Ongoing(episodes, members, speeds, company.digests[order], episode[order])

    def _note_arrivals(
        self, episodes: Episodes, of: I32, who: I32, joined_ms: I64, company: Company
    ) -> None:
        """These objects have just joined these events."""
        settings, berths = self.settings, company.berths
        lon, lat = (axis[who] for axis in company.sighting.positions[:2])
        arrived = ~episodes.arrived[of]
        if settings.arrival_speed_mps:
            arrived &= company.under_way_ms[who] >= joined_ms - ARRIVAL_WINDOW_MS
        if len(berths.cell):
            arrived &= ~berths.forbid(lon, lat, joined_ms, settings)
            episodes.in_port[of[arrived]] = berths.stay_within(
                IN_PORT_M, lon[arrived], lat[arrived]
            )
        episodes.arrived[of[arrived]] = True

    def _note_alerts(self, state: Ongoing, foretold: Foretold, time_ms: int) -> None:
        """An alert foretold the event that its group is in, if the two began together."""
        (episodes, members, *_), settings = state, self.settings
        is_foretold = rows_in(np.unique(foretold.members), members.id) >= 0
        present = members.take((is_foretold & (members.left_ms == time_ms)).nonzero()[0])
        events_of: dict[bytes, list[int]] = {}
        for name, e in zip(present.id.tolist(), present.episode.tolist(), strict=True):
            events_of.setdefault(name, []).append(e)
        groups = np.split(foretold.members, np.cumsum(foretold.sizes)[:-1])
        for group, start_ms, alert, raised_ms in zip(groups, *foretold[2:], strict=True):
            holding = set.intersection(*({*events_of.get(name, ())} for name in group.tolist()))
            if not holding:
                continue
            e = max(holding)
            is_earliest = not episodes.alert[e] or raised_ms < episodes.raised_ms[e]
            if is_earliest and start_ms - episodes.start_ms[e] <= settings.max_break_ms:
                episodes.alert[e], episodes.raised_ms[e] = alert, raised_ms

    def _wanted(self, closed: Ongoing, seen: ObservedCompany, now_ms: int) -> Events | None:
        episodes, settings = closed.episodes, self.settings
        lon, lat = episodes.places[:, 0], episodes.places[:, 1]
        median_mps = closed.speeds.medians_mps(len(lon))
        wanted = episodes.end_ms - episodes.start_ms >= settings.min_duration_ms
        wanted &= episodes.arrived & ~self.zones.forbid(lon, lat)
        if len((berths := seen.company.berths).cell) and settings.port_distance_m:
            wanted &= ~berths.forbid(lon, lat, episodes.start_ms, settings)
        elif len(berths.cell):  # in port, a group that stays has found a berth that was not known
            moored = episodes.in_port & (median_mps < MOORED_MPS)
            wanted &= ~(moored & berths.stay_within(BERTH_M, lon, lat))
        if settings.max_median_speed_mps is not None:
            wanted &= median_mps < settings.max_median_speed_mps
        if not wanted.any():
            return None
        zones = self.zones.names_at(lon[wanted], lat[wanted])
        return Events(now_ms, *closed.only(wanted)[:2], median_mps[wanted], zones)


def _episode_of(state: Ongoing, digests: U64) -> I32:
    """For each of these clusters, or -1 if it was not there in the slice before."""
    return np.append(state.episode, np.int32(-1))[rows_in(state.digests, digests)]


def _note_causes(state: Ongoing, seen: ObservedCompany) -> None:
    episode = _episode_of(state, seen.ended)
    known = episode >= 0
    state.episodes.cause[episode[known]] = 0
    np.maximum.at(state.episodes.cause, episode[known], seen.causes[known])


def _measured(state: Ongoing, sighting: Sighting, time_ms: int) -> Ongoing:
    episodes, members, speeds = state[:3]
    rows = (members.episode, rows_in(sighting.ids, members.id), members.joined_ms, members.left_ms)
    speeds = measure(rows, sighting.positions, time_ms, episodes.places, episodes.closest_m, speeds)
    return state._replace(speeds=speeds)
