"""Fit the network to lessons."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from flink_job.predictors.analogues import KNOTS_S

from .lessons import Lessons
from .model import General

_BATCH, _RATE = 256, 3e-3
_STOPS, _MISSES, _SHARES = 0.08, 0.01, 0.01  # their weights in the loss, beside the error's 1


def tensors_of(streams: Sequence[Lessons], device: str) -> list[Tensor]:
    """The last is each example's unit over its stream's usual one, so that all streams count."""
    parts = []
    for evidence, true, under_way, unit_mps, _ in streams:
        weight = (unit_mps / np.quantile(unit_mps.astype(np.float32), 0.7)).clip(max=3)
        arrays = (*evidence, true, under_way, weight)
        parts.append([torch.from_numpy(each).to(device, torch.half) for each in arrays])
    return [torch.cat(each) for each in zip(*parts, strict=True)]


def loss_of(model: General, tensors: Sequence[Tensor], rows: Tensor, discount: Tensor) -> Tensor:
    *evidence, true, under_way, weight = (each[rows].float() for each in tensors)
    known, true = true[..., 0].isfinite() * discount, true.nan_to_num(0, 0, 0)
    answers, shares = model(*evidence)
    x, y, going, log_miss = answers.unbind(-1)
    errors = ((x - true[..., 0]) ** 2 + (y - true[..., 1]) ** 2 + 1e-6).sqrt()
    stops = binary_cross_entropy_with_logits(going, under_way, reduction="none")
    misses = log_miss + errors.detach() * (-log_miss.clamp(min=-6)).exp()
    loss = ((errors * weight[:, None] + _STOPS * stops + _MISSES * misses) * known).mean()
    # An analogue's share is the chance that the object will go on as it did.
    along, across = evidence[2] - true[:, None, :, 0], evidence[3] - true[:, None, :, 1]
    apart = ((along**2 + across**2 + 1e-6).sqrt() * known[:, None]).sum(-1)
    fits = -10 * apart / (known.sum(-1, keepdim=True) + 1e-3)
    return loss - _SHARES * (shares.log_softmax(-1) + fits).logsumexp(-1).mean()


def fit(model: General, tensors: Sequence[Tensor], steps: int, say: Callable[[str], None]) -> None:
    device = tensors[0].device
    knots_s = torch.tensor(KNOTS_S, device=device)
    # Errors are velocities: the first knots count less for their noise, the last for their rarity.
    discount = knots_s / (knots_s + 90) * (1200 / knots_s).clamp(max=1)
    optimiser = torch.optim.AdamW(
        model.parameters(), _RATE, (0.9, 0.98), weight_decay=0.03, fused=True
    )
    mean_loss = torch.zeros((), device=device)
    for done in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = _RATE * min(done / (0.03 * steps), 1 - (done - 1) / steps)
        rows = torch.randint(len(tensors[0]), (_BATCH,), device=device)
        optimiser.zero_grad()
        loss = loss_of(model, tensors, rows, discount)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.3, foreach=True)
        optimiser.step()
        mean_loss.lerp_(loss.detach(), 0.01)
        if done % -(-steps // 10) == 0:
            say(f"step {done:,} of {steps:,}: loss {mean_loss.item():.4f}")
