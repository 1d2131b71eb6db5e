"""A run's folder of results. It holds `summary.json` if and only if the run has finished."""

import fcntl
import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from flink_job.errors import UserError, writing
from flink_job.output.counts import LEARNING, LEVELS, accounts
from flink_job.output.event_table import write_csv
from flink_job.output.files import created, format_of
from flink_job.output.lines import COUNTS, OUTPUTS, Chunk
from flink_job.settings import Settings

FORMAT = 1
SUMMARY = "summary.json"
REPORT = "report.html"
EVENTS = "events.csv"
# What `comove report` derives goes with the results, or it would pass for that of the next run.
RUN_FILES = (
    *(SUMMARY, REPORT, "clusters.geojson", "forecasts.geojson"),
    *(EVENTS, "events.geojson", "events.xlsx"),
    *(f"{output}.jsonl" for output in OUTPUTS),
)


def run_files_in(path: Path, output_format: str = "jsonl", inputs: Sequence[str] = ()) -> list[str]:
    """The names that a run in this format takes, or takes over from the folder's earlier run."""
    earlier, tables = format_of(path), [f"{output}.parquet" for output in OUTPUTS]
    names = [*RUN_FILES, *(tables if "parquet" in (output_format, earlier) else ())]
    read = set(map(os.path.realpath, inputs))
    for name in names:
        place = os.path.realpath(path / name)
        in_read_folder = any(map(Path(place).is_relative_to, read)) and Path(place).exists()
        if place in read or (in_read_folder and name in tables and earlier != "parquet"):
            raise UserError(f"the results would replace the input {path / name}; change --out")
    return names


@dataclass(frozen=True)
class OutputFolder:
    """Files are made in `scratch` and published together. The first name marks a finished set."""

    path: Path
    scratch: Path
    names: Sequence[str]
    claimed: float = field(default_factory=time.monotonic)

    def publish(self) -> None:
        """Only now do earlier results give way. A signal waits, as it reaches no other thread."""
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self._replace).result()

    def _replace(self) -> None:
        (self.path / self.names[0]).unlink(missing_ok=True)
        for name in reversed(self.names):
            if (self.scratch / name).exists():
                (self.scratch / name).replace(self.path / name)
            else:
                (self.path / name).unlink(missing_ok=True)


@contextmanager
def locked(path: Path, flag: str) -> Iterator[None]:
    """Make the folder that this flag names, and keep any other comove out of it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"{flag} {path}: cannot make this folder ({error.strerror})") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another comove is writing to {path}; choose another {flag}") from None
        yield
    finally:
        os.close(lock)


@contextmanager
def output_folder(path: Path, names: Sequence[str], overwrite: bool) -> Iterator[OutputFolder]:
    """Claim a folder for files of these names. Other files in it are left alone."""
    path, existed = path.absolute(), path.exists()
    with locked(path, "--out"):
        if not overwrite and (taken := [name for name in names if (path / name).exists()]):
            raise UserError(f"{path} already holds {taken[0]}; add --overwrite or change --out")
        scratch = path / ".comove-unfinished"
        shutil.rmtree(scratch, ignore_errors=True)  # left by a run that was killed
        scratch.mkdir()
        try:
            with writing(path):
                yield OutputFolder(path, scratch, names)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if not existed and not any(path.iterdir()):
                path.rmdir()


def write_results(
    folder: OutputFolder,
    chunks: Iterable[Chunk],
    settings: Settings,
    facts: dict[str, Any],
    output_format: str = "jsonl",
) -> dict[str, Any]:
    """Publish the chunks, which come in order for each output, and return the summary."""
    optional = {
        "positions": settings.positions,
        "tracks": settings.tracks,
        "alerts": settings.alerts,
        "events": settings.events,
    }
    lines = {output: 0 for output in OUTPUTS if optional.get(output, True)}
    counts, learning = Counter[str](), dict.fromkeys(LEARNING)
    with ExitStack() as stack:
        files = {
            output: stack.enter_context(_created(folder, f"{output}.{output_format}"))
            for output in lines
        }
        for chunk in chunks:
            if chunk.output == COUNTS:
                for key, count in orjson.loads(chunk.lines).items():
                    if key in LEARNING:
                        learning[key] = count
                    elif key in LEVELS:
                        counts[key] = max(counts[key], count or 0)
                    else:
                        counts[key] += count
            else:
                files[chunk.output](chunk.lines)
                lines[chunk.output] += chunk.lines.count(b"\n")
    if settings.events:
        with writing(folder.path / EVENTS):
            write_csv(folder.scratch, folder.scratch / EVENTS)
    summary = {
        "format": FORMAT,
        **facts,
        "settings": settings.describe(),
        **accounts(counts),
        "job_seconds": round(time.monotonic() - folder.claimed, 1),
        "lines": lines,
        **learning,
        "most_live_objects": counts["live_objects"],
        "most_live_clusters": counts["live_clusters"],
    }
    with _created(folder, SUMMARY) as write:
        write(json.dumps(summary, indent=2).encode() + b"\n")
    folder.publish()
    return summary


@contextmanager
def _created(folder: OutputFolder, name: str) -> Iterator[Callable[[bytes], None]]:
    """A failure names the file as the user would see it."""
    with created(folder.scratch / name) as write:
        yield writing(folder.path / name)(write)
