"""The file of one output in a run's folder, in either format, written and read as lines."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from flink_job.output.parquet import ParquetLines, json_blocks, row_count
from flink_job.settings import OUTPUT_FORMATS

_READ_BYTES = 4 << 20


@contextmanager
def created(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Plain files are unbuffered, so that an error comes from the write that caused it."""
    if path.suffix == ".parquet":
        with closing(ParquetLines(path, path.stem)) as rows:
            yield rows.write
        return

    def write(data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[file.write(left) :]

    with path.open("wb", buffering=0) as file:
        yield write


def format_of(folder: Path) -> str:
    """Every run writes rejects. Any other Parquet file may be the user's own."""
    has = {suffix: (folder / f"rejects.{suffix}").exists() for suffix in OUTPUT_FORMATS}
    return "parquet" if has["parquet"] and not has["jsonl"] else "jsonl"


def file_of(folder: Path, output: str) -> Path:
    return folder / f"{output}.{format_of(folder)}"


def lines_of(folder: Path, output: str) -> Iterator[bytes]:
    """An output that the run did not write has none."""
    if not (path := file_of(folder, output)).exists():
        return
    if path.suffix == ".parquet":
        for block in json_blocks(path):
            yield from block.splitlines(keepends=True)
    else:
        with path.open("rb") as lines:
            yield from lines


def whole_lines(path: Path) -> int:
    if path.suffix == ".parquet":
        return row_count(path)
    lines, last = 0, b""
    with path.open("rb") as file:
        while text := file.read(_READ_BYTES):
            lines, last = lines + text.count(b"\n"), text[-1:]
    return lines + (last == b"}")  # an editor may drop the last line's end
