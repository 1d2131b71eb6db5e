"""A finished run's events for the page: the rows to list, and the table to download."""

import math
from itertools import islice
from pathlib import Path

import orjson

from flink_job.report.moments import event_of, json_of
from flink_job.report.packing import block_of, packed_text

MAX_BYTES = 3 << 20  # of each file; packed, the two take about a third of that


def event_blocks(lines: Path, table: Path) -> tuple[dict[str, str], bool]:
    """Also returns whether the rows are only a sample. A run without events gives no block."""
    if not lines.exists():
        return {}, False
    stride = math.ceil(lines.stat().st_size / MAX_BYTES) or 1
    with lines.open("rb") as file:
        rows = (json_of(event_of(orjson.loads(line))) for line in islice(file, 0, None, stride))
        blocks = {"event-rows": block_of(rows)}
    if table.exists() and table.stat().st_size <= MAX_BYTES:
        blocks["table"] = packed_text(table.read_bytes())
    return blocks, stride > 1
