"""JSON records, each read by its own keys: lines of a file and Kafka's messages alike.

So a record's meaning does not depend on those around it. Records with the same keys are found by
a fingerprint, and only one of them is looked at in Python.
"""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from flink_job.kernels import I64, U8, U64, kernel
from flink_job.reading.layouts import NO_LAYOUT, ROLES, Layout, UnknownLayout, find_layout
from flink_job.reading.shapes import CHUNK, Contents, Shape, literal, shape_of, unless
from flink_job.reading.text import MAX_LINE_BYTES, texts_of
from flink_job.settings import Settings

_POINT_ITEMS = 4  # a longer list is no point
_MOST_KNOWN = 10_000
_SCALAR = re.compile(r'("(?:[^"\\]|\\.)*+"\s*:)|"(?:[^"\\]|\\.)*+"|[^\s,:\[\]{}"]+', re.DOTALL)
_QUOTE, _BACKSLASH, _COLON, _COMMA = b'"\\:,'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"


class KeyReader:
    def __init__(self, settings: Settings, kind: str = "JSON") -> None:
        self._settings, self._kind = settings, kind
        self._known: dict[int, Shape] = {}
        self._unreadable = _shape(kind, NO_LAYOUT, (), settings, "false")
        self._nearest = UnknownLayout(
            "has no JSON object that can be read; write one report a line"
        )
        self._has_report = False

    def check(self) -> None:
        """Raise `UnknownLayout` unless some record so far has had all the keys of a report."""
        if not self._has_report:
            raise self._nearest

    def contents(self, chunk: pa.Table) -> Contents:
        """The rows of a table with the column `raw`, by shape."""
        records = chunk["raw"].combine_chunks()
        prints = _fingerprints(*texts_of(records))
        if len(prints) and (prints == prints[0]).all():
            yield self._shape_of(int(prints[0]), records, range(len(prints))), chunk
        elif len(prints):
            order, groups = np.argsort(prints), defaultdict(list)
            for rows in np.split(order, np.flatnonzero(np.diff(prints[order])) + 1):
                groups[self._shape_of(int(prints[rows[0]]), records, rows)].append(rows)
            for shape, parts in groups.items():
                yield shape, chunk.take(np.concatenate(parts))

    def _shape_of(self, fingerprint: int, records: pa.Array, rows: Iterable[int]) -> Shape:
        if fingerprint and fingerprint not in self._known:
            if len(self._known) > _MOST_KNOWN:
                self._known.clear()
            keyed = (_skeleton(records[row].as_py()) for row in rows)
            if (record := next((each for each in keyed if each is not None), None)) is not None:
                self._known[fingerprint] = self._find(dict(_leaves(record)))
        return self._known.get(fingerprint, self._unreadable)

    def _find(self, pointers: dict[str, str]) -> Shape:
        settings = self._settings
        flags = (getattr(settings, f"{role}_column") or "" for role in ROLES)
        names = tuple(dict.fromkeys([*pointers, *(f for f in flags if re.search(r"\.\d", f))]))
        try:
            layout = find_layout(names, settings, is_open=True)
            self._has_report = True
        except UnknownLayout as problem:
            layout = problem.layout
            if problem.found >= self._nearest.found:
                self._nearest = problem
        used = (pointers.get(name) or _pointer_to(name.split(".")) for name in layout.columns)
        return _shape(self._kind, layout, tuple(used), settings)


def _skeleton(text: str) -> dict | None:
    """The record with 0 for each value, since DuckDB reads some that Python does not."""
    text = _SCALAR.sub(lambda found: found[1] or "0", text).rstrip(", \t\r\n")
    try:
        return json.loads(re.sub(r"(?<=[0}\]])\s*,(?=\s*[}\]])", "", text))
    except (ValueError, RecursionError):
        return None


def _leaves(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """The dotted name and the pointer of each value. A list counts only if it may be a point."""
    if isinstance(value, list) and len(value) <= _POINT_ITEMS and all(v == 0 for v in value):
        value = dict(enumerate(value))
    if isinstance(value, dict) and len(path) < 6:
        for key, inner in value.items():
            yield from _leaves(inner, (*path, str(key)))
    else:
        yield ".".join(path), _pointer_to(path)


def _pointer_to(keys: Iterable[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


@functools.lru_cache(256)
def _shape(
    kind: str,
    layout: Layout,
    pointers: tuple[str, ...],
    settings: Settings,
    readable: str = "f IS NOT NULL",
) -> Shape:
    listed = ", ".join(map(literal, pointers or ("/",)))
    rows = f"""
        SELECT *, CASE WHEN json_valid(record) THEN json_extract_string(record, [{listed}]) END AS f
        FROM (
            SELECT *, CASE WHEN suffix(raw, '}}') THEN raw ELSE rtrim(raw, ', ') END AS record
            FROM {CHUNK})
    """
    places = {name: k + 1 for k, name in enumerate(layout.columns)}
    return shape_of(kind, layout, rows, lambda n: f"f[{places[n]}]", settings, unless(readable))


@kernel
def _fingerprints(offsets: I64, data: U8) -> U64:
    """A digest of all that `_leaves` sees of each record; 0 for a text that is no object."""
    prints = np.zeros(len(offsets) - 1, np.uint64)
    prime, start = np.uint64(0x100000001B3), np.uint64(0xCBF29CE484222325)
    for i in range(len(prints)):
        at, end = offsets[i], offsets[i + 1]
        while at < end and data[at] <= 32:
            at += 1
        if at == end or data[at] != _OPEN_OBJECT or end - offsets[i] > MAX_LINE_BYTES:
            continue
        digest = word = start
        depth = items = 0  # in lists
        while at < end:
            byte = data[at]
            at += 1
            if byte == _QUOTE:
                word = digest
                while at < end and data[at] != _QUOTE:
                    if data[at] == _BACKSLASH and at + 1 < end:
                        word = (word ^ np.uint64(_BACKSLASH)) * prime
                        at += 1
                    word = (word ^ np.uint64(data[at])) * prime
                    at += 1
                at += 1
                items = max(items, 1)
            elif not depth:
                if byte == _COLON:
                    digest = (word ^ np.uint64(byte)) * prime
                elif byte in (_OPEN_OBJECT, _CLOSE_OBJECT):
                    digest = (digest ^ np.uint64(byte)) * prime
                elif byte == _OPEN_LIST:
                    depth, items = 1, 0
            elif byte in (_OPEN_LIST, _OPEN_OBJECT):
                depth, items = depth + (byte == _OPEN_LIST), _POINT_ITEMS + 1
            elif byte == _CLOSE_LIST:
                depth -= 1
                if not depth:
                    digest = (digest ^ np.uint64(1 + min(items, _POINT_ITEMS + 1))) * prime
            elif byte > 32:
                items = max(items, 1) + (byte == _COMMA)
        prints[i] = digest | np.uint64(1)
    return prints
