"""The network of `gru`: GRU-FLP."""

from pathlib import Path

import torch
from torch import Tensor, nn

from flink_job.predictors.gru import LEGS

from .export import save_onnx

HIDDEN, DENSE = 150, 50
_LEG_S, _AHEAD_S = 60.0, 600.0  # typical values, which scale the inputs


class GruFlp(nn.Module):
    """Each leg comes with the time to the next position; for the last leg that is the time ahead.

    So only the last cell depends on the time ahead, and its recurrent product is shared by all.
    """

    def __init__(self, speed_mps: float) -> None:
        super().__init__()
        self.speed_mps = speed_mps  # a typical speed
        self.gru = nn.GRU(4, HIDDEN, batch_first=True)
        self.dense = nn.Linear(HIDDEN, DENSE)
        self.out = nn.Linear(DENSE, 2)

    def forward(self, legs: Tensor, ahead_s: Tensor) -> Tensor:
        """From `recent_legs` and [case, time] to moves [case, time, 2] in metres."""
        seconds = legs[..., 2:]
        steps = torch.cat(
            (legs[..., :2] / seconds.clamp(min=1e-3) / self.speed_mps, seconds / _LEG_S), -1
        )
        _, state = self.gru(torch.cat((steps[:, :-1], seconds[:, 1:] / _AHEAD_S), -1))
        state, ahead = state[0, :, None], ahead_s[..., None]
        weights = self.gru.weight_ih_l0
        # Gate by gate: reset, update, new. What is shared is summed before it meets the times.
        given = (steps[:, -1:] @ weights[:, :3].T + self.gru.bias_ih_l0).chunk(3, -1)
        held = (state @ self.gru.weight_hh_l0.T + self.gru.bias_hh_l0).chunk(3, -1)
        timed = [ahead / _AHEAD_S * weights[:, 3].view(3, -1)[k] for k in range(3)]
        reset, update = (torch.sigmoid(given[k] + held[k] + timed[k]) for k in (0, 1))
        new = torch.tanh(given[2] + timed[2] + reset * held[2])
        final = new + update * (state - new)
        return self.out(torch.relu(self.dense(final))) * self.speed_mps * ahead


def export(model: GruFlp, path: Path) -> None:
    save_onnx(model, path, legs=("cases", LEGS, 3), ahead_s=("cases", "times"))
