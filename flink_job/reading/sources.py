"""From paths to streams of bytes: folders, archives and compression."""

import gzip
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from flink_job.errors import UserError
from flink_job.output.files import file_of
from flink_job.output.results import SUMMARY, run_files_in

_DATA_SUFFIX = re.compile(
    r"(\.(csv|tsv|psv|tab|txt|dat|log|plt|(geo|nd)?jsonl?|nmea|nm4|ais|parquet|pq|gz|zst|zip"
    r"|gpx|geoparquet|geojsons|tar|tgz|bz2|xz|7z|rar|[\d_-]+))?",
    re.IGNORECASE,
)
_PAPERWORK = re.compile(r"readme|licen[cs]e|notice", re.IGNORECASE)
_OTHER_PACKING = re.compile(rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a")
_MAX_NESTING = 4


@dataclass(frozen=True)
class Source:
    path: PurePath  # goes on inside archives
    stream: io.BufferedReader
    found: bool  # in a folder or an archive, not named by the user

    @property
    def name(self) -> str:
        return printable(str(self.path))


def printable(text: str) -> str:
    """File names and flags may hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def failures_of(path: PurePath) -> Iterator[None]:
    """What goes wrong in here is a fault of this file."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(f"cannot read {path}: {error}; check --encoding") from None
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        tarfile.TarError,
        pa.ArrowException,
    ) as error:
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        cause = re.split("[^ -~]", str(error))[0].strip()
        raise UserError(f"{path} is damaged or cut short ({cause}); get a new copy") from None


def sources(paths: Sequence[str], left_out: list[str]) -> Generator[Source]:
    """Each stream is open until the next is asked for. Files of other kinds go to `left_out`."""
    for path in paths:
        if not path or not os.path.exists(path):  # noqa: PTH110 (Path raises for a name too long)
            raise UserError(f"{path}: no such file or folder")
    seen = set[Path]()
    for named in map(Path, paths):
        for file in _walk(named, seen):
            if file == named or _is_wanted(file, left_out):
                with failures_of(file), file.open("rb") as stream:
                    yield from _unpacked(Source(file, stream, file != named), left_out, 0)


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, and nothing is visited twice."""
    if (real := Path(os.path.realpath(path))) in seen:
        return
    seen.add(real)
    if not path.is_dir():
        yield path
        return
    with failures_of(path):
        names = {entry.name for entry in path.iterdir()}
    if ".comove-unfinished" in names or {SUMMARY, file_of(path, "rejects").name} <= names:
        names -= {*run_files_in(path), "flink.log"}
    for name in sorted(names):
        if not name.startswith("."):
            yield from _walk(path / name, seen)


def _is_wanted(path: PurePath, left_out: list[str]) -> bool:
    if _DATA_SUFFIX.fullmatch(path.suffix) and not _PAPERWORK.fullmatch(path.stem):
        return True
    left_out.append(printable(str(path)))
    return False


def _unpacked(source: Source, left_out: list[str], depth: int) -> Iterator[Source]:
    path, stream = source.path, source.stream
    if depth > _MAX_NESTING:
        raise UserError(f"{path} is packed more than {_MAX_NESTING} times over; unpack it first")
    start = stream.peek(512)[:512]
    inner: Any
    if start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
        is_gzip = start[0] == 0x1F
        inner = gzip.open(stream) if is_gzip else pa.CompressedInputStream(stream, "zstd")  # noqa: SIM115
        with io.BufferedReader(inner) as plain:
            yield from _unpacked(Source(path, plain, source.found), left_out, depth + 1)
    elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or start[257:262] == b"ustar":
        for name, inner in _zipped(source) if start[:2] == b"PK" else _tarred(source):
            parts = PurePath(name.replace("\\", "/").lstrip("/")).parts
            member = path.joinpath(*parts)
            if not any(part.startswith(".") for part in parts) and _is_wanted(member, left_out):
                with failures_of(member), io.BufferedReader(inner) as plain:
                    yield from _unpacked(Source(member, plain, True), left_out, depth + 1)
    elif _OTHER_PACKING.match(start):
        raise UserError(f"{path} is not packed with gzip, zstd, zip or tar; unpack it first")
    else:
        yield source


def _zipped(source: Source) -> Iterator[tuple[str, Any]]:
    try:
        with zipfile.ZipFile(source.stream) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise UserError(f"{source.path} is a spreadsheet or a document; save it as CSV")
            for member in archive.infolist():
                if not member.is_dir():
                    yield member.filename, archive.open(member)
    except (RuntimeError, ValueError) as error:  # a password, or an unusual compression
        raise UserError(f"cannot read {source.path}: {error}; unpack it first") from None


def _tarred(source: Source) -> Iterator[tuple[str, Any]]:
    with tarfile.open(fileobj=source.stream, mode="r|") as archive:
        for member in archive:
            if member.isfile():
                yield member.name, _ForwardOnly(archive.extractfile(member))
        if archive.fileobj.read(512) != bytes(512):  # tarfile takes a missing member for the end
            raise EOFError("the archive has no end mark")
    while source.stream.read(1 << 20):  # the compression around it is checked at its end
        pass


class _ForwardOnly(io.RawIOBase):
    """A streamed tar's member fails when it is asked whether it can seek."""

    def __init__(self, member: Any) -> None:
        self.readinto = member.readinto  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True
