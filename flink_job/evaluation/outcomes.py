"""Which forecast clusters and alerts came true. Training fits on this, and evaluation scores it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flink_job.alerts.groups import Groups
from flink_job.alerts.probability import FEATURES, features
from flink_job.alerts.traits import END_MS, LAT, LON, START_MS, cluster_traits
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Stride
from flink_job.kernels import F64, Bools
from flink_job.stages.alert import PATIENCE_STEPS, AlertRules, Facts, Foresight, Ledger, News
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
        self.rules, self._issued_ms, self._ledger = rules, issued_ms, Ledger.none()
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

    def add(self, step: Step, strides: Iterable[Stride]) -> None:
        """`strides` are all those of the step's forecast."""
        (observed, forecast), settings = step, self.rules.settings
        if not observed.past_input:
            self._judge(observed.stride, final=observed.idle)
        foresight = Foresight(settings)
        if forecast is not None:
            self._follow(forecast, foresight.along(strides))
        facts = Facts.of(observed, settings)
        self._ledger, news = self.rules.step(self._ledger, facts, foresight.groups, observed.now_ms)
        self._count_new_groups(facts.groups, news)
        for alerts, came_true in ((news.confirmed, True), (news.withdrawn, False)):
            for k, raised_ms in enumerate(alerts.raised_ms.tolist()):
                if raised_ms in self._issued_ms:
                    [row] = features(alerts.groups.traits[k : k + 1], raised_ms, settings)
                    self._alerts.append((row, came_true))
                    if came_true:
                        self.leads_s.append((news.observed.start_ms[k] - raised_ms) / 1000)

    def _count_new_groups(self, groups: Groups, news: News) -> None:
        groups = groups.take(~self.rules.zones.cover(groups.traits[:, LON], groups.traits[:, LAT]))
        groups = groups.take(groups.matches(Groups.joined(self._recent), grow=True) < 0)
        self._recent.append(groups)
        counted = np.array([start in self._issued_ms for start in groups.start_ms.tolist()], bool)
        self.new_groups += int(counted.sum())
        self.new_groups_alerted += int((groups.matches(news.observed)[counted] >= 0).sum())

    def _follow(self, forecast: Forecast, strides: Iterable[Stride]) -> None:
        settings, issued_ms = self.rules.settings, forecast.issued_ms
        endings = [
            ending
            for stride in strides
            if stride.time_ms > issued_ms and issued_ms in self._issued_ms
            for ending in forecast.clusters_ending(stride, settings)
        ]
        every = sum(len(ending.chosen) for ending in endings) // MAX_CASES_PER_FORECAST + 1
        passed = 0
        for kind, named, chosen, scene, end_ms in endings:
            some, passed = chosen[-passed % every :: every].copy(), passed + len(chosen)
            traits = cluster_traits(kind, named, some, scene, end_ms, settings)
            rows = features(traits, issued_ms, settings)
            for k, trait, row in zip(some, traits, rows, strict=True):
                span_ms = max(issued_ms, trait[START_MS]), trait[END_MS]
                self._open.append(_Case(kind, _members(scene, named, k), *span_ms, row))

    def _judge(self, stride: Stride, final: bool) -> None:
        holding = defaultdict(list)
        for turn in stride.turns:
            for k in range(len(turn.after.line)):
                members = _members(stride.after, turn.after, k)
                for member in members:
                    holding[turn.type, member].append(members)
        still_open = []
        for case in self._open:
            if not case.came_true and case.first_ms <= stride.time_ms:
                rivals = {each for member in case.members for each in holding[case.type, member]}
                case.came_true = any(
                    len(case.members & each) >= MIN_JACCARD * len(case.members | each)
                    for each in rivals
                )
            if final or case.last_ms <= stride.time_ms:
                self._forecasts.append((case.features, case.came_true))
            else:
                still_open.append(case)
        self._open = still_open


def _members(scene: Scene, named: Named, k: int) -> frozenset[bytes]:
    return frozenset(scene.ids[named.clusters.members_of(k)].tolist())


def _sample(cases: Sequence[tuple[F64, bool]]) -> Sample:
    rows = np.array([row for row, _ in cases]).reshape(len(cases), FEATURES)
    return Sample(rows, np.array([came_true for _, came_true in cases], np.bool_))
