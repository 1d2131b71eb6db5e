"""The keyed operator that holds a shard's tracks."""

from collections.abc import Iterator
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction, RuntimeContext

from flink_job.memory.tiles import by_region
from flink_job.objects.listed import read_objects
from flink_job.operators.jvm import bytes_state
from flink_job.operators.records import (
    GLOBAL_KEY,
    KEY_BYTES,
    key_of,
    lane_prefix,
    observations_tag,
    visitors_tag,
)
from flink_job.operators.stepping import SteppingFunction
from flink_job.predictors import load_predictor
from flink_job.predictors.base import Learner
from flink_job.settings import Settings
from flink_job.stages.describe import NOTHING_KNOWN, Known, describe, remember
from flink_job.stages.follow import follow
from flink_job.stages.predict import predict
from flink_job.state import formats
from flink_job.tracks.reports import Reports
from flink_job.tracks.tracks import Tracks


class UnpackWindow(ProcessFunction):
    """Hands on the packets of a window under their shard's key."""

    def process_element(self, value: list, context: Any) -> Iterator[Row]:
        for packet in value:
            if len(packet) > KEY_BYTES:  # else it only served to move the watermark
                yield Row(key_of(packet), (context.timestamp(), packet[KEY_BYTES:]))


class Follow(SteppingFunction):
    def __init__(self, settings: Settings, lanes: list[int], input_end_ms: int | None) -> None:
        """Knowing `input_end_ms` only saves predictions that no forecast would use."""
        super().__init__(settings)
        self._lanes, self._input_end_ms = lanes, input_end_ms
        self._listed = read_objects(settings)  # here, so that it travels with the job

    def open(self, context: RuntimeContext) -> None:
        super().open(context)
        self._predictor = load_predictor(self.settings)
        self._known = bytes_state(context, "known")  # it needs no timer: it expires when next read
        self._observations, self._visitors = observations_tag(), visitors_tag()

    def step(self, now_ms: int, parts: list[bytes], context: Any) -> Iterator[Any]:
        settings, stored = self.settings, self.state.value()
        tracks = formats.decode(stored) if stored else Tracks.none()
        reports = Reports.joined([formats.decode(part) for part in parts])
        tracks, observation = follow(tracks, reports, now_ms, settings)
        observation = describe(observation, tracks, self._remember(reports, now_ms), self._listed)
        self.keep(formats.encode(tracks) if len(tracks.ids) else None, now_ms, context)
        yield (
            self._observations,
            Row(GLOBAL_KEY, (now_ms, formats.encode(observation))),
        )
        ended = self._input_end_ms is not None and now_ms > self._input_end_ms
        if settings.horizon_slices and len(tracks.ids) and not ended:
            yield from self._predicted(tracks, now_ms)

    def _remember(self, reports: Reports, now_ms: int) -> Known:
        stored = self._known.value()
        known = formats.decode(stored) if stored else NOTHING_KNOWN
        known = remember(known, reports, now_ms, self.settings)
        if len(known.heard_ms):
            self._known.update(formats.encode(known))
        elif stored:
            self._known.clear()
        return known

    def _predicted(self, tracks: Tracks, now_ms: int) -> Iterator[Any]:
        """A predictor that learns needs all the tracks of a place, so those go to their regions."""
        if isinstance(self._predictor, Learner):
            for region, visitors in by_region(tracks):
                yield self._visitors, Row(self._lanes[region], (now_ms, formats.encode(visitors)))
        else:
            part = predict(tracks.ids, tracks.points, now_ms, self._predictor, self.settings)
            yield lane_prefix(self._lanes, now_ms, self.settings.step_ms) + formats.encode(part)
