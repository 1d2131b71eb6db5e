"""CSV and its kin: find the header and the separator, and split the rows.

DuckDB's own reader is faster, but loses the rows after a stray quote, misreads some titles, takes
the headers of joined files for rows, and does not split at runs of spaces.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flink_job.reading.layouts import (
    FILE_NAME,
    LAYOUTS,
    ROLES,
    Layout,
    Names,
    UnknownLayout,
    find_layout,
    with_flags,
)
from flink_job.reading.shapes import CHUNK, Contents, Shape, literal, shape_of, unless
from flink_job.reading.text import lines
from flink_job.settings import Settings

MAX_TITLE_LINES = 100
MAX_FIELD_LINES = 50
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[+\-\u2212]?\d*[.,]?\d+(e[+-]?\d+)?", re.IGNORECASE)


def read_delimited(head: str, text: Iterable[str], settings: Settings) -> Contents:
    """`head` is how `text` begins."""
    top = head.split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1]
    layout, names, separator, titles, header = _known_rows(head, top, settings) or _header(
        top, settings
    )
    rows = _without_titles(lines(text), titles)
    if header is not None:  # it comes again in files that were joined
        rows = (batch.filter(pc.not_equal(batch, header)) for batch in rows)
    shape = _shape(layout, names, separator, settings)
    return ((shape, pa.table({"raw": batch})) for batch in _rejoined(rows, separator, len(names)))


# The layout, the columns' names, the separator, the numbers of the lines to skip, and the header.
_Found = tuple[Layout, Names, str, list[int], str | None]


def _known_rows(head: str, top: list[str], settings: Settings) -> _Found | None:
    """A publisher's file that has no header."""
    for layout in LAYOUTS:
        title = re.match(layout.title, head, re.IGNORECASE) if layout.title else None
        if title or layout.shape:
            skipped = title[0].count("\n") + 1 if title else 0
            names = _numbers(max(map(int, layout.columns)))
            row = next((line for line in top[skipped:] if line.strip()), "," * len(names))
            for separator in _SEPARATORS:
                fields = _split(row, separator)
                if len(fields) >= len(names) and (
                    title or re.fullmatch(layout.shape, "|".join(fields).rstrip("|"))
                ):
                    layout = with_flags(layout, names, settings)
                    return layout, names, separator, list(range(skipped)), None
    return None


def _header(top: list[str], settings: Settings) -> _Found:
    """The first line that names the columns or, if the flags number them all, that has values."""
    flags = (getattr(settings, f"{role}_column") or "" for role in ROLES)
    numbered = all(re.fullmatch(rf"[\d+]+|{FILE_NAME}", flag) for flag in flags)
    nearest = None
    for number, line in enumerate(top):
        marks = re.findall(r'[^\w\s"]+', line[:200])[:5]
        for separator in dict.fromkeys([*_SEPARATORS, *marks]):
            if separator not in line:
                continue
            fields = _split(line, separator)
            names = _numbers(len(fields)) if numbered else _distinct(fields)
            try:
                layout = find_layout(names, settings)
            except UnknownLayout as problem:
                rank = (problem.found, separator in _SEPARATORS[:-1], len(fields))
                if nearest is None or rank > nearest[0]:
                    nearest = rank, problem
                continue
            lon = names.index(layout.lon[0])
            if not numbered:  # sorting a file puts rows above its header
                rows = (_split(above, separator) for above in top[:number])
                titles = [k for k, row in enumerate(rows) if not _is_row(row, lon, len(names))]
                return layout, names, separator, titles, line
            if _is_row(fields, lon, len(names)):
                titles = [k for k in range(number) if not re.search(r"\d", top[k])]
                return layout, names, separator, titles, None
    if numbered:
        raise UnknownLayout(f"has no row with a number in column {settings.lon_column}")
    raise nearest[1] if nearest else UnknownLayout("has no header such as id,time,lon,lat")


def _is_row(fields: list[str], lon_place: int, width: int) -> bool:
    return len(fields) == width and bool(_NUMBER.fullmatch(fields[lon_place]))


def _numbers(count: int) -> Names:
    return tuple(str(number + 1) for number in range(count))


def _distinct(fields: list[str]) -> Names:
    """Spaces tell apart the columns that share a name, or have none."""
    seen: dict[str, int] = {}
    names = []
    for field in fields:
        seen[field] = seen.get(field, -1) + 1
        names.append(field + " " * min(seen[field], 100))
    return tuple(names)


def _escaped(separator: str) -> str:
    """As a pattern that Python and RE2 both understand."""
    return " +" if separator == " " else re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", separator)


def _field_pattern(separator: str) -> str:
    """A field and the separator after it. A stray quote is just a character."""
    return rf'(?s)( *"(?:[^"]|"")*" *?|.*?){_escaped(separator)}'


def _split(line: str, separator: str) -> list[str]:
    line = line.strip(" ") if separator == " " else line
    fields = (field.strip() for field in re.findall(_field_pattern(separator), line + separator))
    return [f[1:-1].replace('""', '"').strip() if f[:1] == '"' == f[-1:] else f for f in fields]


@functools.lru_cache(256)
def _shape(layout: Layout, names: Names, separator: str, settings: Settings) -> Shape:
    mark = literal(separator)
    line = "trim(raw, ' ')" if separator == " " else "raw"
    fields = f"regexp_extract_all({line} || {mark}, {literal(_field_pattern(separator))}, 1)"
    if separator != " ":  # the pattern is slow, and needed only for a separator within quotes
        harmless = literal(f'[^"]*("[^"{_escaped(separator)}]*"[^"]*)*')
        fields = f"""CASE WHEN NOT contains(raw, '"') OR regexp_full_match(raw, {harmless})
            THEN string_split(raw, {mark}) ELSE {fields} END"""
    blank = literal(rf'([\s\x{{a0}}\x00\x1a",;]|{_escaped(separator)})*')
    rows = f"SELECT *, {fields} AS f FROM {CHUNK} WHERE NOT regexp_full_match(raw, {blank})"
    named = max((k + 1 for k, name in enumerate(names) if name.strip()), default=0)
    # With a field too few or too many, the others may have moved.
    readable = f"""CASE WHEN len(f) <= {len(names)} THEN len(f) >= {named}
        ELSE trim(array_to_string(f[{len(names) + 1}:], ''), ' "') = '' END"""
    kind = "CSV" if separator == "," else f"CSV separated by {separator!r}"
    places = {name: f"unquoted(f[{names.index(name) + 1}])" for name in layout.columns}
    return shape_of(kind, layout, rows, places.__getitem__, settings, unless(readable))


def _without_titles(batches: Iterator[pa.Array], titles: list[int]) -> Iterator[pa.Array]:
    if titles:
        first = next(batches)
        yield first.filter(pa.array(~np.isin(np.arange(len(first)), titles)))
    yield from batches


def _rejoined(batches: Iterable[pa.Array], separator: str, width: int) -> Iterator[pa.Array]:
    """Join the lines of a row that has line breaks within quotes.

    A stray quote must not swallow the rows after it. So a line that opens a field is joined to a
    near one that closes it, and only if they are not both whole rows.
    """
    mark = _escaped(separator)
    held = pa.array([], pa.string())
    for batch in chain(batches, [None]):
        rows = held if batch is None else pa.concat_arrays([held, batch])
        held = held[:0]
        if not len(rows):
            continue
        if ord('"') not in np.frombuffer(rows.buffers()[2] or b"", np.uint8):
            yield rows
            continue
        odd = np.flatnonzero(pc.count_substring(rows, '"').to_numpy() % 2)
        suspects = rows.take(odd)
        opens = _matches(suspects, f'(^|{mark}) *"([^"]|"")*$')
        closes = _matches(suspects, f'^([^"]|"")*" *({mark}|$)')
        whole = pc.count_substring(suspects, separator).to_numpy() >= width - 1
        pairs = opens[:-1] & closes[1:] & (np.diff(odd) < MAX_FIELD_LINES)
        firsts = np.flatnonzero(pairs & ~(whole[:-1] & whole[1:]))
        # A line that closes one field cannot open the next: of neighbouring pairs, every other.
        run_starts = np.maximum.accumulate(np.where(np.diff(firsts, prepend=-2) > 1, firsts, 0))
        firsts = firsts[(firsts - run_starts) % 2 == 0]
        depth = np.zeros(len(rows) + 1, np.int32)
        depth[odd[firsts] + 1] += 1
        depth[odd[firsts + 1] + 1] -= 1
        starts = np.flatnonzero(np.cumsum(depth) == 0)
        unclosed = len(odd) and opens[-1] and odd[-1] in starts
        if batch is not None and unclosed and len(rows) - odd[-1] < MAX_FIELD_LINES:
            held, starts = rows[odd[-1] :], starts[starts <= odd[-1]]
        yield pc.binary_join(pa.ListArray.from_arrays(starts.astype(np.int32), rows), "\n")


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
