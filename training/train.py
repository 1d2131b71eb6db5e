"""From report files to a model folder."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from flink_job.errors import UserError
from flink_job.output.results import OutputFolder, output_folder
from flink_job.predictors import bundle, trained
from flink_job.predictors.bundle import FILES
from flink_job.predictors.paths import SAMPLE_S, Paths
from flink_job.reading import read_input
from flink_job.settings import Settings
from flink_job.units import format_time

from . import card
from .examples import Examples, validation_start_ms
from .history import History
from .route_mining import Miner, mine_here, mine_routes
from .sampling import latest, sampled

_RETIRED = ("blend.onnx", "calibration.json")  # of format 1
_FILES = (bundle.FILE_NAME, *FILES.values(), card.FILE_NAME, *_RETIRED)


def train(
    paths: Sequence[str],
    out: Path,
    settings: Settings,
    *,
    until_ms: int | None,
    predictor: str | None = None,
    seed: int,
    on_flink: bool = False,
    overwrite: bool,
    say: Callable[[str], None],
) -> None:
    """For one predictor, or for all."""
    wanted = [predictor] if predictor else list(FILES)
    if "gru" in wanted and not all(map(importlib.util.find_spec, ("torch", "onnxscript"))):
        raise UserError(
            'training gru needs torch; in comove\'s folder, run uv pip install ".[train]". '
            "With --predictor auto, it needs none"
        )
    if not settings.horizon_ms:
        raise UserError("--horizon must be above 0min to train a model")
    with (
        output_folder(out, (*_FILES, trained.FILE_NAME), overwrite) as folder,
        read_input(paths, settings, folder.scratch) as source,
    ):
        end_ms = source.last_ms + 1 if until_ms is None else until_ms
        history = History.of(source.batches(until_ms=end_ms), settings)
        say(f"Read {source.rows:,} reports; learning from {len(history.points.time_ms):,}")
        miner = _flink_miner(folder, settings) if on_flink else mine_here
        model, facts = _learn(history, folder.scratch, settings, wanted, seed, miner, say)
        card.write_card(model, history, paths, facts)
        trained.write_trained(folder.scratch, settings)
        folder.publish()
    say(f"Wrote {out}; use it with --model {out}")


def _learn(
    history: History,
    folder: Path,
    settings: Settings,
    wanted: Sequence[str],
    seed: int,
    miner: Miner,
    say: Callable[[str], None],
) -> tuple[bundle.Bundle, dict[str, str]]:
    """Write the model's files, and return the facts for its card."""
    random = np.random.default_rng(seed)
    everything, times_ms = Examples.of(history, random), history.points.time_ms
    split_ms = validation_start_ms(everything)
    training = Examples.of(history.during(0, split_ms), random)
    model = bundle.Bundle(
        folder,
        trained_from=format_time(times_ms.min()),
        trained_until=format_time(times_ms.max()),
        horizon_s=settings.horizon_ms / 1000,
        reach_s=(settings.horizon_ms + settings.max_gap_ms) / 1000,
        typical_speed_mps=training.typical_speed_mps(),
        top_speed_mps=everything.top_speed_mps(),
    )
    model.save()
    facts = {}
    if "gru" in wanted:
        from .gru_fit import train_gru

        validation = Examples.of(history.during(split_ms, times_ms.max() + 1), random)
        error_m = train_gru(training, validation, model, seed, random, say)
        facts["`gru`"] = (
            f"{len(training.rows):,} examples, seed {seed}; validation error {error_m:,.0f} m "
            f"on {len(validation.rows):,} examples from {format_time(split_ms)}"
        )
    paths = sampled(history, model.reach_s)
    if "auto" in wanted:
        facts["`auto`"] = (
            f"remembers {_remember(paths, model) * SAMPLE_S / 3600:,.0f} hours of track"
        )
    if "routes" in wanted:
        say("Mining routes")
        share = (_mine(paths, model, miner).support > 0).sum() / (paths.support > 0).sum().clip(1)
        facts["`routes`"] = f"its patterns are {share:.0%} of the tracks under way"
    return model, facts


def _remember(paths: Paths, model: bundle.Bundle) -> int:
    """Returns how many samples."""
    paths = latest(paths, model.reach_s)
    paths.save(model.folder / FILES["auto"])
    return len(paths.support)


def _mine(paths: Paths, model: bundle.Bundle, miner: Miner) -> Paths:
    patterns = mine_routes(paths, model.typical_speed_mps, model.reach_s, miner)
    latest(patterns, model.reach_s).save(model.folder / FILES["routes"])
    return patterns


def _flink_miner(folder: OutputFolder, settings: Settings) -> Miner:
    from flink_job.runtime.local import Jvm, local_environment

    from .route_job import mine_on_flink

    environment = local_environment(Jvm.start(folder.path / "flink.log"), settings, folder.scratch)
    return functools.partial(mine_on_flink, environment, folder.scratch)
