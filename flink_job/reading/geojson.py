"""A GeoJSON FeatureCollection of any size. ijson takes it apart, and each feature is a record."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import orjson
import pyarrow as pa

from flink_job.reading.json_records import read_records
from flink_job.reading.layouts import UnknownLayout
from flink_job.reading.shapes import Contents
from flink_job.settings import Settings

_BATCH_FEATURES = 20_000
_VERTEX_TIMES = ("coordTimes", "times", "timestamps", "datetimes")


def is_geojson(head: str) -> bool:
    opening = re.match(r'\s*\{.*?"features"\s*:\s*\[\s*(\]|\{.*?"geometry")', head, re.DOTALL)
    return bool(opening) and (opening[1] != "]" or "FeatureCollection" in head)  # type: ignore[index]


def read_geojson(text: Iterable[str], settings: Settings) -> Contents:
    records = (orjson.dumps(point) for feature in _features(text) for point in _points(feature))
    batches = (
        pa.array(each, pa.string()) for each in batched(records, _BATCH_FEATURES, strict=False)
    )
    return read_records(batches, settings, "GeoJSON")


def _features(text: Iterable[str]) -> Iterator[Any]:
    import ijson

    found = ijson.sendable_list()
    parser = ijson.items_coro(found, "features.item", use_float=True, multiple_values=True)
    try:
        for piece in text:
            parser.send(piece.encode())
            yield from found
            found.clear()
        parser.close()
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0][:100]
        raise UnknownLayout(f"is damaged or cut short ({cause}); get a new copy", 4) from None


def _points(feature: Any) -> Iterator[Any]:
    """A line with a time for each vertex is a track, as GPX converters write it."""
    match feature:
        case {
            "geometry": {"type": "LineString" | "MultiLineString" | "MultiPoint"} as line,
            "properties": dict(properties),
        }:
            nested = properties.pop("coordinateProperties", None)
            listed = properties | (nested if isinstance(nested, dict) else {})
            times = next((listed[key] for key in _VERTEX_TIMES if key in listed), None)
            places = line.get("coordinates")
            if line["type"] == "MultiLineString":
                places, times = _joined(places), _joined(times)
            if isinstance(places, list) and isinstance(times, list) and len(places) == len(times):
                kept = {key: v for key, v in properties.items() if not isinstance(v, list)}
                for place, time in zip(places, times, strict=True):
                    point = {"type": "Point", "coordinates": place}
                    yield feature | {"geometry": point, "properties": kept | {"time": time}}
                return
    yield feature


def _joined(lists: Any) -> list | None:
    if isinstance(lists, list) and all(isinstance(each, list) for each in lists):
        return [item for each in lists for item in each]
    return None
