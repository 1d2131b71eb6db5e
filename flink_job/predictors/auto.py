"""`auto`: a network blends what objects did here before with the object's own motion."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flink_job.arrays import id_digests
from flink_job.kernels import F32, I32, I64, U8, U64, Bools, kernel
from flink_job.memory.index import Samples
from flink_job.memory.search import ANALOGUES, may_have_analogues
from flink_job.memory.store import Memory, Piece
from flink_job.memory.tiles import Visitors
from flink_job.predictors.analogues import (
    ANALOGUE_FEATURES,
    KNOTS,
    KNOTS_S,
    Evidence,
    Findings,
    bearings_of,
    columns,
    evidence_for,
)
from flink_job.predictors.base import (
    UNDER_WAY_MPS,
    Cases,
    Learner,
    Learning,
    Prediction,
    last_velocity_mps,
    recent_legs,
)
from flink_job.predictors.bundle import FILES, Bundle, bundled
from flink_job.predictors.checks import (
    AT_REST,
    KINEMATIC,
    NETWORK,
    RECKONED,
    SAID,
    SLOW,
    UNDER_WAY,
    UNGUIDED,
    Checks,
    chosen_to_check,
)
from flink_job.predictors.kinematic import damped_moves
from flink_job.predictors.network import Network
from flink_job.predictors.paths import Paths
from flink_job.predictors.seed import seeds_of
from flink_job.predictors.states import track_states
from flink_job.settings import Settings
from flink_job.turns import out_of_turn

NETWORK_FILE, ALONE_FILE = "general/network.onnx", "general/alone.onnx"
_CHUNK, _BATCH = 8192, 512  # cases that are searched for at once, and asked about at once
# The network's cost grows with its room for analogues. This is the room for each number of them.
_WIDTHS = np.array([0, 1, 2, 4, 4, *[8] * 4, *[14] * 6, *[ANALOGUES] * (ANALOGUES - 14)])
_FEW = 150  # so few cases are not worth sorting by that
_LIKENESS, _CLOSE = columns(ANALOGUE_FEATURES, "likeness").start, 0.5
_DAY_MS = 86_400_000
_KNOTS_S = np.tile(np.array(KNOTS_S, np.float32), (_CHUNK, 1))
_NEAR_S = 90  # an error within this much travel is near
_GOING, _MISS, _UNIT = range(3)  # log odds of being under way; log of the miss in units; m/s
_STEADY_MISS = -3.0  # the log of its likely error, as a share of the way


class Networks(NamedTuple):
    guided: Network
    alone: Network  # the same weights, less all that looks at analogues

    def answers(self, evidence: Evidence) -> F32:
        has_room = evidence.features.shape[1]
        return self.guided(**evidence._asdict()) if has_room else self.alone(own=evidence.own)


class Auto(Learner):
    def __init__(
        self, settings: Settings, networks: Networks, seeds: Mapping[int, Samples], memory: Memory
    ) -> None:
        self._settings, self._networks, self._seeds = settings, networks, seeds
        self._memory, self._checks, self._checks_changed = memory, Checks.none(), False
        self.description = f"auto on {networks.guided.device}"

    @staticmethod
    def load(settings: Settings) -> "Auto":
        seeds = {}
        if settings.model:
            seeds = seeds_of(Paths.load(Bundle.open(settings.model).folder / FILES["auto"]))
        networks = Networks(*(Network(bundled(x), _BATCH) for x in (NETWORK_FILE, ALONE_FILE)))
        return Auto(settings, networks, seeds, Memory(settings))

    def for_region(self, region: int, stored: Iterable[tuple] = ()) -> "Auto":
        stored = list(stored)
        pieces = (each for each in stored if isinstance(each, Piece))
        memory = Memory(self._settings, self._seeds.get(region), pieces)
        other = Auto(self._settings, self._networks, self._seeds, memory)
        other._checks = next((each for each in stored if isinstance(each, Checks)), other._checks)
        return other

    def update(self, visitors: Visitors, now_ms: int) -> None:
        self.forget(now_ms)
        points, owners = visitors.points, id_digests(visitors.ids)
        order = np.lexsort((visitors.tile, owners))  # the same however the shards brought them
        self._checks = self._checks.judged(owners, order, points, now_ms, self._settings.max_gap_ms)
        self._checks_changed = True
        states = track_states(points, points.offsets[1:] - 1)
        active = (states.known_s > 0) & ~states.resting()
        self._memory.remember(visitors, owners, order[active[order]], now_ms)

    def forget(self, now_ms: int) -> int | None:
        self._memory.forget(now_ms)
        # The checks hold a few positions, and after a long silence say nothing of the present.
        stale_ms = (self._checks.latest_ms // _DAY_MS + 1) * _DAY_MS + self._settings.memory_ms
        if self._checks.latest_ms and stale_ms <= now_ms:
            self._checks, self._checks_changed = Checks.none(), True
        dues_ms = (self._memory.expires_ms, self._checks.latest_ms and stale_ms)
        return min(filter(None, dues_ms), default=None)

    def changes(self) -> dict[str, tuple | None]:
        changes: dict[str, tuple | None] = {
            str(since_ms): piece for since_ms, piece in self._memory.take_changes().items()
        }
        if self._checks_changed:
            changes["checks"] = self._checks if self._checks.latest_ms else None
        self._checks_changed = False
        return changes

    def learning(self) -> Learning:
        return Learning(self._memory.reports, *self._checks.recent_errors_m())

    def predict(self, cases: Cases, ahead_s: F32) -> Prediction:
        ids, last, points = cases
        owners, shares, time_ms = id_digests(ids), self._checks.shares(), points.time_ms[last]
        velocity_mps, known = last_velocity_mps(points, last), points.joined[last]
        motion = np.where(np.hypot(*velocity_mps.T) < UNDER_WAY_MPS, SLOW, UNDER_WAY).astype(
            np.uint8
        )
        fresh = known & (time_ms > self._checks.latest_ms - self._settings.step_ms)
        checked = chosen_to_check(owners, time_ms, motion, fresh)
        noted_m = np.empty((len(checked), 4, KNOTS, 2), np.float32)
        moves_m, chances = (np.empty((*ahead_s.shape, size), np.float32) for size in (2, 3))
        is_few = len(ids) <= _FEW
        for start in range(0, len(ids), _CHUNK):
            some = slice(start, start + _CHUNK)
            ways_m, odds = self._ways(
                cases.take(some), owners[some], velocity_mps[some], motion[some], shares, is_few
            )
            _between_knots(ways_m, odds, ahead_s[some], moves_m[some], chances[some])
            here = checked // _CHUNK == start // _CHUNK
            noted_m[here] = ways_m[checked[here] - start]
        if self._checks.latest_ms and len(checked):
            lon_lat = np.column_stack((points.lon[last[checked]], points.lat[last[checked]]))
            facts = (owners[checked], time_ms[checked], motion[checked], lon_lat, noted_m)
            self._checks = self._checks.expecting(*facts)
        return Prediction.single(moves_m, ~known, chances)

    def _ways(
        self, cases: Cases, owners: U64, velocity_mps: F32, motion: U8, shares: F32, is_few: bool
    ) -> tuple[F32, F32]:
        """Moves as `Checks` takes them, and the network's [case, knot, `_GOING` to `_UNIT`].

        It corrects `motion` for the objects at rest and the unguided.
        """
        states, legs = (
            track_states(cases.points, cases.last),
            recent_legs(cases.points, cases.last, 2),
        )
        resting, index = states.resting(), self._memory.index
        motion[resting] = AT_REST
        ways_m, odds = _plain_ways(damped_moves(legs, _KNOTS_S[: len(legs)]), velocity_mps, resting)
        bearings = bearings_of(owners, states, resting)
        rows = np.flatnonzero(
            (states.known_s > 0) & may_have_analogues(index.lists, bearings.queries)
        )
        if len(rows) < len(owners):
            bearings, states, legs = bearings.take(rows), states.take(rows), legs[rows]
        with out_of_turn():
            findings = Findings.of(index, bearings, states, legs)
            turn_mps = bearings.heading * bearings.queries.unit_mps
            for width, some in _batches(findings.matches.rows, is_few):
                evidence, asked = evidence_for(index, findings, some, width)
                if not asked.all():
                    evidence, some = Evidence._make(each[asked] for each in evidence), some[asked]
                if len(some):
                    answers = self._networks.answers(evidence)
                    likeness = evidence.features[..., _LIKENESS].max(axis=1, initial=0)
                    _mix_in(
                        answers, likeness, turn_mps[some], rows[some], motion, shares, ways_m, odds
                    )
        return ways_m, odds


def _batches(analogues: I32, is_few: bool) -> Iterator[tuple[int, I64]]:
    """Cases with their room. That may affect rounding, so it never depends on their order."""
    widths = _WIDTHS[(analogues >= 0).sum(axis=1)]
    if is_few:
        yield int(widths.max(initial=0)), np.arange(len(widths))
        return
    for width in np.flatnonzero(np.bincount(widths)).tolist():
        cases, size = np.flatnonzero(widths == width), _BATCH if width < 8 else _BATCH // 4
        yield from ((width, cases[start : start + size]) for start in range(0, len(cases), size))


@kernel
def _plain_ways(kinematic_m: F32, velocity_mps: F32, resting: Bools) -> tuple[F32, F32]:
    """What holds for the objects that the network is not asked about."""
    ways_m = np.zeros((len(resting), 4, KNOTS, 2), np.float32)
    odds = np.empty((len(resting), KNOTS, 3), np.float32)
    for i in range(len(resting)):
        for k, knot_s in enumerate(KNOTS_S):
            odds[i, k, _GOING], odds[i, k, _MISS] = 9, -9 if resting[i] else _STEADY_MISS
            odds[i, k, _UNIT] = np.hypot(velocity_mps[i, 0], velocity_mps[i, 1])
            for axis in range(0 if resting[i] else 2):
                for way in (NETWORK, KINEMATIC, SAID):
                    ways_m[i, way, k, axis] = kinematic_m[i, k, axis]
                ways_m[i, RECKONED, k, axis] = velocity_mps[i, axis] * knot_s
    return ways_m, odds


@kernel
def _mix_in(
    answers: F32,
    likeness: F32,
    turn_mps: NDArray[np.complex128],
    rows: I64,
    motion: U8,
    shares: F32,
    ways_m: F32,
    odds: F32,
) -> None:
    for asked, i in enumerate(rows):
        unit_mps = abs(turn_mps[asked])
        if likeness[asked] < _CLOSE and motion[i] == UNDER_WAY:
            motion[i] = UNGUIDED
        for k, knot_s in enumerate(KNOTS_S):
            move = complex(answers[asked, k, 0], answers[asked, k, 1]) * turn_mps[asked] * knot_s
            ways_m[i, NETWORK, k, 0], ways_m[i, NETWORK, k, 1] = move.real, move.imag
            odds[i, k, _GOING], odds[i, k, _MISS] = answers[asked, k, 2], answers[asked, k, 3]
            odds[i, k, _UNIT] = unit_mps
            for axis in range(2):
                ways_m[i, SAID, k, axis] = 0
                for way in range(SAID):
                    ways_m[i, SAID, k, axis] += shares[motion[i], k, way] * ways_m[i, way, k, axis]


@kernel
def _between_knots(ways_m: F32, odds: F32, ahead_s: F32, moves_m: F32, chances: F32) -> None:
    """Fill in a `Prediction`. Beyond the last knot, an object keeps its velocity."""
    for i in range(len(ahead_s)):
        for j in range(ahead_s.shape[1]):
            k, wanted_s = 0, ahead_s[i, j]
            while k < KNOTS - 1 and KNOTS_S[k] < wanted_s:
                k += 1
            before, since_s = max(k - 1, 0), KNOTS_S[k - 1] if k else 0
            share = (wanted_s - since_s) / (KNOTS_S[k] - since_s)
            for axis in range(2):
                early_m = ways_m[i, SAID, before, axis] if k else 0
                moves_m[i, j, axis] = early_m + share * (ways_m[i, SAID, k, axis] - early_m)
            share = min(share, 1)
            going = odds[i, before, _GOING] * (1 - share) + odds[i, k, _GOING] * share
            miss = odds[i, before, _MISS] * (1 - share) + odds[i, k, _MISS] * share
            miss_s = wanted_s * np.exp(np.float32(miss))
            chances[i, j, 0] = 1 / (1 + np.exp(np.float32(-going)))
            chances[i, j, 1] = 1 - np.exp(np.float32(-_NEAR_S / miss_s))
            chances[i, j, 2] = miss_s * odds[i, k, _UNIT]
