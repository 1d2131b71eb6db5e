"""Fit the network of `auto`.

An example may not draw analogues from the hours around it. Its own future would be among them,
and the network would learn to trust analogues more than those of another day deserve.
"""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from flink_job.kernels import F32, kernel
from flink_job.predictors.analogues import ANALOGUES, Analogues, heading_of, knot_times_s
from flink_job.predictors.base import recent_legs
from flink_job.predictors.states import track_states
from flink_job.units import KNOT_MPS

from .blend_model import Blend
from .examples import Examples
from .history import true_moves, true_speeds_mps

_EPOCHS, _RATE = 10, 6e-3
_MORE_EPOCHS, _MORE_RATE = 4, 2e-3
_MAX_EXAMPLES, _BATCH, _CHUNK = 120_000, 256, 4096
_BLIND_S = 12 * 3600
_SURPRISE = 0.3  # its weight in the loss
_NEAR_S = 90  # an error within this way, at the typical speed, is near


class Marks(NamedTuple):
    """[example, knot]"""

    errors_m: Tensor  # 0 where the true position is not known
    known: Tensor
    surprise: Tensor  # the log loss of the two chances


class Lessons(NamedTuple):
    """Kept at half precision, as the evidence takes 3 kB an example even so."""

    evidence: list[Tensor]
    true: Tensor  # [example, knot, along and across], as the network would say it
    under_way: Tensor  # [example, knot]
    metres: Tensor  # per knot: what an error of 1 comes to
    near_m: float

    @staticmethod
    def of(
        examples: Examples, analogues: Analogues, blind_s: int, random: np.random.Generator
    ) -> "Lessons":
        history, rows, ends, _ = examples.at_most(_MAX_EXAMPLES, random)
        knots_s, points = knot_times_s(analogues.reach_s).astype(np.float32), history.points
        metres, parts = knots_s * np.float32(analogues.speed_mps), []
        for start in range(0, len(rows), _CHUNK):
            some, some_ends = rows[start : start + _CHUNK], ends[start : start + _CHUNK]
            states, legs = track_states(points, some), recent_legs(points, some, 2)
            evidence = analogues.evidence(history.cases(some).ids, states, legs, blind_s)
            moves_m = true_moves(points, some, some_ends, np.tile(knots_s, (len(some), 1)))
            moves = moves_m.view(np.complex64) * _headings(states.came_m).conj()[:, None, None]
            true = moves.view(np.float32) / metres[:, None]
            under_way = true_speeds_mps(points, some, some_ends, knots_s) >= KNOT_MPS
            parts.append([torch.from_numpy(each).half() for each in (*evidence, true, under_way)])
        *tensors, true, under_way = (torch.cat(each) for each in zip(*parts, strict=True))
        return Lessons(
            tensors, true, under_way, torch.from_numpy(metres), _NEAR_S * analogues.speed_mps
        )

    def marks(self, model: Blend, rows: Tensor, forget: bool = False) -> Marks:
        device = model.per_knot.device
        own, features, *futures, true, under_way = (
            each.index_select(0, rows).to(device).float()
            for each in (*self.evidence, self.true, self.under_way)
        )
        if forget:
            # It must also do well on a stranger, and where nothing has passed before.
            luck = torch.rand(len(rows), 1, device=device)
            kept = (torch.rand(len(rows), ANALOGUES, device=device) > 0.1) & (luck > 0.04)
            features[..., 0] *= kept & ((luck > 0.1) | (features[..., 34] == 0))
        known, true = true[..., 0].isfinite(), true.nan_to_num()
        x, y, *log_odds = model(own, features, *futures).unbind(-1)
        errors = ((x - true[..., 0]) ** 2 + (y - true[..., 1]) ** 2 + 1e-6).sqrt()
        errors_m = errors * known * self.metres.to(device)
        near = (known & (errors_m < self.near_m)).float()
        surprises = binary_cross_entropy_with_logits(
            torch.stack(log_odds), torch.stack((under_way, near)), reduction="none"
        )
        return Marks(errors_m, known, surprises.mean(0))

    def mean_error_m(self, model: Blend) -> float:
        with torch.no_grad():
            parts = [self.marks(model, rows) for rows in torch.arange(len(self.true)).split(512)]
        return float(
            sum(m.errors_m.sum() for m in parts) / max(1, sum(m.known.sum() for m in parts))
        )


def fit_blend(
    training: Examples,
    validation: Examples,
    analogues: Analogues,
    device: str,
    random: np.random.Generator,
    say: Callable[[str], None],
) -> tuple[Blend, float]:
    """The best model, and its mean validation error. The analogues are of the training period."""
    lessons = Lessons.of(training, analogues, _blind_time_s(training, analogues.reach_s), random)
    held_out = Lessons.of(validation.at_most(_MAX_EXAMPLES // 4, random), analogues, 0, random)
    best = model = Blend(analogues.reach_s).to(device)
    least_m = float("inf")
    for epoch in _epochs(model, lessons, _EPOCHS, _RATE):
        error_m = held_out.mean_error_m(model)
        say(f"  epoch {epoch:>2} of {_EPOCHS}: validation error {error_m:,.0f} m")
        if error_m < least_m:
            best, least_m = copy.deepcopy(model), error_m
    return best, least_m


def refit_blend(
    model: Blend, examples: Examples, analogues: Analogues, random: np.random.Generator
) -> None:
    """Go on training, gently, on more examples and analogues."""
    lessons = Lessons.of(examples, analogues, _blind_time_s(examples, analogues.reach_s), random)
    for _ in _epochs(model, lessons, _MORE_EPOCHS, _MORE_RATE):
        pass


@kernel
def _headings(came_m: F32) -> NDArray[np.complex64]:
    out = np.empty(len(came_m), np.complex64)
    for i in range(len(out)):
        out[i] = complex(*heading_of(came_m, i))
    return out


def _blind_time_s(examples: Examples, reach_s: float) -> int:
    """Half a day, or less in a history so short that nothing would be left."""
    span_s = int(np.ptp(examples.history.points.time_ms)) / 1000
    return int(max(min(_BLIND_S, span_s / 6), reach_s))


def _epochs(model: Blend, lessons: Lessons, epochs: int, rate: float) -> Iterator[int]:
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    steps = epochs * -(-len(lessons.true) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps + 1, pct_start=0.15)
    # Error grows with the time ahead; unweighted, the first minutes would hardly count.
    scale = (lessons.metres + lessons.metres[2]).to(model.per_knot.device)
    for epoch in range(1, epochs + 1):
        for rows in torch.randperm(len(lessons.true)).split(_BATCH):
            marks = lessons.marks(model, rows, forget=True)
            loss = (marks.errors_m / scale + _SURPRISE * marks.surprise).mean()
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=True)
            optimiser.step()
            schedule.step()
        yield epoch
