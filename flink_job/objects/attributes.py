"""The table of what is known of objects: a name, a kind and a length.

To add an attribute, give it a field in `Attributes` and an entry in `SOURCES`. Files, messages,
`--objects` and the scene then carry it. The kinds of state that hold the table need a migration.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flink_job.kernels import F32, I64, Ids
from flink_job.kinds import kind_of

MAX_NAME_BYTES = 80
_LONGEST_M = 1022  # the most that AIS can say


class Attributes(NamedTuple):
    """A row per object or report. Empty text and 0 stand for a value that is not known.

    A column of which nothing is known may have no rows, so that plain input pays nothing.
    """

    name: Ids = np.empty(0, "S1")
    kind: Ids = np.empty(0, "S1")  # a word from `kind_of`
    length_m: F32 = np.empty(0, np.float32)

    @property
    def is_empty(self) -> bool:
        return not any(map(len, self))

    @staticmethod
    def parse(texts: Sequence[pa.Array | None]) -> "Attributes":
        """From a column of text for each attribute, or None."""
        columns = zip(texts, SOURCES.values(), NO_ATTRIBUTES, strict=True)
        return Attributes._make(_parsed(text, source.parse, none) for text, source, none in columns)

    @staticmethod
    def joined(parts: Sequence["Attributes"], counts: Sequence[int]) -> "Attributes":
        return Attributes._make(stacked(columns, counts) for columns in zip(*parts, strict=True))

    def filled(self, count: int) -> "Attributes":
        """With this many rows in every column."""
        return Attributes._make(each if len(each) else np.zeros(count, each.dtype) for each in self)

    def take(self, rows: NDArray) -> "Attributes":
        if self.is_empty:
            return self
        return Attributes._make(each[rows] if len(each) else each for each in self)

    def at(self, rows: NDArray) -> "Attributes":
        """As `take`, with nothing known where a row is -1."""
        found = self.take(rows)
        for column in filter(len, found):
            column[rows < 0] = column.dtype.type()
        return found

    def over(self, others: "Attributes") -> "Attributes":
        """Row by row, with the others' values where these are not known."""
        return Attributes._make(
            np.where(is_known(own), own, other)
            if len(own) and len(other)
            else max(own, other, key=len)
            for own, other in zip(self, others, strict=True)
        )


NO_ATTRIBUTES = Attributes()


class Objects(NamedTuple):
    ids: Ids = np.empty(0, "S1")  # ascending
    attributes: Attributes = NO_ATTRIBUTES

    @staticmethod
    def joined(parts: Sequence["Objects"]) -> "Objects":
        """The parts hold different objects."""
        if len(parts := [part for part in parts if len(part.ids)]) < 2:
            return parts[0] if parts else NO_OBJECTS
        ids = np.concatenate([part.ids for part in parts])
        counts, order = [len(part.ids) for part in parts], np.argsort(ids, kind="stable")
        attributes = Attributes.joined([part.attributes for part in parts], counts)
        return Objects(ids[order], attributes.take(order))

    def of(self, ids: Ids) -> Attributes:
        """A row for each of these, which need not be in the table."""
        if self.attributes.is_empty:
            return NO_ATTRIBUTES
        return self.attributes.at(rows_in(self.ids, ids))


NO_OBJECTS = Objects()


def stacked(columns: Sequence[NDArray], counts: Sequence[int]) -> NDArray:
    """Columns with this many rows each, or with none if theirs are all 0."""
    if not any(map(len, columns)):
        return columns[0]
    pairs = zip(columns, counts, strict=True)
    return np.concatenate([each if len(each) else np.zeros(n, each.dtype) for each, n in pairs])


def rows_in(ascending: NDArray, ids: NDArray) -> I64:
    """The place of each id, or -1."""
    if not len(ascending):
        return np.full(len(ids), -1)
    rows = np.minimum(ascending.searchsorted(ids), len(ascending) - 1)
    return np.where(ascending[rows] == ids, rows, -1)


def is_known(column: NDArray) -> NDArray[np.bool_]:
    return column != column.dtype.type()


class Source(NamedTuple):
    columns: tuple[str, ...]  # patterns for `column_key`; an earlier one wins
    parse: Callable[[str], Any]


def _name(text: str) -> bytes:
    """AIS pads a name with @."""
    name = " ".join(re.sub(r"[\x00-\x1f\x7f]|@[@ ]*$", " ", text).split())
    if name.lower() in ("unknown", "n/a", "#n/a", "nan", "null", r"\n"):
        return b""
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").encode()


def _length_m(text: str) -> float:
    found = re.fullmatch(r"\s*(\d+(?:[.,]\d+)?)\s*m?\s*", text)
    length_m = float(found[1].replace(",", ".")) if found else 0.0
    return length_m if length_m <= _LONGEST_M else 0.0


_OWNER = "(vessel|ship|boat|vehicle|animal|object)"
SOURCES = {
    "name": Source((f"{_OWNER}name", "name"), _name),
    "kind": Source(
        (
            "kind",
            f"{_OWNER}(type|kind)|shipandcargotype",
            "species|individualtaxoncanonicalname",
            "type",
        ),
        lambda text: kind_of(text).encode(),
    ),
    "length_m": Source((f"{_OWNER}?length(m|meters|metres)?|loa|lengthoverall",), _length_m),
}


def _parsed(texts: pa.Array | None, parse: Callable[[str], Any], none: NDArray) -> NDArray:
    """Each distinct text is parsed once."""
    if texts is None or texts.null_count == len(texts):
        return none
    coded = texts.fill_null("").dictionary_encode()
    values = np.array([parse(text) for text in coded.dictionary.to_pylist()], none.dtype.char)
    return values[coded.indices.to_numpy()] if is_known(values).any() else none
