"""From report files to a model folder."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from flink_job.alerts import probability
from flink_job.errors import UserError
from flink_job.output.results import OutputFolder, output_folder
from flink_job.predictors import auto, bundle, gru, routes
from flink_job.predictors.analogues import Analogues
from flink_job.predictors.paths import Paths
from flink_job.reading import Input, read_input
from flink_job.settings import Settings
from flink_job.tracks.tracks import HISTORY_MS
from flink_job.units import format_time

from . import blend_model, card, gru_model
from .blend_fit import fit_blend, refit_blend
from .calibration import calibrate
from .examples import Examples, validation_start_ms
from .gru_fit import fit_gru
from .history import History
from .route_mining import Miner, mine_here, mine_routes
from .sampling import latest, sampled

_FILES = (
    bundle.FILE_NAME,
    auto.NETWORK_FILE,
    auto.PATHS_FILE,
    gru.FILE_NAME,
    routes.FILE_NAME,
    probability.FILE_NAME,
    card.FILE_NAME,
)


def train(
    paths: Sequence[str],
    out: Path,
    settings: Settings,
    *,
    until_ms: int | None,
    seed: int,
    on_flink: bool = False,
    overwrite: bool,
    say: Callable[[str], None],
) -> None:
    if not settings.horizon_ms:
        raise UserError("--horizon must be above 0min to train a model")
    with (
        output_folder(out, _FILES, overwrite) as folder,
        read_input(paths, settings, folder.scratch) as source,
    ):
        end_ms = source.last_ms + 1 if until_ms is None else until_ms
        history = History.of(source.batches(until_ms=end_ms), settings)
        say(f"Read {source.rows:,} reports; learning from {len(history.points.time_ms):,}")
        miner = _flink_miner(folder, settings) if on_flink else mine_here
        model, facts = _learn(source, history, folder.scratch, settings, seed, miner, say)
        card.write_card(model, history, paths, facts)
        folder.publish()
    say(f"Wrote {out}; use it with --model {out}")


def _learn(
    source: Input,
    history: History,
    folder: Path,
    settings: Settings,
    seed: int,
    miner: Miner,
    say: Callable[[str], None],
) -> tuple[bundle.Bundle, dict[str, str]]:
    """First a whole model from the time before the validation period; then it takes in the rest."""
    random, device = np.random.default_rng(seed), "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    everything, times_ms = Examples.of(history, random), history.points.time_ms
    split_ms = validation_start_ms(everything)
    training = Examples.of(history.during(0, split_ms), random)
    validation = Examples.of(history.during(split_ms, times_ms.max() + 1), random)
    model = bundle.Bundle(
        folder,
        trained_from=format_time(times_ms.min()),
        trained_until=format_time(split_ms),
        horizon_s=settings.horizon_ms / 1000,
        reach_s=(settings.horizon_ms + settings.max_gap_ms) / 1000,
        typical_speed_mps=training.typical_speed_mps(),
        top_speed_mps=everything.top_speed_mps(),
    )
    model.save()

    say(f"Training the GRU on {device.upper()}: {len(training.rows):,} examples")
    recurrent, gru_error_m = fit_gru(training, validation, model.reach_s, device, random, say)
    gru_model.export(recurrent, folder / gru.FILE_NAME)

    say("Training the blend of analogues")
    earlier = sampled(training.history, model.reach_s)
    analogues = _remember(earlier, model)
    blend, blend_error_m = fit_blend(training, validation, analogues, device, random, say)
    blend_model.export(blend, folder / auto.NETWORK_FILE)

    say("Calibrating probabilities on the validation period")
    _mine(earlier, model, miner)
    period_ms = range(split_ms, int(times_ms.max()) + 1)
    batches = functools.partial(source.batches, split_ms - HISTORY_MS, period_ms.stop)
    cases = calibrate(batches, period_ms, settings, folder)

    say("Taking in the validation period")
    paths = sampled(history, model.reach_s)
    refit_blend(blend, everything, _remember(paths, model), random)
    blend_model.export(blend, folder / auto.NETWORK_FILE)

    say("Mining routes")
    patterns = _mine(paths, model, miner)

    model = dataclasses.replace(model, trained_until=format_time(times_ms.max()))
    model.save()
    share = (patterns.support > 0).sum() / (paths.support > 0).sum().clip(1)
    return model, {
        "Training": f"{len(training.rows):,} examples, seed {seed}",
        "Validation": f"{len(validation.rows):,} examples, from {format_time(split_ms)}",
        "`auto`": f"validation error {blend_error_m:,.0f} m; then trained on the whole period",
        "`gru`": f"validation error {gru_error_m:,.0f} m",
        "`routes`": f"its patterns are {share:.0%} of the tracks under way",
        "Probabilities": _fitted(settings, cases),
    }


def _remember(paths: Paths, model: bundle.Bundle) -> Analogues:
    paths = latest(paths, model.reach_s)
    paths.save(model.folder / auto.PATHS_FILE)
    return Analogues(paths, model.typical_speed_mps, model.reach_s)


def _mine(paths: Paths, model: bundle.Bundle, miner: Miner) -> Paths:
    patterns = mine_routes(paths, model.typical_speed_mps, model.reach_s, miner)
    latest(patterns, model.reach_s).save(model.folder / routes.FILE_NAME)
    return patterns


def _fitted(settings: Settings, cases: int) -> str:
    if not cases:
        return "none: the validation period holds too few clusters"
    flags = probability.fitted_for(settings)
    shown = (f"--{flag} {value}" for flag, value in flags.items() if value and flag != "predictor")
    return f"fitted on {cases:,} forecast clusters, for `{' '.join(shown)}`"


def _flink_miner(folder: OutputFolder, settings: Settings) -> Miner:
    from flink_job.runtime.local import Jvm, local_environment

    from .route_job import mine_on_flink

    environment = local_environment(Jvm.start(folder.path / "flink.log"), settings, folder.scratch)
    return functools.partial(mine_on_flink, environment, folder.scratch)
