"""Events, clusters and forecasts as GeoJSON, written a line at a time."""

from collections.abc import Iterable
from pathlib import Path

import orjson

from flink_job.output.files import lines_of
from flink_job.report.event_files import event_features
from flink_job.report.static import finished_run, replacing


def write_geojson(folder: Path) -> list[Path]:
    paths = [folder / f"{output}.geojson" for output in ("clusters", "forecasts")]
    with finished_run(folder) as summary:
        for path in paths:
            _write(path, map(_feature, lines_of(folder, path.stem)))
        if "events" in summary["lines"]:
            paths.append(folder / "events.geojson")
            _write(paths[-1], event_features(folder))
    return paths


def _write(path: Path, features: Iterable[bytes]) -> None:
    with replacing(path) as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(features):
            file.write((b",\n" if number else b"\n") + feature)
        file.write(b"\n]}\n")


def _feature(line: bytes) -> bytes:
    fields = orjson.loads(line)
    geometry = {"type": "Point", "coordinates": fields.pop("centre")}
    fields |= zip(("west", "south", "east", "north"), fields.pop("bounds"), strict=True)
    fields["size"] = len(fields["members"])
    return orjson.dumps({"type": "Feature", "geometry": geometry, "properties": fields})
