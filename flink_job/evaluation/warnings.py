"""How early alerts warn of events, scored without the job's own confirmations.

The events are the user's own list of meetings or else the new groups that were observed: the
connected ones, if both types are found.
"""

import bisect
import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flink_job.alerts.groups import Groups, alike_ms
from flink_job.alerts.traits import CONNECTED, LAT, LON
from flink_job.evaluation.trial import Row, ratio
from flink_job.stages.alert import AlertChanges, AlertRules, Ledger, ObservedGroups
from flink_job.stages.engine import Engine, Step

LEADS_MIN = (0, 5, 10)
THRESHOLDS = (0.2, 0.4, 0.6, 0.8)
LISTED_WITHIN_MS = (
    30 * 60_000
)  # or the horizon: a listed meeting bears out an alert this much older


class Happening(NamedTuple):
    start_ms: int
    end_ms: int
    members: frozenset[bytes]


class Notice(NamedTuple):
    """An alert. `said` has the time of each of its lines, and the start that it gave, if any."""

    raised_ms: int
    members: frozenset[bytes]
    said: list[tuple[int, int]]


def member_sets(groups: Groups) -> list[frozenset[bytes]]:
    parts = np.split(groups.members, np.cumsum(groups.sizes)[:-1]) if len(groups.sizes) else []
    return [frozenset(part.tolist()) for part in parts]


class Warnings:
    """An engine's alerts and, if asked, those that it would have raised at other thresholds."""

    def __init__(self, engine: Engine, issued_ms: range, curve: bool) -> None:
        self._engine, self._issued_ms = engine, issued_ms
        self._own = engine.settings.min_probability
        self._others = [each for each in THRESHOLDS if curve and each != self._own]
        self._ledgers: dict[float, Ledger] = {}
        self.by_threshold: dict[float, dict[int, Notice]] = defaultdict(dict, {self._own: {}})
        self.observed: list[Happening] = []

    def add(self, step: Step, seen: ObservedGroups) -> None:
        now_ms, (settings, zones) = step.observed.now_ms, self._engine.rules
        if not step.alerts or now_ms < self._issued_ms.start - settings.horizon_ms:
            return
        self._note(self._own, step.alerts)
        foreseen = step.forecast.new_groups if step.forecast else Groups.none()
        for threshold in self._others:
            rules = AlertRules(dataclasses.replace(settings, min_probability=threshold), zones)
            if ledger := self._ledgers.get(threshold):
                self._ledgers[threshold], changes = rules.step(ledger, seen, foreseen, now_ms)
                self._note(threshold, changes)
            else:
                self._ledgers[threshold] = Ledger(odds=self._engine.ledger.odds)
        traits = seen.groups.traits
        counts = traits[:, CONNECTED] == ("connected" in settings.types)
        groups = seen.groups.take(
            np.flatnonzero(counts & ~zones.forbid(traits[:, LON], traits[:, LAT]))
        )
        # Those that start together, and of which one holds the other, count once.
        kept: list[frozenset[bytes]] = []
        for members in sorted(member_sets(groups), key=len, reverse=True):
            if not any(members <= other for other in kept):
                kept.append(members)
                self.observed.append(Happening(int(groups.start_ms[0]), now_ms, members))

    def _note(self, threshold: float, changes: AlertChanges) -> None:
        known = self.by_threshold[threshold]
        for alerts in (changes.raised, changes.updated):
            if not len(alerts.raised_ms):
                continue
            lines = zip(
                alerts.ids.tolist(),
                alerts.raised_ms.tolist(),
                member_sets(alerts.groups),
                strict=True,
            )
            for (name, raised_ms, members), start_ms in zip(
                lines, alerts.latest.start_ms.tolist(), strict=True
            ):
                known.setdefault(name, Notice(raised_ms, members, [])).said.append(
                    (changes.now_ms, start_ms)
                )

    def rows(self, listed: Sequence[Happening] | None) -> Iterator[Row]:
        settings = self._engine.settings
        within_ms = None if listed is not None else alike_ms(settings)
        events = self.observed if listed is None else listed
        for threshold, alerts in sorted(self.by_threshold.items()):
            for row in scored(
                list(alerts.values()), events, self._issued_ms, settings.horizon_ms, within_ms
            ):
                yield {"min_probability": threshold, **row}


def scored(
    alerts: Sequence[Notice],
    events: Sequence[Happening],
    issued_ms: range,
    horizon_ms: int,
    within_ms: int | None = None,
) -> Iterator[Row]:
    """A row per lead. An alert is about an event if they share over half of the smaller set and

    - with `within_ms`, the start that it was raised with is this near to the event's;
    - without, it was raised before the event's end, and not too long before its start.
    """
    by_member, reach_ms = defaultdict(list), max(horizon_ms, LISTED_WITHIN_MS)
    for event in sorted(events, key=lambda event: event.start_ms):
        for member in event.members:
            by_member[member].append(event)
    about: dict[Happening, list[Notice]] = defaultdict(list)
    true = counted = 0
    for alert in alerts:
        found = set()
        for member in alert.members:
            own, latest_ms = by_member[member], alert.raised_ms + reach_ms + (within_ms or 0)
            for event in reversed(
                own[: bisect.bisect(own, latest_ms, key=lambda each: each.start_ms)][-200:]
            ):
                if within_ms is None:
                    timely = alert.raised_ms <= event.end_ms
                else:
                    timely = abs(alert.said[0][1] - event.start_ms) <= within_ms
                if timely and 2 * len(alert.members & event.members) > min(
                    map(len, (alert.members, event.members))
                ):
                    found.add(event)
        for event in found:
            about[event].append(alert)
        if issued_ms.start <= alert.raised_ms < issued_ms.stop:
            true, counted = true + bool(found), counted + 1
    events = [event for event in events if issued_ms.start <= event.start_ms < issued_ms.stop]
    for lead_min in LEADS_MIN:
        warned, errors_ms = 0, []
        for event in events:
            by_ms = event.start_ms - lead_min * 60_000
            warned += any(alert.raised_ms <= by_ms for alert in about[event])
            if lines := [line for alert in about[event] for line in alert.said if line[0] <= by_ms]:
                errors_ms.append(abs(max(lines)[1] - event.start_ms))
        yield {
            "lead_min": lead_min,
            "alerts": counted,
            "precision": ratio(true, counted),
            "events": len(events),
            "recall": ratio(warned, len(events)),
            "start_error_min": round(np.median(errors_ms).item() / 60_000, 1)
            if errors_ms
            else None,
        }
