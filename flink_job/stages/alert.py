"""Transitions the new groups of repeated forecasts into one alert each.

    sighted --- in the next forecast too ---> raised --- observed ------------> confirmed
                                                |
                                                +--- in no forecast for a while --> withdrawn

A closed alert stays in the ledger for a while, so that its group is not raised again at once.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.alerts.groups import Groups, groups_of
from flink_job.alerts.probability import Calibration, probabilities
from flink_job.alerts.traits import LAT, LON
from flink_job.alerts.zones import Zones
from flink_job.arrays import id_digests
from flink_job.kernels import F64, I64, U64, Bools
from flink_job.settings import Settings
from flink_job.stages.observe import Observed

PATIENCE_STEPS = 5  # forecasts without a group before it is withdrawn; also the rest after closing
SLACK_STEPS = 2  # by which two estimates of one start may differ
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Feed(IntEnum):
    """How the input stands at a step."""

    LIVE = 0
    CLOSING = 1  # it has ended, and its last slices are becoming final
    SILENT = 2  # no object is left, so no open alert can come true
    OVER = 3  # it has ended: what open alerts foresaw will never be known


class ObservedGroups(NamedTuple):
    """What the final slice says."""

    groups: Groups
    feed: int

    @staticmethod
    def of(observed: Observed, settings: Settings) -> "ObservedGroups":
        feed = Feed.LIVE if observed.issues_forecast else Feed.CLOSING
        if observed.past_input or observed.idle:
            feed = Feed.OVER if observed.past_input else Feed.SILENT
        return ObservedGroups(Groups.joined(groups_of(observed.slice, settings)), feed)


class Alerts(NamedTuple):
    groups: Groups  # as they were forecast when raised
    raised_ms: I64
    probability: F64
    until_ms: I64  # when it is withdrawn for want of support or, if closed, forgotten

    @staticmethod
    def none() -> "Alerts":
        return Alerts(Groups.none(), np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))

    @property
    def ids(self) -> U64:
        sizes, members, _ = self.groups
        digests = np.add.reduceat(id_digests(members), np.cumsum(sizes) - sizes)
        return digests + self.raised_ms.astype(np.uint64) * _ODD

    def take(self, rows: NDArray) -> "Alerts":
        groups, raised_ms, probability, until_ms = self
        return Alerts(groups.take(rows), raised_ms[rows], probability[rows], until_ms[rows])

    def plus(self, other: "Alerts") -> "Alerts":
        if not len(other.raised_ms):
            return self
        columns = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Alerts._make((Groups.joined([self.groups, other.groups]), *columns))


class Ledger(NamedTuple):
    """The state of this stage."""

    sighted: Groups
    open: Alerts
    closed: Alerts

    @staticmethod
    def none() -> "Ledger":
        return Ledger(Groups.none(), Alerts.none(), Alerts.none())

    @property
    def is_empty(self) -> bool:
        return not (len(self.sighted.sizes) or len(self.open.until_ms) or len(self.closed.until_ms))


class AlertChanges(NamedTuple):
    now_ms: int
    confirmed: Alerts
    observed: Groups  # the group that confirmed each
    withdrawn: Alerts
    raised: Alerts

    def by_status(self) -> list[tuple[str, Alerts, Groups]]:
        """Each status that an alert took, with the groups to show for it."""
        every = [
            ("confirmed", self.confirmed, self.observed),
            ("withdrawn", self.withdrawn, self.withdrawn.groups),
            ("raised", self.raised, self.raised.groups),
        ]
        return [each for each in every if len(each[1].raised_ms)]


class AlertRules(NamedTuple):
    settings: Settings
    calibration: Calibration
    zones: Zones

    @staticmethod
    def load(settings: Settings) -> "AlertRules":
        return AlertRules(settings, Calibration.load(settings), Zones.read(settings))

    def step(
        self, ledger: Ledger, seen: ObservedGroups, foreseen: Groups, now_ms: int
    ) -> tuple[Ledger, AlertChanges]:
        """Call for every observed step. `foreseen` includes groups of the open slices."""
        settings, alerts = self.settings, ledger.open
        patience_ms = now_ms + PATIENCE_STEPS * settings.step_ms
        confirmed, by = self._borne_out(alerts, seen.groups)
        until_ms = alerts.until_ms.copy()
        until_ms[self._borne_out(alerts, foreseen)[0]] = patience_ms
        formed_ms = alerts.groups.start_ms + settings.min_duration_ms
        overdue = now_ms > formed_ms + settings.horizon_ms + settings.lag_ms
        withdrawn = ((until_ms <= now_ms) | overdue) & (seen.feed == Feed.LIVE)
        withdrawn |= seen.feed == Feed.SILENT
        withdrawn[confirmed] = False
        staying = ~withdrawn
        staying[confirmed] = False
        resting = alerts._replace(
            until_ms=np.maximum(patience_ms, np.where(withdrawn, formed_ms, 0))
        )
        closed = ledger.closed.take(ledger.closed.until_ms > now_ms).plus(resting.take(~staying))
        still_open = alerts._replace(until_ms=until_ms).take(staying)
        fresh = self._fresh(foreseen, Groups.joined([still_open.groups, closed.groups]), now_ms)
        again = self._seen_before(fresh.groups, ledger.sighted)
        again &= ~fresh.groups.booked_by(still_open.groups, settings.min_duration_ms)
        raised = fresh.take(again)
        changes = AlertChanges(
            now_ms, alerts.take(confirmed), seen.groups.take(by), alerts.take(withdrawn), raised
        )
        if seen.feed in (Feed.SILENT, Feed.OVER):
            return Ledger.none(), changes
        return Ledger(fresh.groups.take(~again), still_open.plus(raised), closed), changes

    def _seen_before(self, groups: Groups, sighted: Groups) -> Bools:
        """Those that the last forecast expected too, and at much the same time."""
        match = groups.matches(sighted)
        again = match >= 0
        moved_ms = np.abs(groups.start_ms[again] - sighted.start_ms[match[again]])
        again[again] = moved_ms <= SLACK_STEPS * self.settings.step_ms
        return again

    def _borne_out(self, alerts: Alerts, groups: Groups) -> tuple[NDArray, NDArray]:
        """The alerts that are among these groups, and for each the first such group."""
        match = groups.matches(alerts.groups)
        rows = np.flatnonzero(match >= 0)
        known_ms = np.minimum(alerts.raised_ms, alerts.groups.start_ms)[match[rows]]
        rows = rows[groups.start_ms[rows] >= known_ms - SLACK_STEPS * self.settings.step_ms]
        matched, first = np.unique(match[rows], return_index=True)
        return matched, rows[first]

    def _fresh(self, foreseen: Groups, known: Groups, now_ms: int) -> Alerts:
        """Coming groups without an alert: of overlapping ones, the likeliest, then soonest."""
        settings, traits, start_ms = self.settings, foreseen.traits, foreseen.start_ms
        chance = probabilities(self.calibration.alerts, traits, now_ms, settings)
        # One that began unforeseen must first last half its time: most are only a ferry's stop.
        lasted_ms, needed_ms = now_ms - start_ms, settings.min_duration_ms
        wanted = (lasted_ms < 0) | ((2 * lasted_ms >= needed_ms) & (lasted_ms < needed_ms))
        wanted &= ~(chance < settings.min_probability)
        wanted &= ~self.zones.forbid(traits[:, LON], traits[:, LAT])
        rows = np.lexsort((-foreseen.sizes, start_ms, -np.nan_to_num(chance)))
        rows = rows[wanted[rows]]
        rows = rows[foreseen.take(rows).matches(known, grow=True) < 0]
        raised_ms = np.full(len(rows), now_ms)
        until_ms = raised_ms + PATIENCE_STEPS * settings.step_ms
        return Alerts(foreseen.take(rows), raised_ms, chance[rows], until_ms)
