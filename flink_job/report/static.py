"""The report of a folder that `comove run` or `comove evaluate` has written."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import orjson

from flink_job.errors import UserError, writing
from flink_job.output.files import file_of, format_of, lines_of, whole_lines
from flink_job.output.results import EVENTS, FORMAT, REPORT, SUMMARY
from flink_job.report.document import document
from flink_job.report.events import event_blocks
from flink_job.report.land import patches_for
from flink_job.report.moments import MALFORMED, SHOWN_OUTPUTS, Line, rules_of
from flink_job.report.packing import block_of, pack
from flink_job.report.tiles import Tiles
from flink_job.report.verdict import verdict


def write_report(folder: Path, tiles: Tiles | None = None) -> Path:
    tiles = tiles or Tiles()
    about: Line = {"name": folder.resolve().name.encode(errors="replace").decode()}
    blocks: dict[str, str] = {}
    document(about, tiles)  # refuses bad tiles before the long part
    if evaluated := (folder / "evaluation.json").exists():
        about["evaluation"] = _evaluation(folder)
    if not evaluated or (folder / SUMMARY).exists():
        with finished_run(folder) as summary, _as_lines(folder) as lines:
            packed = pack(lines, summary)
            blocks, are_sampled = event_blocks(lines / "events.jsonl", folder / EVENTS)
            about |= {
                "rules": rules_of(summary["settings"]),
                "objects": summary["objects"],
                "clusters": summary["lines"]["clusters"],
                "predictor": summary["predictor"],
                "stride": packed.schedule.stride,
                "stops": packed.stops,
                "periods": packed.periods,
                "thinned": sorted(packed.thinned) + ["events"] * are_sampled,
            }
        blocks |= {
            "history": packed.history,
            "objects": packed.objects,
            "land": block_of(patches_for(packed.traffic)),
        }
        blocks |= {f"block-{k}": block for k, block in enumerate(packed.blocks)}
    with replacing(path := folder / REPORT) as file:
        file.write(document(about, tiles, blocks).encode())
    return path


@contextmanager
def _as_lines(folder: Path) -> Iterator[Path]:
    """A folder with the run's JSON Lines. The page is packed by seeking in them."""
    if format_of(folder) == "jsonl":
        yield folder
        return
    with writing(folder), tempfile.TemporaryDirectory(prefix=".comove-", dir=folder) as scratch:
        for output in (*SHOWN_OUTPUTS, "events"):
            if file_of(folder, output).exists():
                with Path(scratch, f"{output}.jsonl").open("wb") as file:
                    file.writelines(lines_of(folder, output))
        yield Path(scratch)


def _evaluation(folder: Path) -> Line:
    plots, tables = sorted(folder.glob("*.svg")), folder / "tables.md"
    try:
        sentences = verdict(orjson.loads((folder / "evaluation.json").read_bytes())["tables"])
    except MALFORMED:
        raise UserError(
            f"{folder}/evaluation.json is not as comove wrote it; restore it or evaluate again"
        ) from None
    return {
        "verdict": sentences,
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
            _check_whole(file_of(folder, output), summary["lines"][output])
        yield summary
    except MALFORMED:
        raise UserError(
            f"the results in {folder} are not as comove wrote them; restore them or run again"
        ) from None


def _check_whole(path: Path, written: int) -> None:
    if not path.exists():
        raise UserError(f"{path.parent} lacks {path.name}; restore it or run again")
    if (lines := whole_lines(path)) != written:
        raise UserError(
            f"{path} has {lines:,} whole lines, but the run wrote {written:,}; "
            "restore it or run again"
        )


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
