"""Examples for the network, taken while traffic streams through the job's own memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.arrays import id_digests
from flink_job.memory.store import Memory
from flink_job.memory.tiles import Visitors, tiles_of
from flink_job.predictors.analogues import KNOTS_S, Evidence, Findings, bearings_of, evidence_for
from flink_job.predictors.base import Cases, recent_legs
from flink_job.predictors.states import track_states
from flink_job.settings import Settings
from flink_job.stages.follow import follow
from flink_job.tracks.reports import Reports, Texts, step_of
from flink_job.tracks.tracks import Tracks
from flink_job.units import KNOT_MPS

from ..history import History, true_moves, true_speeds_mps
from .traffic import Traffic

_OBJECT = 2**42  # times an object's number, plus a time, names a report


class Lessons(NamedTuple):
    """At half precision, as an example takes 4 kB even so."""

    evidence: Evidence
    true: NDArray[np.float16]  # [example, knot, along and across]; NaN if the track has ended
    under_way: NDArray[np.float16]  # [example, knot]
    unit_mps: NDArray[np.float16]
    time_ms: NDArray[np.int64]

    @staticmethod
    def joined(parts: list["Lessons"]) -> "Lessons":
        evidence, *others = zip(*parts, strict=True)
        evidence = map(np.concatenate, zip(*evidence, strict=True))  # type: ignore[assignment]
        return Lessons(Evidence(*evidence), *map(np.concatenate, others))


def lessons_of(
    traffic: Traffic, settings: Settings, wanted: int, random: np.random.Generator
) -> Lessons:
    """About this many at most, spread evenly over the reports."""
    time_ms = (traffic.time_s * 1000).astype(np.int64)
    no_text = Texts(np.zeros(len(time_ms) + 1, np.int64), np.empty(0, np.uint8))
    ids = traffic.object.astype("S8")
    reports = Reports.none()._replace(
        id=ids, time_ms=time_ms, lon=traffic.lon, lat=traffic.lat, raw=no_text
    )
    history = History.of([reports], settings)
    share = wanted / max(len(history.spaced_rows()), 1) * 1.2
    return Lessons.joined(list(_streamed(reports, history, settings, share, random)))


def _streamed(
    reports: Reports,
    history: History,
    settings: Settings,
    share: float,
    random: np.random.Generator,
) -> Iterator[Lessons]:
    offsets, knots_s = history.points.offsets, np.array(KNOTS_S, np.float32)
    names = np.repeat(np.arange(len(history.ids)) * _OBJECT, np.diff(offsets))
    names, ends = names + history.points.time_ms, history.segment_ends()
    tracks, memory = Tracks.none(), Memory(settings)
    for now_ms, batch in reports.grouped(step_of(reports.time_ms, settings.step_ms)):
        tracks, _ = follow(tracks, batch, now_ms, settings)
        ids, last, points = Cases.latest(tracks)
        states, owners = track_states(points, last), id_digests(ids)
        resting, tiles = states.resting(), tiles_of(states.lon, states.lat)
        visitors = Visitors(ids, points, tiles, np.ones(len(ids), np.bool_))
        memory.remember(visitors, owners, np.flatnonzero(~resting & (states.known_s > 0)), now_ms)
        rows = names.searchsorted(history.ids.searchsorted(ids) * _OBJECT + points.time_ms[last])
        chosen = (states.known_s > 0) & (ends[rows] > rows) & (random.random(len(ids)) < share)
        chosen &= points.time_ms[last] > now_ms - settings.step_ms
        if not chosen.any():
            continue
        states, rows = states.take(chosen), rows[chosen]
        bearings = bearings_of(owners[chosen], states, resting[chosen])
        legs = recent_legs(points, last[chosen], 2)
        findings = Findings.of(memory.index, bearings, states, legs)
        evidence, asked = evidence_for(memory.index, findings, np.arange(len(rows)))
        unit_mps = bearings.queries.unit_mps
        moves_m = true_moves(history.points, rows, ends[rows], np.tile(knots_s, (len(rows), 1)))
        turn = (bearings.heading.conj() / unit_mps)[:, None] / knots_s
        true = moves_m.view(np.complex64)[..., 0] * turn
        under_way = true_speeds_mps(history.points, rows, ends[rows], knots_s) >= KNOT_MPS
        halves: list = [
            each[asked].astype(np.float16)
            for each in (*evidence, np.stack((true.real, true.imag), -1), under_way, unit_mps)
        ]
        yield Lessons._make((Evidence(*halves[:-3]), *halves[-3:], np.full(asked.sum(), now_ms)))
