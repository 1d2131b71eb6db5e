"""The table of `--objects`."""

import re

import numpy as np

from flink_job.errors import UserError
from flink_job.lists import Listing, column_key
from flink_job.objects.attributes import NO_OBJECTS, SOURCES, Attributes, Objects, is_known
from flink_job.settings import Settings

_ID_COLUMNS = (
    "(source)?mmsi|icao24",
    "id",
    "(object|vessel|ship|boat|vehicle|taxi|device|user|track|traj|animal|individual)id",
    "individuallocalidentifier",
)


def read_objects(settings: Settings) -> Objects:
    """Of several rows for an object, the last that gives a value counts."""
    if settings.objects is None:
        return NO_OBJECTS
    listing = Listing.read("objects", settings.objects, settings.encoding)
    own = [re.escape(column_key(settings.id_column))] if settings.id_column else []
    if not (id_column := listing.name_of(*own, *_ID_COLUMNS)):
        raise listing.lacks("id or mmsi")
    names = [listing.name_of(*source.columns) for source in SOURCES.values()]
    if not any(names):
        raise listing.lacks("name, kind or length")
    attributes = Attributes.parse([listing.texts(name) if name else None for name in names])
    given = listing.texts(id_column).to_pylist()
    if rounded := next((x for x in given if re.fullmatch(r"\d[.,]\d{1,7}[eE]\+\d+", x)), None):
        raise UserError(
            f"{listing.source} has ids such as {rounded}, which a spreadsheet has rounded;"
            " save them as text"
        )
    spelled = [(other, row) for row, text in enumerate(given) for other in _other_spellings(text)]
    exact = set(given)
    spelled = [each for each in spelled if each[0] not in exact] + list(
        zip(given, range(len(given)), strict=True)
    )
    ids, owners = np.unique(
        np.array([text.encode() for text, _ in spelled], "S"), return_inverse=True
    )
    attributes = attributes.take(np.array([row for _, row in spelled], np.int64))
    return Objects(ids, Attributes._make(_last(each, owners, len(ids)) for each in attributes))


def _other_spellings(text: str) -> set[str]:
    """An MMSI may have been saved as a number, here or in the reports. ICAO's ids have no case."""
    if found := re.fullmatch(r"0*([1-9]\d{6,8})(\.0+)?", text):
        return {found[1], found[1].zfill(9)}
    if re.fullmatch(r"\d+\.0", text):
        return {text[:-2]}
    return {text.lower()} if re.fullmatch(r"[0-9A-F]{6}", text) else set()


def _last(column: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    if not len(column):
        return column
    rows = np.full(count, -1)
    known = np.flatnonzero(is_known(column))
    np.maximum.at(rows, owners[known], known)
    return np.where(rows < 0, column.dtype.type(), column[rows])
