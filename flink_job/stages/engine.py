"""All the stages in one process, in the order in which the job drives them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flink_job.alerts.groups import Groups
from flink_job.clusters.scene import Scene
from flink_job.events.company import Sighting
from flink_job.memory.tiles import by_region
from flink_job.objects.listed import read_objects
from flink_job.predictors import load_predictor
from flink_job.predictors.base import Learner, Predictor
from flink_job.settings import Settings
from flink_job.stages.alert import AlertChanges, AlertRules, Ledger, ObservedGroups
from flink_job.stages.calibrate import Calibration, Cases, calibrated
from flink_job.stages.describe import NOTHING_KNOWN, describe, remember
from flink_job.stages.events import EventRules, Events, Foretold, ObservedCompany, Ongoing
from flink_job.stages.follow import follow
from flink_job.stages.forecast import Forecast, forecast, gathered
from flink_job.stages.observe import Observed, ObservedScene, observe
from flink_job.stages.predict import Predicted, learn_and_predict, predict
from flink_job.tracks.reports import Reports, step_of
from flink_job.tracks.tracks import Tracks


class Step(NamedTuple):
    observed: Observed
    forecast: Forecast | None
    alerts: AlertChanges | None
    events: Events | None


class Engine:
    def __init__(
        self,
        settings: Settings,
        predictor: Predictor | None = None,
        rules: AlertRules | None = None,
    ) -> None:
        """The predictor and the rules are by default those that the settings name."""
        self.settings, self.predictor = settings, predictor or load_predictor(settings)
        self.rules = rules or AlertRules.load(settings)
        self.known, self._listed = NOTHING_KNOWN, read_objects(settings)
        self.ongoing, self.sightings = Ongoing.none(), dict[int, Sighting]()
        self.tracks, self.observed, self.ledger = Tracks.none(), ObservedScene.none(), Ledger()
        self._calibration = Calibration()
        self._now_ms: int | None = None
        self._regions: dict[int, Learner] = {}

    def run(self, batches: Iterable[Reports]) -> Iterator[Step]:
        """Every step of a bounded input whose batches follow each other in time."""
        step_ms, waiting = 0, list[Reports]()
        for batch in batches:
            for time_ms, reports in batch.grouped(step_of(batch.time_ms, self.settings.step_ms)):
                if waiting and time_ms != step_ms:
                    yield from self.advance(step_ms, Reports.joined(waiting))
                    waiting = []
                step_ms = time_ms
                waiting.append(reports)
        if waiting:
            last = Reports.joined(waiting)
            end_ms = int(last.time_ms.max())
            yield from self.advance(step_ms, last, end_ms)
            yield from self.finish(end_ms)

    def run_until(self, reports: Reports, closed_ms: int) -> Iterator[Step]:
        """The steps up to `closed_ms` of an input that goes on, with all their reports."""
        for now_ms, batch in reports.grouped(step_of(reports.time_ms, self.settings.step_ms)):
            yield from self.advance(now_ms, batch)
        while (due_ms := self._next_step_ms()) is not None and due_ms <= closed_ms:
            yield self._step(due_ms, Reports.none(), None)

    def advance(
        self, now_ms: int, reports: Reports, input_end_ms: int | None = None
    ) -> Iterator[Step]:
        """The steps up to `now_ms`, which takes these reports. Idle ones are skipped."""
        while (due_ms := self._next_step_ms()) is not None and due_ms < now_ms:
            yield self._step(due_ms, Reports.none(), input_end_ms)
        yield self._step(now_ms, reports, input_end_ms)

    def finish(self, input_end_ms: int) -> Iterator[Step]:
        """The steps that close the slices still open when the input has ended."""
        while (due_ms := self._next_step_ms()) is not None:
            yield self._step(due_ms, Reports.none(), input_end_ms)

    def _next_step_ms(self) -> int | None:
        if self._now_ms is None or self.observed.is_idle(self._now_ms, self.settings):
            return None
        return self._now_ms + self.settings.step_ms

    def _step(self, now_ms: int, reports: Reports, input_end_ms: int | None) -> Step:
        settings, self._now_ms = self.settings, now_ms
        self.tracks, part = follow(self.tracks, reports, now_ms, settings)
        self.known = remember(self.known, reports, now_ms, settings)
        part = describe(part, self.tracks, self.known, self._listed)
        self.observed, observed = observe(self.observed, [part], now_ms, input_end_ms, settings)
        issued = changes = None
        if observed.issues_forecast and len(self.tracks.ids):
            issued = forecast(*self._predicted(now_ms), now_ms, settings)
        if settings.horizon_slices:
            seen, slice_ms = ObservedGroups.of(observed, settings), observed.slice.time_ms
            self._calibration = seen.teach(self._calibration, Cases.of(issued), slice_ms)
            issued = issued and calibrated(issued, self._calibration)
            foreseen = issued.new_groups if issued else Groups.none()
            self.ledger, changes = self.rules.step(self.ledger, seen, foreseen, now_ms)
        return Step(observed, issued, changes, self._events(observed, changes))

    def _events(self, observed: Observed, changes: AlertChanges | None) -> Events | None:
        if not self.settings.events:
            return None
        seen, foretold = ObservedCompany.of(observed, self.settings), Foretold.of(changes)
        self.ongoing, events = EventRules(self.settings, self.rules.zones).step(
            self.ongoing, self.sightings, seen, foretold, observed.now_ms
        )
        return events

    def _predicted(self, now_ms: int) -> tuple[Scene, Predicted]:
        tracks, predictor, settings = self.tracks, self.predictor, self.settings
        if not isinstance(predictor, Learner):
            part = predict(tracks.ids, tracks.points, now_ms, predictor, settings)
            return gathered(self.observed.scene, [part])
        parts = []
        for region, visitors in by_region(tracks):
            if region not in self._regions:
                self._regions[region] = predictor.for_region(region)
            parts.append(learn_and_predict(visitors, now_ms, self._regions[region], settings))
        return gathered(self.observed.scene, list(filter(None, parts)))
