"""Turn the candidates of repeated forecasts into one alert for each coming group.

    likely enough --> raised --> updated ... --+-- observed ------------------> confirmed
                                               +-- in no forecast for a while --> withdrawn

A closed alert stays in the ledger for a while, so that its group is not raised again at once.
Some candidates of each step are watched too, raised or not. Their outcomes teach the odds.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.alerts.groups import Groups, alike_ms, groups_of
from flink_job.alerts.odds import Odds
from flink_job.alerts.probability import ALERT_ODDS, RAISED, alert_features
from flink_job.alerts.traits import EARLIEST_MS, LAT, LATEST_MS, LON, ON_BEST_PATH, START_MS
from flink_job.alerts.zones import Zones
from flink_job.geometry import distances_m
from flink_job.kernels import F64, I64, U64, Bools
from flink_job.settings import Settings
from flink_job.stages.calibrate import Calibration, Cases, Memberships
from flink_job.stages.observe import Observed

PATIENCE_STEPS = 5  # forecasts without a group before it is withdrawn; also the rest after closing
SLACK_STEPS = 2  # by which two estimates of one start may differ
_LEAST_CHANCE = 0.1  # below it nothing is raised, whatever the settings
_WATCHED_PER_STEP, _WORTH = 8, 0.2
_MOVED_M = 1000  # or the cluster's distance, if that is more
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
    live: Memberships = Memberships.of([])  # all its clusters, for `calibrate`

    @staticmethod
    def of(observed: Observed, settings: Settings) -> "ObservedGroups":
        feed, current = Feed.LIVE if observed.issues_forecast else Feed.CLOSING, observed.slice
        if observed.past_input or observed.idle:
            feed = Feed.OVER if observed.past_input else Feed.SILENT
        live = [
            (each.type, each.after.clusters, np.arange(len(each.after.line)), current.after)
            for each in current.by_type
        ]
        groups = Groups.joined(groups_of(current, settings) if settings.alerts else [])
        return ObservedGroups(groups, feed, Memberships.of(live))

    def teach(self, calibration: Calibration, new: Cases, slice_ms: int) -> Calibration:
        if self.feed == Feed.OVER:
            return Calibration(odds=calibration.odds)
        return calibration.step(self.live, slice_ms, self.feed == Feed.SILENT, new)


class Alerts(NamedTuple):
    groups: Groups  # as they were forecast when raised
    raised_ms: I64
    probability: F64
    until_ms: I64  # when it is withdrawn for want of support or, if closed, forgotten
    said: F64  # the traits of its latest line

    @staticmethod
    def of(groups: Groups, now_ms: int, probability: F64, until_ms: I64 | int) -> "Alerts":
        raised_ms = np.full(len(probability), now_ms)
        return Alerts(groups, raised_ms, probability, raised_ms * 0 + until_ms, groups.traits)

    @property
    def ids(self) -> U64:
        return self.groups.names() + self.raised_ms.astype(np.uint64) * _ODD

    @property
    def latest(self) -> Groups:
        return self.groups._replace(traits=self.said)

    def take(self, rows: NDArray) -> "Alerts":
        if not len(rows) or (rows.dtype == np.bool_ and not rows.any()):
            return NO_ALERTS
        if rows.dtype == np.bool_ and rows.all():
            return self
        return Alerts._make((self.groups.take(rows), *(each[rows] for each in self[1:])))

    def plus(self, other: "Alerts") -> "Alerts":
        if not len(other.raised_ms):
            return self
        columns = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Alerts._make((Groups.joined([self.groups, other.groups]), *columns))


NO_ALERTS = Alerts.of(Groups.none(), 0, np.empty(0), 0)


class Ledger(NamedTuple):
    """The state of this stage."""

    open: Alerts = NO_ALERTS
    closed: Alerts = NO_ALERTS
    watched: Alerts = NO_ALERTS  # candidates; a probability of 1 says that one has come true
    odds: Odds = ALERT_ODDS

    @property
    def is_empty(self) -> bool:
        return not any(len(each.raised_ms) for each in (self.open, self.closed, self.watched))


class AlertChanges(NamedTuple):
    now_ms: int
    confirmed: Alerts
    observed: Groups  # the group that confirmed each
    withdrawn: Alerts
    raised: Alerts
    updated: Alerts  # with their probabilities as they are now

    def by_status(self) -> list[tuple[str, Alerts, Groups]]:
        """Each status that an alert took, with the groups to show for it."""
        every = [
            ("confirmed", self.confirmed, self.observed),
            ("withdrawn", self.withdrawn, self.withdrawn.latest),
            ("updated", self.updated, self.updated.latest),
            ("raised", self.raised, self.raised.groups),
        ]
        return [each for each in every if len(each[1].raised_ms)]


class AlertRules(NamedTuple):
    settings: Settings
    zones: Zones

    @staticmethod
    def load(settings: Settings) -> "AlertRules":
        return AlertRules(settings, Zones.read(settings))

    def step(
        self, ledger: Ledger, seen: ObservedGroups, foreseen: Groups, now_ms: int
    ) -> tuple[Ledger, AlertChanges]:
        """Call for every observed step. `foreseen` includes groups of the open slices."""
        if ledger.is_empty and not len(foreseen.sizes):
            return ledger, AlertChanges(now_ms, NO_ALERTS, foreseen, *[NO_ALERTS] * 3)
        settings, patience_ms = self.settings, now_ms + PATIENCE_STEPS * self.settings.step_ms
        watched, odds = self._watch(ledger.watched, ledger.odds, seen, now_ms)
        features = alert_features(foreseen.traits, now_ms, settings)
        features[:, RAISED] = 1
        chance = odds.chances(features)

        confirmed, by = self._borne_out(ledger.open, seen.groups)
        closing = np.zeros(len(ledger.open.raised_ms), np.bool_)
        closing[confirmed] = True
        alerts, updated = self._followed(ledger.open, ~closing, foreseen, chance, now_ms)
        withdrawn = (alerts.until_ms <= now_ms) | (now_ms > self._decided_ms(alerts.latest))
        withdrawn = (
            (withdrawn & (seen.feed == Feed.LIVE))
            | (seen.feed == Feed.SILENT)
            | (not settings.alerts)
        ) & ~closing
        closing |= withdrawn
        odds = self._taught(odds, alerts.take(closing), ~withdrawn[closing], raised=True)
        formed_ms = alerts.latest.start_ms + settings.min_duration_ms
        resting = alerts._replace(until_ms=np.maximum(patience_ms, formed_ms * withdrawn))
        closed = ledger.closed.take(ledger.closed.until_ms > now_ms).plus(resting.take(closing))
        still_open = alerts.take(~closing)

        rows = self._in_question(foreseen, now_ms)
        watched = watched.plus(self._to_watch(foreseen, rows, now_ms))
        rows = rows[chance[rows] >= max(settings.min_probability, _LEAST_CHANCE)]
        rows = self._fresh(foreseen, rows, chance, still_open, closed)
        raised = Alerts.of(foreseen.take(rows), now_ms, chance[rows], patience_ms)
        decided = (alerts.take(confirmed), seen.groups.take(by), alerts.take(withdrawn))
        changes = AlertChanges(now_ms, *decided, raised, updated)
        if seen.feed in (Feed.SILENT, Feed.OVER):
            return Ledger(odds=odds), changes
        return Ledger(still_open.plus(raised), closed, watched, odds), changes

    def _decided_ms(self, groups: Groups) -> I64:
        """By then any group that would bear one out has been observed."""
        settings = self.settings
        return (
            groups.start_ms
            + alike_ms(settings)
            + settings.min_age * settings.step_ms
            + settings.lag_ms
        )

    def _alike(self, alerts: Alerts, groups: Groups) -> tuple[I64, I64]:
        """Pairs of an alert and a group that it is about. None is about a group that is older."""
        alert, group = alerts.latest.alike(groups, alike_ms(self.settings))
        if not len(alert):
            return alert, group
        known_ms = np.minimum(alerts.raised_ms, alerts.groups.start_ms)[alert]
        new = groups.start_ms[group] >= known_ms - SLACK_STEPS * self.settings.step_ms
        return alert[new], group[new]

    def _borne_out(self, alerts: Alerts, groups: Groups) -> tuple[NDArray, NDArray]:
        """The alerts that are among these groups, and for each the first such group."""
        alert, group = self._alike(alerts, groups)
        if not len(alert):
            return alert, group
        matched, first = np.unique(alert, return_index=True)
        return matched, group[first]

    def _watch(
        self, watched: Alerts, odds: Odds, seen: ObservedGroups, now_ms: int
    ) -> tuple[Alerts, Odds]:
        """Each is judged at a fixed time, or the odds would hear good news sooner than bad."""
        came_true = watched.probability.copy()
        came_true[self._alike(watched, seen.groups)[0]] = 1
        watched = watched._replace(probability=came_true)
        due = (watched.until_ms <= now_ms) | (seen.feed == Feed.SILENT)
        if seen.feed == Feed.OVER or not due.any():
            return watched, odds
        return watched.take(~due), self._taught(odds, watched.take(due), came_true[due] > 0)

    def _taught(self, odds: Odds, cases: Alerts, came_true: Bools, raised: bool = False) -> Odds:
        if not len(came_true):
            return odds
        features = alert_features(cases.groups.traits, cases.raised_ms, self.settings)
        features[:, RAISED] = raised
        return odds.taught(features, came_true, 1.0 if raised else _WORTH, ALERT_ODDS)

    def _followed(
        self, alerts: Alerts, undecided: Bools, foreseen: Groups, chance: F64, now_ms: int
    ) -> tuple[Alerts, Alerts]:
        """The alerts in the light of this forecast, and those of them that it has moved by much."""
        settings, (alert, group) = self.settings, self._alike(alerts, foreseen)
        if not len(alert):
            return alerts, NO_ALERTS
        likely = chance[group] >= settings.min_probability / 2
        supports = likely | (foreseen.traits[group, ON_BEST_PATH] > 0)
        until_ms, said = alerts.until_ms.copy(), alerts.said.copy()
        until_ms[alert[supports]] = now_ms + PATIENCE_STEPS * settings.step_ms
        # While any candidate agrees with what an alert says, it stands.
        then, now = said[alert], foreseen.traits[group]
        slack_ms = (SLACK_STEPS + 1) * settings.step_ms
        agrees = now[:, START_MS] > np.minimum(then[:, EARLIEST_MS], then[:, START_MS] - slack_ms)
        agrees &= now[:, START_MS] < np.maximum(then[:, LATEST_MS], then[:, START_MS] + slack_ms)
        agrees &= distances_m(then[:, LON], then[:, LAT], now[:, LON], now[:, LAT]) <= max(
            _MOVED_M, 2 * settings.distance_m
        )
        stands = ~undecided | (now_ms > self._decided_ms(alerts.latest))
        stands[alert[agrees & supports]] = True
        moves = np.flatnonzero(~stands[alert] & likely & (now[:, START_MS] > now_ms))
        moves = moves[np.argsort(-chance[group[moves]], kind="stable")]
        moved, first = np.unique(alert[moves], return_index=True)
        said[moved] = now[moves[first]]
        alerts = alerts._replace(until_ms=until_ms, said=said)
        return alerts, alerts.take(moved)._replace(probability=chance[group[moves[first]]])

    def _in_question(self, foreseen: Groups, now_ms: int) -> I64:
        """One that began unforeseen must first last half its time: most are only a ferry's stop."""
        lasted_ms, needed_ms = now_ms - foreseen.start_ms, self.settings.min_duration_ms
        wanted = (lasted_ms < 0) | ((2 * lasted_ms >= needed_ms) & (lasted_ms < needed_ms))
        wanted &= ~self.zones.forbid(foreseen.traits[:, LON], foreseen.traits[:, LAT])
        return np.flatnonzero(wanted)

    def _to_watch(self, foreseen: Groups, rows: I64, now_ms: int) -> Alerts:
        if len(rows) > _WATCHED_PER_STEP:
            lots = (foreseen.names()[rows] + np.uint64(now_ms % 2**63)) * _ODD
            rows = rows[np.argsort(lots, kind="stable")[:_WATCHED_PER_STEP]]
        groups = foreseen.take(rows)
        return Alerts.of(groups, now_ms, np.zeros(len(rows)), self._decided_ms(groups))

    def _fresh(self, foreseen: Groups, rows: I64, chance: F64, *known: Alerts) -> I64:
        """Those without an alert: of overlapping ones, the likeliest, then the soonest."""
        for alerts in known:
            if len(rows):
                within_ms = alike_ms(self.settings) + SLACK_STEPS * self.settings.step_ms
                rows = np.delete(rows, alerts.latest.alike(foreseen.take(rows), within_ms)[1])
        if len(rows) < 2:
            return rows
        rows = rows[np.lexsort((-foreseen.sizes[rows], foreseen.start_ms[rows], -chance[rows]))]
        return rows[foreseen.take(rows).matches(Groups.none(), grow=True) < 0]
