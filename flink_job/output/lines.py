"""The results of a step as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import orjson

from flink_job.alerts.probability import Calibration, probabilities
from flink_job.alerts.traits import cluster_traits
from flink_job.clusters.identity import Named
from flink_job.clusters.scene import Scene, Stride, Turn
from flink_job.clusters.transitions import Event
from flink_job.kernels import I64, U8
from flink_job.output.json_text import literal, quoted_ids
from flink_job.output.line_kernels import (
    cluster_lines,
    position_lines,
    reject_lines,
    transition_lines,
)
from flink_job.output.map_lines import observed_track_line, predicted_track_line
from flink_job.settings import Settings
from flink_job.stages.forecast import Forecast
from flink_job.stages.observe import Cause, Observed
from flink_job.tracks.reports import Reason, Rejects, Texts
from flink_job.units import format_time

OUTPUTS = ("clusters", "forecasts", "transitions", "alerts", "positions", "tracks", "rejects")
COUNTS = "counts"  # a JSON object per stage and step, to be added up for the summary

_CHUNK_BYTES = 4 << 20
_EVENTS = Texts.of([f'"{event.name.lower()}"'.encode() for event in Event])
_REASONS = Texts.of([b"", *(f'"{reason.name.lower()}"'.encode() for reason in Reason)])
_CAUSES = Texts.of([f',"cause":"{cause.name.lower()}"}}\n'.encode() for cause in Cause])
_PERCENTS = Texts.of([b"}\n", *(b',"probability":%a}\n' % (n / 100) for n in range(1, 100))])


class Chunk(NamedTuple):
    """Whole lines of one output. (`time_ms`, `part`) names it uniquely, and gives its order."""

    output: str
    time_ms: int
    part: int
    lines: bytes


def observed_chunks(observed: Observed, settings: Settings) -> Iterator[Chunk]:
    stride, parts = observed.stride, observed.parts
    names, pending = quoted_ids(stride.after.ids), _Pending(stride.time_ms, first_part=0)
    for turn in stride.turns:
        if len(ended := turn.ended):
            tails = (_CAUSES, observed.causes(turn, settings))
            head, end_ms = f'{{"type":"{turn.type}",', stride.time_ms - settings.step_ms
            lines = _clusters(
                head, turn.before, ended, tails, stride.before, names, end_ms, settings
            )
            pending.add("clusters", lines)
        if not observed.past_input:
            pending.add("transitions", _transitions("null", stride, turn, names, settings))
    if settings.tracks:
        pending.add("tracks", observed_track_line(stride, names, settings))
    counts = {
        "read": sum(part.reports for part in parts),
        "crowded_slices": int(stride.after.crowded.any()),
        "live_objects": sum(part.live_objects for part in parts),
        "live_clusters": sum(len(named.line) for named in stride.after.live),
    }
    if rejects := [part.rejects for part in parts if len(part.rejects.reason)]:
        lines, rejected = rejected_lines(Rejects.joined(rejects))
        pending.add("rejects", lines)
        counts |= rejected
    pending.add(COUNTS, orjson.dumps(counts))
    yield from pending.flush()


def forecast_chunks(
    forecast: Forecast, strides: Iterable[Stride], settings: Settings, calibration: Calibration
) -> Iterator[Chunk]:
    """`strides` are all of the forecast's own."""
    issued = f'"{format_time(forecast.issued_ms)}"'
    names, pending = quoted_ids(forecast.scene.ids), _Pending(forecast.issued_ms, first_part=1)
    in_cluster = np.zeros(len(forecast.scene.ids), np.bool_)

    for stride in strides:
        if stride.time_ms <= forecast.issued_ms:
            continue
        for kind, named, chosen, scene, end_ms in forecast.clusters_ending(stride, settings):
            percents = np.zeros(len(chosen), np.uint8)
            if calibration.forecasts is not None:
                traits = cluster_traits(kind, named, chosen, scene, end_ms, settings)
                chance = probabilities(calibration.forecasts, traits, forecast.issued_ms, settings)
                percents = (chance * 100 + 0.5).astype(np.uint8)
            opening, tails = f'{{"issued":{issued},"type":"{kind}",', (_PERCENTS, percents)
            lines = _clusters(opening, named, chosen, tails, scene, names, end_ms, settings)
            pending.add("forecasts", lines)
            in_cluster[named.clusters.members] = True
        for turn in stride.turns:
            pending.add("transitions", _transitions(issued, stride, turn, names, settings))
        if settings.positions:
            head = literal(f'{{"issued":{issued},')
            lines = position_lines(head, names, stride.after.positions, stride.time_ms)
            pending.add("positions", lines)
        if pending.size > _CHUNK_BYTES:
            yield from pending.flush()
    if settings.tracks:
        pending.add("tracks", predicted_track_line(forecast, in_cluster, names, settings))
    counts = {"predictions": int(forecast.predictions), "fallbacks": int(forecast.fallbacks)}
    pending.add(COUNTS, orjson.dumps({"issue_times": 1, **counts}))
    yield from pending.flush()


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
            self._lines[output].append(memoryview(lines))  # type: ignore[arg-type]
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
    issued: str, stride: Stride, turn: Turn, names: Texts, settings: Settings
) -> U8 | bytes:
    events = turn.changes.events
    if settings.survivals:
        kept = np.flatnonzero(turn.changes.same >= 0)
        unchanged = np.column_stack(
            (np.full_like(kept, Event.SURVIVED), kept, turn.changes.same[kept])
        )
        events = np.concatenate((unchanged, events), dtype=np.int32)
    if not len(events):
        return b""
    time = format_time(stride.time_ms)
    head = literal(f'{{"issued":{issued},"time":"{time}","type":"{turn.type}","event":')
    before, after = (turn.before, stride.before.positions), (turn.after, stride.after.positions)
    return transition_lines(head, _EVENTS, events, before, after, names)
