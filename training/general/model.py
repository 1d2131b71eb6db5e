"""The network: it weighs an object's analogues against its own recent motion."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from flink_job.memory.search import ANALOGUES
from flink_job.predictors.analogues import (
    ANALOGUE_FEATURES,
    KNOTS,
    KNOTS_S,
    OWN_FEATURES,
    columns,
)
from flink_job.predictors.auto import ALONE_FILE, NETWORK_FILE

from ..export import save_onnx

_OWN, _EACH = OWN_FEATURES.itemsize // 4, ANALOGUE_FEATURES.itemsize // 4
_LEAST_WEIGHT = 1e-6


def _silent(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _bounded(values: Tensor) -> Tensor:
    return (values * 0.5).tanh() * 2.0


def _velocity(own: Tensor) -> tuple[Tensor, Tensor]:
    first = columns(OWN_FEATURES, "velocity").start
    return own[:, first : first + 1], own[:, first + 1 : first + 2]


class General(nn.Module):
    def __init__(self, narrow: int = 48, wide: int = 128) -> None:
        super().__init__()
        self.own = nn.Sequential(nn.Linear(_OWN, wide), nn.ReLU(), nn.Linear(wide, wide), nn.ReLU())
        self.own_to_each, self.each = nn.Linear(wide, narrow), nn.Linear(_EACH, narrow, bias=False)
        self.all, self.all_to_each = nn.Linear(wide + narrow, wide), nn.Linear(wide, narrow)
        self.again = nn.Linear(narrow, narrow, bias=False)
        self.trust, self.heed = nn.Linear(narrow, KNOTS), nn.Linear(narrow, KNOTS)
        self.rejoin, self.carry = _silent(narrow, KNOTS), _silent(narrow, KNOTS)
        self.hurry = _silent(narrow, KNOTS)
        self.share = nn.Linear(narrow, 1)
        self.last = nn.Sequential(
            nn.Linear(wide + narrow + 5 * KNOTS, wide), nn.ReLU(), nn.Linear(wide, wide), nn.ReLU()
        )
        self.gate, self.going, self.miss = (nn.Linear(wide, KNOTS) for _ in range(3))
        self.along, self.across = _silent(wide, KNOTS), _silent(wide, KNOTS)
        knots_s = np.array(KNOTS_S, np.float32)
        # From mean velocities up to each knot to the velocity at it.
        velocity = np.gradient(np.diag(knots_s), knots_s, axis=1)
        self.register_buffer("velocity", torch.from_numpy(velocity).float())
        self.register_buffer("per_knot", torch.from_numpy(240 / (knots_s + 60)))
        self.register_buffer("knot_share", torch.from_numpy(knots_s / knots_s[-1]))

    def forward(
        self, own: Tensor, features: Tensor, along: Tensor, across: Tensor, pace: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From `Evidence` to [case, knot, 4], and a logit per analogue that only training reads.

        The four are the mean velocity to the knot, along and across; the log odds of being under
        way there; and the log of that velocity's likely error.
        """

        def feature(name: str) -> tuple[Tensor, ...]:
            where = columns(ANALOGUE_FEATURES, name)
            return tuple(features[..., k : k + 1] for k in range(where.start, where.stop))

        [present], [covered] = feature("present"), feature("covered")
        offset, slower = feature("offset"), feature("slower")
        # Each analogue is judged twice: alone, and then in the light of all the others.
        whole = self.own(own)
        each = (self.each(features) + self.own_to_each(whole).unsqueeze(1)).relu()
        pooled = (present.transpose(1, 2) @ each).squeeze(1) * (2 / ANALOGUES)
        whole = whole + self.all(torch.cat((whole, pooled), -1)).relu()
        each = (self.again(each) + self.all_to_each(whole).unsqueeze(1)).relu()
        # Its future is hurried along, bent back to its own path, and given the object's velocity.
        rejoin, carry = self.rejoin(each) * self.per_knot, self.carry(each)
        hurry = self.hurry(each) * 0.3
        along = along + hurry * (along @ self.velocity) + rejoin * offset[0] + carry * slower[0]
        across = across + hurry * (across @ self.velocity) + rejoin * offset[1] + carry * slower[1]
        beyond = (self.knot_share - covered).relu()
        weight = (self.trust(each) * 2.0 - beyond * 10.0 - 3.0).sigmoid() * present
        # Where analogues disagree, the mean lies between their routes. Move it towards the median.
        total = weight.sum(1) + _LEAST_WEIGHT
        dx = along - ((weight * along).sum(1) / total).unsqueeze(1)
        dy = across - ((weight * across).sum(1) / total).unsqueeze(1)
        apart = (dx * dx + dy * dy + 0.003).sqrt()
        spread = _bounded((weight * apart).sum(1) / total * 3.0)
        near = weight / apart
        near_total = near.sum(1) + 1e-6
        along, across = (near * along).sum(1) / near_total, (near * across).sum(1) / near_total
        middle = slice(KNOTS // 2, KNOTS // 2 + 1)
        trusted = (weight[..., middle].transpose(1, 2) @ each).squeeze(1)
        trusted = trusted / (total[..., middle] + 0.02)
        # A typical path never quite stops, as ferries do: their calls are foreseen apart from it.
        heed = self.heed(each).sigmoid() * present
        pace = (heed * (pace - 0.5)).sum(1) / (heed.sum(1) + 0.05)
        support = weight.sum(1) / (total + 0.3)
        found = (whole, trusted, spread, support, pace * 2.0, _bounded(along), _bounded(across))
        last = self.last(torch.cat(found, -1))
        # What is not taken from the analogues is dead reckoning.
        gate, (ahead, aside) = self._gate(last, total), _velocity(own)
        blend = ((along - ahead) * gate + ahead, (across - aside) * gate + aside, pace * 5.0)
        shares = (self.share(each) + (present - 1.0) * 30.0).squeeze(-1)
        return self._corrected(last, *blend), shares

    def alone(self, own: Tensor) -> Tensor:
        """The answer of `forward` without any analogue, for half the work."""
        whole = self.own(own)
        wide, first = whole.shape[-1], self.last[0]
        whole = whole + linear(whole, self.all.weight[:, :wide], self.all.bias).relu()
        last = self.last[1:](linear(whole, first.weight[:, :wide], first.bias))
        ahead, aside = _velocity(own)
        gate = self._gate(last, whole.new_full((), _LEAST_WEIGHT))
        return self._corrected(last, ahead - ahead * gate, aside - aside * gate, 0.0)

    def _gate(self, last: Tensor, total: Tensor) -> Tensor:
        return (self.gate(last) + 1.0).sigmoid() * total / (total + 0.002)

    def _corrected(self, last: Tensor, along: Tensor, across: Tensor, going: Any) -> Tensor:
        answers = (
            along + self.along(last) * 0.3,
            across + self.across(last) * 0.3,
            going + self.going(last),
            self.miss(last) - 1.5,
        )
        return torch.stack(answers, -1)


class _Answers(nn.Module):
    def __init__(self, model: General) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, own: Tensor, features: Tensor, along: Tensor, across: Tensor, pace: Tensor
    ) -> Tensor:
        return self.model(own, features, along, across, pace)[0]


class _Alone(_Answers):
    def forward(self, own: Tensor) -> Tensor:  # type: ignore[override]
        return self.model.alone(own)


def export(model: General, folder: Path) -> None:
    """A missing analogue counts for nothing, so a case needs room only for those that it has."""
    own, features = ("cases", _OWN), ("cases", "analogues", _EACH)
    future, path = ("cases", "analogues", KNOTS), folder / NETWORK_FILE
    shapes = {"features": features, "along": future, "across": future, "pace": future}
    save_onnx(_Answers(model), path, own=own, **shapes)
    save_onnx(_Alone(model), folder / ALONE_FILE, own=own)
