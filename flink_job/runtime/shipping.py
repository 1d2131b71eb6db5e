"""Carry a model to the TaskManagers inside the job, so that they need no shared folder."""

import hashlib
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from flink_job.cache import cache_folder
from flink_job.predictors.bundle import Bundle
from flink_job.settings import Settings


def with_shipped_model(settings: Settings) -> Settings:
    if settings.model is None or settings.predictor == "kinematic":
        return settings
    return replace(settings, model=_Shipped(Bundle.open(settings.model).folder))


class _Shipped(str):
    """A model's folder. When Flink sends an operator, this arrives as the path of a local copy."""

    def __reduce__(self) -> tuple[Any, ...]:
        files = sorted(path for path in Path(self).iterdir() if path.is_file())
        return _local_copy, ({path.name: path.read_bytes() for path in files},)


def _local_copy(files: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(name.encode() + hashlib.sha256(content).digest())
    folder = cache_folder("models") / digest.hexdigest()[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (copy := Path(scratch, "model")).mkdir()
            for name, content in files.items():
                (copy / name).write_bytes(content)
            with suppress(OSError):  # another task was quicker
                copy.rename(folder)
    return str(folder)
