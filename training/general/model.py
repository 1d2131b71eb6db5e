"""The network: it weighs an object's analogues against its own recent motion."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from flink_job.memory.search import ANALOGUES
from flink_job.predictors.analogues import (
    ANALOGUE_FEATURES,
    KNOTS,
    KNOTS_S,
    OWN_FEATURES,
    columns,
)

from ..export import save_onnx

_OWN, _EACH = OWN_FEATURES.itemsize // 4, ANALOGUE_FEATURES.itemsize // 4


def _silent(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _bounded(values: Tensor) -> Tensor:
    return (values * 0.5).tanh() * 2.0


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
        total = weight.sum(1) + 1e-6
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
        support = total / (total + 0.3)
        found = (whole, trusted, spread, support, pace * 2.0, _bounded(along), _bounded(across))
        last = self.last(torch.cat(found, -1))
        # What is not taken from the analogues is dead reckoning, and both get a correction.
        gate = (self.gate(last) + 1.0).sigmoid() * total / (total + 0.002)
        velocity = columns(OWN_FEATURES, "velocity").start
        ahead, aside = own[:, velocity : velocity + 1], own[:, velocity + 1 : velocity + 2]
        answers = (
            (along - ahead) * gate + ahead + self.along(last) * 0.3,
            (across - aside) * gate + aside + self.across(last) * 0.3,
            pace * 5.0 + self.going(last),
            self.miss(last) - 1.5,
        )
        return torch.stack(answers, -1), (self.share(each) + (present - 1.0) * 30.0).squeeze(-1)


class _Answers(nn.Module):
    def __init__(self, model: General) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, own: Tensor, features: Tensor, along: Tensor, across: Tensor, pace: Tensor
    ) -> Tensor:
        return self.model(own, features, along, across, pace)[0]


def export(model: General, path: Path) -> None:
    """A missing analogue counts for nothing, so a case needs room only for those that it has."""
    own, features = ("cases", _OWN), ("cases", "analogues", _EACH)
    future, answers = ("cases", "analogues", KNOTS), _Answers(model)
    save_onnx(answers, path, own=own, features=features, along=future, across=future, pace=future)
