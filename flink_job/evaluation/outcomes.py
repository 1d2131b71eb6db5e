"""Which forecast clusters and alerts came true, beside the probability that each was given."""

from collections import deque

import numpy as np

from flink_job.alerts.groups import Groups
from flink_job.alerts.traits import LAT, LON
from flink_job.stages.alert import PATIENCE_STEPS, AlertRules, Feed, ObservedGroups
from flink_job.stages.calibrate import NO_CASES, Cases
from flink_job.stages.engine import Step

MAX_CASES_PER_FORECAST = 200  # of a larger forecast, an even sample is followed


class Outcomes:
    """Follows what is issued within `issued_ms`. Give it every step of an `Engine`.

    What the input ends too soon to decide is left out.
    """

    def __init__(self, rules: AlertRules, issued_ms: range) -> None:
        self._rules, self._issued_ms, self._open = rules, issued_ms, NO_CASES
        self._recent = deque[Groups](maxlen=PATIENCE_STEPS)
        self.forecasts: list[tuple[float, bool]] = []
        self.alerts: list[tuple[float, bool]] = []
        self.leads_s: list[float] = []  # of the confirmed alerts
        self.new_groups = 0  # observed outside the excluded zones; overlapping ones count once
        self.new_groups_alerted = 0

    def add(self, step: Step, seen: ObservedGroups) -> None:
        observed, forecast, changes = step[:3]
        if not observed.past_input:
            cases, decided = self._open.judged(
                seen.live, observed.slice.time_ms, seen.feed == Feed.SILENT
            )
            self.forecasts += zip(
                cases.percent[decided] / 100, cases.came_true[decided], strict=True
            )
            scored = forecast if forecast and forecast.issued_ms in self._issued_ms else None
            self._open = cases.renewed(~decided, Cases.of(scored, MAX_CASES_PER_FORECAST))
        if not changes:
            return
        self._count_new_groups(seen.groups, changes.observed)
        for alerts, came_true in ((changes.confirmed, True), (changes.withdrawn, False)):
            for k, raised_ms in enumerate(alerts.raised_ms.tolist()):
                if raised_ms in self._issued_ms:
                    self.alerts.append((alerts.probability[k], came_true))
                    if came_true:
                        self.leads_s.append((changes.observed.start_ms[k] - raised_ms) / 1000)

    def _count_new_groups(self, groups: Groups, alerted: Groups) -> None:
        groups = groups.take(
            ~self._rules.zones.forbid(groups.traits[:, LON], groups.traits[:, LAT])
        )
        groups = groups.take(groups.matches(Groups.joined(self._recent), grow=True) < 0)
        self._recent.append(groups)
        counted = np.array([start in self._issued_ms for start in groups.start_ms.tolist()], bool)
        self.new_groups += int(counted.sum())
        self.new_groups_alerted += int((groups.matches(alerted)[counted] >= 0).sum())
