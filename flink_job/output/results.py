"""A run's folder of results. It holds `summary.json` if and only if the run has finished."""

import fcntl
import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from flink_job.errors import UserError
from flink_job.output.lines import COUNTS, OUTPUTS, Chunk
from flink_job.settings import Settings

FORMAT = 1
SUMMARY = "summary.json"
REPORT = "report.html"
# What `comove report` derives goes with the results, or it would pass for that of the next run.
RUN_FILES = (
    *(SUMMARY, REPORT, "clusters.geojson", "forecasts.geojson"),
    *(f"{output}.jsonl" for output in OUTPUTS),
)


@dataclass(frozen=True)
class OutputFolder:
    """Files are made in `scratch` and published together. The first name marks a finished set."""

    path: Path
    scratch: Path
    names: Sequence[str]
    claimed: float = field(default_factory=time.monotonic)

    def discard_old(self) -> None:
        for name in self.names:
            (self.path / name).unlink(missing_ok=True)

    def publish(self) -> None:
        self.discard_old()
        for name in reversed(self.names):
            if (self.scratch / name).exists():
                (self.scratch / name).replace(self.path / name)


@contextmanager
def output_folder(path: Path, names: Sequence[str], overwrite: bool) -> Iterator[OutputFolder]:
    """Claim a folder for files of these names. Other files in it are left alone."""
    path, existed = path.absolute(), path.exists()
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"--out {path}: cannot make this folder ({error.strerror})") from None
    with ExitStack() as stack:
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another comove is writing to {path}; choose another --out") from None
        if not overwrite and (taken := [name for name in names if (path / name).exists()]):
            raise UserError(f"{path} already holds {taken[0]}; add --overwrite or change --out")
        scratch = path / ".comove-unfinished"
        shutil.rmtree(scratch, ignore_errors=True)  # left by a run that was killed
        scratch.mkdir()
        try:
            yield OutputFolder(path, scratch, names)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if not existed and not any(path.iterdir()):
                path.rmdir()


def write_results(
    folder: OutputFolder, chunks: Iterable[Chunk], settings: Settings, facts: dict[str, Any]
) -> dict[str, Any]:
    """Publish the chunks, which come in order for each output, and return the summary."""
    optional = {
        "positions": settings.positions,
        "tracks": settings.tracks,
        "alerts": settings.alerts,
    }
    lines = {output: 0 for output in OUTPUTS if optional.get(output, True)}
    counts = Counter[str]()
    with ExitStack() as stack:
        files = {
            output: stack.enter_context((folder.scratch / f"{output}.jsonl").open("wb"))
            for output in lines
        }
        for chunk in chunks:
            if chunk.output == COUNTS:
                for key, count in orjson.loads(chunk.lines).items():
                    is_level = key.startswith("live_")
                    counts[key] = max(counts[key], count) if is_level else counts[key] + count
            else:
                files[chunk.output].write(chunk.lines)
                lines[chunk.output] += chunk.lines.count(b"\n")
    reasons = {
        key.removeprefix("rejected."): count
        for key, count in sorted(counts.items())
        if key.startswith("rejected.")
    }
    rejected = sum(reasons.values())
    summary = {
        "format": FORMAT,
        **facts,
        "settings": settings.describe(),
        "reports": {
            "read": counts["read"],
            "used": counts["read"] - rejected,
            "rejected": rejected,
        },
        "rejected_by_reason": reasons,
        "job_seconds": round(time.monotonic() - folder.claimed, 1),
        "lines": lines,
        "alerts": {key: counts[f"alerts.{key}"] for key in ("raised", "confirmed", "withdrawn")},
        "most_live_objects": counts["live_objects"],
        "most_live_clusters": counts["live_clusters"],
        **{
            key: counts[key]
            for key in ("issue_times", "predictions", "fallbacks", "crowded_slices")
        },
    }
    (folder.scratch / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    folder.publish()
    return summary
