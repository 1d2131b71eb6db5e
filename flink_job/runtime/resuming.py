"""Which saved state a job goes on from."""

import re
from collections.abc import Iterable

from flink_job.errors import UserError
from flink_job.kafka.address import Address
from flink_job.kafka.progress import Holdings
from flink_job.kafka.topics import transactional_ids
from flink_job.operators import jvm
from flink_job.runtime.connector import SINK
from flink_job.settings import Settings
from flink_job.state.restoring import foreign_results, labelled_series

METADATA = "_metadata"  # Flink writes it last


def latest_state(folders: Iterable[str], out: Address, held: Holdings) -> str | None:
    """The newest checkpoint or savepoint of the job whose results the topics hold."""
    found = [
        each
        for folder in folders
        for pattern in (f"*/chk-*/{METADATA}", f"savepoint-*/{METADATA}")
        for each in jvm.find_files(folder, pattern)
    ]
    for _, url in sorted(found, reverse=True):
        if _wrote(jvm.read_file(url) or b"", out, held):
            return url.removesuffix(f"/{METADATA}")
    return None


def check_series(metadata: bytes, out: Address, held: Holdings) -> None:
    """If the state is out of this machine's sight or of format 1, the job itself checks."""
    if held.filled and labelled_series(metadata) and not _wrote(metadata, out, held):
        raise UserError(foreign_results(str(out)))


def restorable(savepoint: str, metadata: bytes, out: Address, settings: Settings) -> str:
    """Flink's sink fails on a transaction that Kafka has forgotten, and `publish` needs none."""
    pending = {name.decode() for name in re.findall(rb"comove-[\w.-]+-0-\d+", metadata)}
    if not pending or pending <= transactional_ids(out, settings):
        return savepoint
    copy = f"{savepoint}/without-transactions"
    jvm.copy_metadata(f"{savepoint}/{METADATA}", f"{copy}/{METADATA}", without=SINK)
    return copy


def refuse_results(topic: str, latest: str | None) -> UserError:
    return UserError(
        f"topic {topic} already holds results; go on from them with "
        + (f"--from-savepoint {latest}" if latest else "the --state of the job that wrote them")
        + ", delete them with --overwrite, or change --out"
    )


def _wrote(metadata: bytes, out: Address, held: Holdings) -> bool:
    if series := labelled_series(metadata):
        return held.mark is not None and series == held.mark.series
    # Format 1 names no series, but its sink keeps the prefix of its transactional ids.
    prefix = len(out.client_name).to_bytes(2) + out.client_name.encode()
    return bool(held.filled) and not (held.mark and held.mark.chunk) and prefix in metadata
