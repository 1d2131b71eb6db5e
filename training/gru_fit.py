"""Fit the GRU. The validation examples decide when to stop."""

import copy
from collections.abc import Callable

import numpy as np
import torch

from flink_job.kernels import F32
from flink_job.predictors.base import recent_legs
from flink_job.predictors.bundle import FILES, Bundle
from flink_job.predictors.gru import LEGS

from .examples import Examples
from .gru_model import GruFlp, export
from .history import true_moves

_EPOCH_EXAMPLES = 100_000
_MAX_EPOCHS, _PATIENCE = 20, 5
_BATCH, _TIMES_AHEAD = 256, 6


def train_gru(
    training: Examples,
    validation: Examples,
    model: Bundle,
    seed: int,
    random: np.random.Generator,
    say: Callable[[str], None],
) -> float:
    """Write the model's GRU, and return its mean validation error."""
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    say(f"Training the GRU on {device.upper()}: {len(training.rows):,} examples")
    recurrent, error_m = _fit(training, validation, model.reach_s, device, random, say)
    export(recurrent, model.folder / FILES["gru"])
    return error_m


def _fit(
    training: Examples,
    validation: Examples,
    reach_s: float,
    device: str,
    random: np.random.Generator,
    say: Callable[[str], None],
) -> tuple[GruFlp, float]:
    """The best model, and its mean validation error."""
    model = GruFlp(training.typical_speed_mps()).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    batches = -(-min(len(training.rows), _EPOCH_EXAMPLES) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=batches * _MAX_EPOCHS, pct_start=0.1
    )
    held_out = _tensors(_draw(validation, reach_s, random), device)
    best, best_error_m, best_epoch = model, float("inf"), 0
    for epoch in range(1, _MAX_EPOCHS + 1):
        for legs, ahead_s, moves_m in _tensors(_draw(training, reach_s, random), device):
            # Error grows with the time ahead; unweighted, the first minutes would hardly count.
            loss = (_errors_m(model(legs, ahead_s), moves_m) / (ahead_s + 60)).mean()
            optimiser.zero_grad()
            (loss / model.speed_mps).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            total_m = sum(_errors_m(model(x, ahead), y).sum().item() for x, ahead, y in held_out)
        error_m = total_m / max(1, sum(y[..., 0].isfinite().sum().item() for _, _, y in held_out))
        say(f"  epoch {epoch:>2} of at most {_MAX_EPOCHS}: validation error {error_m:,.0f} m")
        if error_m < best_error_m:
            best, best_error_m, best_epoch = copy.deepcopy(model), error_m, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best.cpu(), best_error_m


def _draw(examples: Examples, reach_s: float, random: np.random.Generator) -> tuple[F32, F32, F32]:
    """Legs, times ahead and true moves. Short times are drawn more often than long ones."""
    (_, points), rows, ends, _ = examples.at_most(_EPOCH_EXAMPLES, random)
    ahead_s = (1 + (reach_s - 1) * random.random((len(rows), _TIMES_AHEAD)) ** 1.5).astype("f4")
    return recent_legs(points, rows, LEGS), ahead_s, true_moves(points, rows, ends, ahead_s)


def _tensors(arrays: tuple[F32, ...], device: str) -> list[tuple[torch.Tensor, ...]]:
    return list(zip(*(torch.from_numpy(a).to(device).split(_BATCH) for a in arrays), strict=True))


def _errors_m(predicted: torch.Tensor, true: torch.Tensor) -> torch.Tensor:
    """Distances, and zero where the truth is not known."""
    return (predicted - true.nan_to_num()).norm(dim=-1) * true[..., 0].isfinite()
