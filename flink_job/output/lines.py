"""The results of a step as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import orjson

from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Slice, Transitions
from flink_job.clusters.transitions import Event
from flink_job.kernels import I64, U8
from flink_job.output.event_table import event_rows
from flink_job.output.json_text import literal, quoted_ids
from flink_job.output.line_kernels import (
    cluster_lines,
    position_lines,
    reject_lines,
    transition_lines,
)
from flink_job.output.map_lines import observed_track_line, predicted_track_line
from flink_job.output.rows import alert_rows
from flink_job.settings import Settings
from flink_job.stages.alert import AlertChanges
from flink_job.stages.calibrate import percents
from flink_job.stages.engine import Step
from flink_job.stages.events import Events
from flink_job.stages.forecast import Forecast
from flink_job.stages.observe import Cause, Observed
from flink_job.tracks.reports import NO_TIME, Reason, Rejects, Texts
from flink_job.units import format_time

OUTPUTS = (
    "clusters",
    "forecasts",
    "transitions",
    "alerts",
    "positions",
    "tracks",
    "rejects",
    "events",
)
COUNTS = "counts"  # a JSON object per stage and step, to be added up for the summary

_CHUNK_BYTES = 4 << 20
_ALERTS_PART = -1  # the counts of the other stages have the parts from 0 on
_EVENTS_PART = -2
_ROW_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
_EVENTS = Texts.of([f'"{event.name.lower()}"'.encode() for event in Event])
_REASONS = Texts.of([b"", *(f'"{reason.name.lower()}"'.encode() for reason in Reason)])
_CAUSES = Texts.of([f',"cause":"{cause.name.lower()}"}}\n'.encode() for cause in Cause])
_PERCENTS = Texts.of([b',"probability":0.%02d}\n' % n for n in range(100)])


class Chunk(NamedTuple):
    """Whole lines of one output. (`time_ms`, `part`) names it uniquely, and gives its order."""

    output: str
    time_ms: int
    part: int
    lines: bytes


class ForecastLines(NamedTuple):
    """A chunk of `forecasts` that still has its first probabilities."""

    part: int
    text: U8

    @staticmethod
    def of(chunk: Chunk) -> "ForecastLines":
        return ForecastLines(chunk.part, np.frombuffer(chunk.lines, np.uint8))

    def chunk(self, issued_ms: int, curve: U8) -> Chunk:
        text, zero = self.text.copy(), ord("0")
        tens = np.flatnonzero(text == ord("\n")) - 3  # each line ends in its percent and a brace
        percent = curve[(text[tens] - zero) * 10 + (text[tens + 1] - zero)]
        text[tens], text[tens + 1] = zero + percent // 10, zero + percent % 10
        return Chunk("forecasts", issued_ms, self.part, text.tobytes())


def step_chunks(step: Step, settings: Settings) -> Iterator[Chunk]:
    yield from observed_chunks(step.observed, settings)
    if step.forecast:
        yield from forecast_chunks(step.forecast, settings)
    if step.alerts:
        yield from alert_chunks(step.alerts)
    if step.events:
        yield from event_chunks(step.events)


def observed_chunks(observed: Observed, settings: Settings) -> Iterator[Chunk]:
    current, parts = observed.slice, observed.parts
    names, pending = quoted_ids(current.after.ids), _Pending(current.time_ms, first_part=0)
    for transitions in current.by_type:
        if len(ended := transitions.ended):
            tails = (_CAUSES, observed.causes(transitions, settings))
            head, end_ms = f'{{"type":"{transitions.type}",', current.time_ms - settings.step_ms
            lines = _clusters(
                head, transitions.before, ended, tails, current.before, names, end_ms, settings
            )
            pending.add("clusters", lines)
        if not observed.past_input and transitions.type in settings.detailed:
            pending.add("transitions", _transitions("null", current, transitions, names, settings))
    if settings.tracks:
        pending.add("tracks", observed_track_line(observed, names, settings))
    counts = {
        "read": sum(part.reports for part in parts),
        "crowded_slices": int(current.after.crowded.any()),
        "live_objects": sum(part.live_objects for part in parts),
        "live_clusters": sum(len(named.line) for named in current.after.live),
    }
    if rejects := observed.rejects:
        lines, rejected = rejected_lines(rejects)
        pending.add("rejects", lines)
        counts |= rejected
    pending.add(COUNTS, orjson.dumps(counts))
    yield from pending.flush()


def forecast_chunks(forecast: Forecast, settings: Settings) -> Iterator[Chunk]:
    issued = f'"{format_time(forecast.issued_ms)}"'
    names, pending = quoted_ids(forecast.scene.ids), _Pending(forecast.issued_ms, first_part=1)
    for kind, named, chosen, scene, end_ms, _, chance in forecast.clusters:
        opening, tails = f'{{"issued":{issued},"type":"{kind}",', (_PERCENTS, percents(chance))
        lines = _clusters(opening, named, chosen, tails, scene, names, end_ms, settings)
        pending.add("forecasts", lines)
        if pending.size > _CHUNK_BYTES:
            yield from pending.flush()
    for current in forecast.slices:
        for transitions in current.by_type:
            pending.add("transitions", _transitions(issued, current, transitions, names, settings))
        if settings.positions:
            head = literal(f'{{"issued":{issued},')
            lines = position_lines(head, names, current.after.positions, current.time_ms)
            pending.add("positions", lines)
        if pending.size > _CHUNK_BYTES:
            yield from pending.flush()
    if settings.tracks:
        pending.add("tracks", predicted_track_line(forecast, names, settings))
    predicted = forecast.predicted
    counts = {"predictions": int(predicted.predictions), "fallbacks": int(predicted.fallbacks)}
    remembered, checked, error_m, reckoned_m = predicted.learning
    if remembered:
        counts["remembered_reports"] = int(remembered)
    if checked:
        counts["recent_error_m"] = round(error_m / checked)
        counts["reckoning_error_m"] = round(reckoned_m / checked)
    pending.add(COUNTS, orjson.dumps({"issue_times": 1, **counts}))
    yield from pending.flush()


def alert_chunks(changes: AlertChanges) -> Iterator[Chunk]:
    if counts := {f"alerts.{status}": len(of.raised_ms) for status, of, _ in changes.by_status()}:
        lines = b"".join(orjson.dumps(row, option=_ROW_OPTIONS) for row in alert_rows(changes))
        yield Chunk("alerts", changes.now_ms, _ALERTS_PART, lines)
        yield Chunk(COUNTS, changes.now_ms, _ALERTS_PART, orjson.dumps(counts))


def event_chunks(events: Events) -> Iterator[Chunk]:
    lines = b"".join(orjson.dumps(row, option=_ROW_OPTIONS) for row in event_rows(events))
    yield Chunk("events", events.now_ms, _EVENTS_PART, lines)


def unused_chunks(rejects: Rejects, part: int) -> Iterator[Chunk]:
    """For reports that are rejected before they reach a step."""
    lines, counts = rejected_lines(rejects)
    yield Chunk("rejects", NO_TIME, part, lines.tobytes())
    yield Chunk(COUNTS, NO_TIME, part, orjson.dumps(counts | {"read": len(rejects.reason)}))


def expired_chunks(partition: int, offsets: range) -> Iterator[Chunk]:
    """For messages that Kafka deleted before the job had read them."""
    line = {
        "reason": "expired",
        "time": None,
        "partition": partition,
        "offset": offsets.start,
        "messages": len(offsets),
        "report": "",
    }
    yield Chunk("rejects", NO_TIME, 0, orjson.dumps(line) + b"\n")
    yield Chunk(COUNTS, NO_TIME, 0, orjson.dumps({"expired_messages": len(offsets)}))


def rejected_lines(rejects: Rejects) -> tuple[U8, dict[str, int]]:
    """The lines, and their counts under keys such as `rejected.jump`."""
    tally = np.bincount(rejects.reason, minlength=max(Reason) + 1).tolist()
    counts = {f"rejected.{why.name.lower()}": tally[why] for why in Reason if tally[why]}
    return reject_lines(rejects, _REASONS), counts


class _Pending:
    """Lines on their way into chunks."""

    def __init__(self, time_ms: int, first_part: int) -> None:
        self._time_ms, self._part, self.size = time_ms, first_part, 0
        self._lines: dict[str, list[memoryview]] = defaultdict(list)

    def add(self, output: str, lines: U8 | bytes) -> None:
        if len(lines):
            self._lines[output].append(memoryview(lines))
            self.size += len(lines)

    def flush(self) -> Iterator[Chunk]:
        for output, lines in self._lines.items():
            yield Chunk(output, self._time_ms, self._part, b"".join(lines))
        self._lines.clear()
        self._part, self.size = self._part + 1, 0


def _clusters(
    head: str,
    named: Named,
    chosen: I64,
    tails: tuple[Texts, U8],
    scene: Scene,
    names: Texts,
    end_ms: int,
    settings: Settings,
) -> U8:
    where = (names, scene.positions, scene.crowded)
    return cluster_lines(literal(head), named, chosen, tails, where, end_ms, settings.step_ms)


def _transitions(
    issued: str, current: Slice, transitions: Transitions, names: Texts, settings: Settings
) -> U8 | bytes:
    if not len(events := transitions.events(settings.survivals)):
        return b""
    time = format_time(current.time_ms)
    head = literal(f'{{"issued":{issued},"time":"{time}","type":"{transitions.type}","event":')
    before, after = (
        (transitions.before, current.before.positions),
        (transitions.after, current.after.positions),
    )
    return transition_lines(head, _EVENTS, events, before, after, names)
