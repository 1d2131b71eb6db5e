"""The report of a folder that `comove run` or `comove evaluate` has written."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import orjson

from flink_job.errors import UserError, writing
from flink_job.output.results import FORMAT, REPORT, SUMMARY
from flink_job.report import DEFAULT_TILES
from flink_job.report.document import document
from flink_job.report.moments import MALFORMED, Line
from flink_job.report.packing import pack


def write_report(folder: Path, tiles: str = DEFAULT_TILES) -> Path:
    about: Line = {"name": folder.resolve().name.encode(errors="replace").decode()}
    blocks = {}
    document(about, tiles)  # refuses bad tiles before the long part
    if evaluated := (folder / "evaluation.json").exists():
        about["evaluation"] = _evaluation(folder)
    if not evaluated or (folder / SUMMARY).exists():
        with finished_run(folder) as summary:
            packed = pack(folder, summary)
            about |= {
                "settings": {key: summary["settings"][key] for key in ("distance", "min-size")},
                "objects": summary["objects"],
                "predictor": summary["predictor"],
                "step": packed.schedule.step,
                "horizon": packed.schedule.horizon,
                "stride": packed.schedule.stride,
                "stops": packed.stops,
                "periods": packed.periods,
                "thinned": sorted(packed.thinned),
            }
        blocks = {"history": packed.history}
        blocks |= {f"block-{k}": block for k, block in enumerate(packed.blocks)}
    with replacing(path := folder / REPORT) as file:
        file.write(document(about, tiles, blocks).encode())
    return path


def _evaluation(folder: Path) -> Line:
    plots, tables = sorted(folder.glob("*.svg")), folder / "tables.md"
    return {
        "plots": {path.stem: base64.b64encode(path.read_bytes()).decode() for path in plots},
        "tables": tables.read_text("utf-8", "replace") if tables.exists() else "",
    }


@contextmanager
def finished_run(folder: Path) -> Iterator[Line]:
    """Yields the summary, and explains what goes wrong while the run's files are read."""
    if not (folder / SUMMARY).is_file():
        raise UserError(f"{folder} holds no finished run (no {SUMMARY}); give the --out of one")
    try:
        summary = orjson.loads((folder / SUMMARY).read_bytes())
        if summary["format"] > FORMAT:
            raise UserError(f"{folder} was written by a later comove; upgrade to read it")
        for output in summary["lines"].keys() - {"positions", "rejects"}:
            if not (folder / f"{output}.jsonl").exists():
                raise UserError(f"{folder} lacks {output}.jsonl; restore it or run again")
        yield summary
    except MALFORMED as error:
        raise UserError(
            f"the results in {folder} are not as comove wrote them "
            f"({type(error).__name__}: {error}); restore them or run again"
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only when it is complete."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with writing(path), partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
