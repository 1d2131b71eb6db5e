"""The network of `auto`: it weighs an object's analogues against its own recent motion."""

from pathlib import Path

import torch
from torch import Tensor, nn

from flink_job.predictors.analogues import ANALOGUES, FEATURES, KNOTS, OWN_FEATURES, knot_times_s

from .export import save_onnx

_NARROW, _WIDE = 48, 128


def _layer(inputs: int, outputs: int, bias: bool = True, gain: float = 0.7) -> nn.Linear:
    """With a gain of 0 it is silent at first."""
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs, bias=bias)
    with torch.no_grad():
        layer.weight.copy_(torch.randn(inputs, outputs).T * (gain / inputs**0.5))
        if bias:
            layer.bias.zero_()
    return layer


class Blend(nn.Module):
    def __init__(self, reach_s: float) -> None:
        super().__init__()
        self.own = _layer(OWN_FEATURES, _WIDE)
        self.own_to_each = _layer(_WIDE, _NARROW, bias=False)
        self.each = _layer(FEATURES, _NARROW)
        self.own_to_all = _layer(_WIDE, _WIDE, bias=False)
        self.all = _layer(_NARROW, _WIDE)
        self.all_to_each = _layer(_WIDE, _NARROW, bias=False)
        self.again = _layer(_NARROW, _NARROW)
        self.trust = _layer(_NARROW, KNOTS)
        self.rejoin = _layer(_NARROW, KNOTS, gain=0)
        self.carry = _layer(_NARROW, KNOTS, gain=0)
        self.all_to_last = _layer(_WIDE, _WIDE, bias=False)
        self.trusted = _layer(_NARROW, _WIDE)
        self.along_to_last = _layer(KNOTS, _WIDE, bias=False)
        self.across_to_last = _layer(KNOTS, _WIDE, bias=False)
        self.spread = _layer(KNOTS, _WIDE, bias=False)
        self.heed = _layer(_NARROW, KNOTS)
        self.pace_to_last = _layer(KNOTS, _WIDE, bias=False)
        self.going = _layer(_WIDE, KNOTS)
        self.near = _layer(_WIDE, KNOTS)
        self.gate = _layer(_WIDE, KNOTS)
        self.along = _layer(_WIDE, KNOTS, gain=0)
        self.across = _layer(_WIDE, KNOTS, bias=False, gain=0)
        knots_s = torch.from_numpy(knot_times_s(reach_s)).float()
        self.register_buffer("per_knot", 240 / (knots_s + 60))
        self.register_buffer("knot_share", knots_s / reach_s)

    def forward(
        self, own: Tensor, features: Tensor, along: Tensor, across: Tensor, pace: Tensor
    ) -> Tensor:
        """From `Evidence` to [case, knot, 4].

        The four are the mean velocity to the knot, along and across, and a `Prediction`'s log odds.
        """
        present, covered, off_x, off_y, faster_x, faster_y = features[..., :6].split(1, -1)
        # Each analogue is judged twice: alone, and then in the light of all the others.
        itself = self.own(own).relu()
        each = (self.each(features) + self.own_to_each(itself).unsqueeze(1)).relu() * present
        whole = (self.all(each.sum(1) * (2 / ANALOGUES)) + self.own_to_all(itself)).relu()
        each = (self.again(each) + self.all_to_each(whole).unsqueeze(1)).relu()
        # Its future is bent back towards its own path, and by the difference in velocity.
        rejoin, carry = self.rejoin(each) * self.per_knot, self.carry(each)
        along = along + rejoin * off_x + carry * faster_x
        across = across + rejoin * off_y + carry * faster_y
        beyond = (self.knot_share - covered).relu()
        weight = (self.trust(each) * 2.0 - beyond * 30.0 - 3.0).sigmoid() * present
        # Where analogues disagree, the mean lies between their routes. Move it towards the median.
        total = weight.sum(1) + 1e-6
        dx = along - ((weight * along).sum(1) / total).unsqueeze(1)
        dy = across - ((weight * across).sum(1) / total).unsqueeze(1)
        apart = (dx * dx + dy * dy + 0.003).sqrt()
        spread = (weight * apart).sum(1) / total
        near = weight / apart
        near_total = near.sum(1) + 1e-6
        along, across = (near * along).sum(1) / near_total, (near * across).sum(1) / near_total
        middle = slice(KNOTS // 2, KNOTS // 2 + 1)
        trusted = (each * weight[..., middle]).sum(1) / (total[..., middle] + 0.02)
        last = self.all_to_last(whole) + self.trusted(trusted) + self.spread(spread * 3.0)
        # A typical path never quite stops, as ferries do: their calls are foreseen apart from it.
        heed = self.heed(each).sigmoid() * present
        pace = (heed * (pace - 0.5)).sum(1) / (heed.sum(1) + 0.05)
        last = last + self.pace_to_last(pace * 2.0)
        last = (last + self.along_to_last(along) + self.across_to_last(across)).relu()
        # What is not taken from the analogues is dead reckoning, and both get a correction.
        gate, speed = self.gate(last).sigmoid() * total / (total + 0.002), own[:, :1]
        answers = (
            (along - speed) * gate + speed + self.along(last) * 0.3,
            across * gate + self.across(last) * 0.3,
            pace * 5.0 + self.going(last),
            self.near(last) - spread * 4.0,
        )
        return torch.stack(answers, -1)


def export(model: Blend, path: Path) -> None:
    own, features = ("cases", OWN_FEATURES), ("cases", ANALOGUES, FEATURES)
    future = ("cases", ANALOGUES, KNOTS)
    save_onnx(model, path, own=own, features=features, along=future, across=future, pace=future)
