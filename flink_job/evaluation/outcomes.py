"""Which forecast clusters and alerts came true. Training fits on this, and evaluation scores it."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flink_job.alerts.groups import Groups
from flink_job.alerts.probability import FEATURES, features
from flink_job.alerts.traits import END_MS, LAT, LON, START_MS
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Slice
from flink_job.kernels import F64, Bools
from flink_job.stages.alert import (
    PATIENCE_STEPS,
    AlertRules,
    ObservedGroups,
)
from flink_job.stages.engine import Step
from flink_job.stages.forecast import Forecast

MIN_JACCARD = 0.5
MAX_CASES_PER_FORECAST = 200  # of a larger forecast, an even sample is followed


class Sample(NamedTuple):
    features: F64
    came_true: Bools


@dataclass
class _Case:
    type: str
    members: frozenset[bytes]
    first_ms: float
    last_ms: float
    features: F64
    came_true: bool = False


class Outcomes:
    """Follows what is issued within `issued_ms`. Give it every step of an `Engine`.

    What the input ends too soon to decide is left out.
    """

    def __init__(self, rules: AlertRules, issued_ms: range) -> None:
        self.rules, self._issued_ms = rules, issued_ms
        self._open: list[_Case] = []
        self._forecasts: list[tuple[F64, bool]] = []
        self._alerts: list[tuple[F64, bool]] = []
        self._recent = deque[Groups](maxlen=PATIENCE_STEPS)
        self.leads_s: list[float] = []  # of the confirmed alerts
        self.new_groups = 0  # observed outside the excluded zones; overlapping ones count once
        self.new_groups_alerted = 0

    @property
    def forecasts(self) -> Sample:
        return _sample(self._forecasts)

    @property
    def alerts(self) -> Sample:
        return _sample(self._alerts)

    @property
    def alerts_decided(self) -> int:
        return len(self._alerts)

    def add(self, step: Step) -> None:
        (observed, forecast, changes), settings = step[:3], self.rules.settings
        if not observed.past_input:
            self._judge(observed.slice, final=observed.idle)
        if forecast and forecast.issued_ms in self._issued_ms:
            self._follow(forecast)
        groups = ObservedGroups.of(observed, settings).groups
        self._count_new_groups(groups, changes.observed if changes else Groups.none())
        if not changes:
            return
        for alerts, came_true in ((changes.confirmed, True), (changes.withdrawn, False)):
            for k, raised_ms in enumerate(alerts.raised_ms.tolist()):
                if raised_ms in self._issued_ms:
                    [row] = features(alerts.groups.traits[k : k + 1], raised_ms, settings)
                    self._alerts.append((row, came_true))
                    if came_true:
                        self.leads_s.append((changes.observed.start_ms[k] - raised_ms) / 1000)

    def _count_new_groups(self, groups: Groups, alerted: Groups) -> None:
        groups = groups.take(~self.rules.zones.forbid(groups.traits[:, LON], groups.traits[:, LAT]))
        groups = groups.take(groups.matches(Groups.joined(self._recent), grow=True) < 0)
        self._recent.append(groups)
        counted = np.array([start in self._issued_ms for start in groups.start_ms.tolist()], bool)
        self.new_groups += int(counted.sum())
        self.new_groups_alerted += int((groups.matches(alerted)[counted] >= 0).sum())

    def _follow(self, forecast: Forecast) -> None:
        settings, issued_ms = self.rules.settings, forecast.issued_ms
        every = sum(len(each.chosen) for each in forecast.clusters) // MAX_CASES_PER_FORECAST + 1
        passed = 0
        for kind, named, chosen, scene, _, traits, _ in forecast.clusters:
            picked, passed = slice(-passed % every, None, every), passed + len(chosen)
            some, traits = chosen[picked], traits[picked].copy()
            rows = features(traits, issued_ms, settings)
            for k, trait, row in zip(some, traits, rows, strict=True):
                span_ms = max(issued_ms, trait[START_MS]), trait[END_MS]
                self._open.append(_Case(kind, _members(scene, named, k), *span_ms, row))

    def _judge(self, current: Slice, final: bool) -> None:
        holding = defaultdict(list)
        for transitions in current.by_type:
            for k in range(len(transitions.after.line)):
                members = _members(current.after, transitions.after, k)
                for member in members:
                    holding[transitions.type, member].append(members)
        still_open = []
        for case in self._open:
            if not case.came_true and case.first_ms <= current.time_ms:
                rivals = {each for member in case.members for each in holding[case.type, member]}
                case.came_true = any(
                    len(case.members & each) >= MIN_JACCARD * len(case.members | each)
                    for each in rivals
                )
            if final or case.last_ms <= current.time_ms:
                self._forecasts.append((case.features, case.came_true))
            else:
                still_open.append(case)
        self._open = still_open


def _members(scene: Scene, named: Named, k: int) -> frozenset[bytes]:
    return frozenset(scene.ids[named.clusters.members_of(k)].tolist())


def _sample(cases: Sequence[tuple[F64, bool]]) -> Sample:
    rows = np.array([row for row, _ in cases]).reshape(len(cases), FEATURES)
    return Sample(rows, np.array([came_true for _, came_true in cases], np.bool_))
