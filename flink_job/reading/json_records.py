"""JSON objects: one a line, or spread over lines, alone or in an array.

DuckDB's own reader gives up on a whole array or indented log whose last record is cut short, as
that of a running logger is. Here that record alone is rejected.
"""

import json
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flink_job.reading.json_keys import KeyReader
from flink_job.reading.layouts import UnknownLayout
from flink_job.reading.shapes import Contents
from flink_job.reading.text import MAX_LINE_BYTES, lines
from flink_job.settings import Settings

_BETWEEN_RECORDS = " \t\n,[]"


def is_json(head: str) -> bool:
    return bool(re.search(r'^[ \t\[]*\{\s*"|\A\s*\[\s*\]\s*\Z', head[:4096], re.MULTILINE))


def read_json(head: str, text: Iterable[str], settings: Settings) -> Contents:
    """`head` is how `text` begins."""
    top = head.split("\n", 20)[:20]
    one_a_line = not re.match(r"\s*\[", head) and any(
        _object(line) for number, line in enumerate(top) if not number or line.startswith("{")
    )
    return read_records(lines(text) if one_a_line else _records(text), settings, "JSON")


def read_records(batches: Iterable[pa.Array], settings: Settings, kind: str) -> Contents:
    """The first batch that is not blank must hold a report."""
    reader = KeyReader(settings, kind)
    for batch in batches:
        batch = batch.filter(pc.invert(pc.match_substring_regex(batch, r"^[\s\[\],]*$")))
        if parts := list(reader.contents(pa.table({"raw": batch}))):
            reader.check()
            yield from parts
    reader.check()


def _object(text: str) -> dict:
    try:
        value = json.loads(text.rstrip(", \t"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _records(text: Iterable[str]) -> Iterator[pa.Array]:
    """Cut before and after each outermost object, so that what lies between is rejected alone."""
    rest = b""
    for piece in text:
        data = rest + piece.encode()
        # With escapes blanked, the quotes that remain open and close strings in turn.
        codes = np.frombuffer(data.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
        braces = np.flatnonzero((codes == ord("{")) | (codes == ord("}")))
        braces = braces[np.searchsorted(np.flatnonzero(codes == ord('"')), braces) % 2 == 0]
        opens = codes[braces] == ord("{")
        depth = np.cumsum(np.where(opens, 1, -1))
        depth -= np.minimum.accumulate(np.minimum(depth, 0))  # a stray } closes nothing
        cuts = np.append(0, (braces + ~opens)[depth == opens]).astype(np.int32)
        rest = data[cuts[-1] :]
        if len(rest) > MAX_LINE_BYTES:
            raise UnknownLayout(
                f"has a JSON object that does not end within {MAX_LINE_BYTES:,} bytes;"
                " write the reports one a line, or as one array",
                found=4,
            )
        if len(cuts) > 1:
            parts = pa.StringArray.from_buffers(len(cuts) - 1, *map(pa.py_buffer, (cuts, data)))
            yield pc.utf8_trim(parts, _BETWEEN_RECORDS)
    yield pa.array([rest.decode().strip(_BETWEEN_RECORDS)])
