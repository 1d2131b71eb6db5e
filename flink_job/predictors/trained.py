"""The settings that a model was trained with. Their file also serves as a `--config`."""

import json
from collections.abc import Mapping
from pathlib import Path

from flink_job.errors import UserError
from flink_job.predictors.bundle import Bundle
from flink_job.settings import Settings, read_settings_file
from flink_job.settings.alerting import CALIBRATED

FILE_NAME = "settings.toml"

_KEPT = (*CALIBRATED, "max-speed", "skip-kinds", "skip-berths", "mmsi")


def write_trained(folder: Path, settings: Settings) -> None:
    """The horizon is the longest that the model serves, so it counts only if it is short."""
    described = settings.describe()
    flags = (*_KEPT, "horizon") if settings.horizon_ms < Settings().horizon_ms else _KEPT
    values = {flag: described[flag] for flag in flags if described[flag] is not None}
    lines = (
        f"{flag} = {json.dumps(value, ensure_ascii=False)}\n" for flag, value in values.items()
    )
    (folder / FILE_NAME).write_text("".join(lines), encoding="utf-8")


def over_trained(given: Mapping[str, object]) -> dict[str, object]:
    """The given settings, laid over those of their model unless they name a profile."""
    if not given.get("model") or given.get("profile"):
        return dict(given)
    return {**_trained(Bundle.open(str(given["model"])).folder), **given}


def _trained(folder: Path) -> dict[str, object]:
    if (folder / FILE_NAME).exists():
        return read_settings_file(folder / FILE_NAME)
    if not (path := folder / "calibration.json").exists():  # where format 1 had them
        return {}
    try:
        entries = json.loads(path.read_bytes())["calibrations"]
        return {flag: entry["fitted_for"][flag] for entry in entries[:1] for flag in CALIBRATED}
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged; train the model again") from None
