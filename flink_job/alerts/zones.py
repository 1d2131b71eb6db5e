"""Areas in which no alert is raised."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flink_job.errors import UserError
from flink_job.kernels import F64, Bools


@dataclass(frozen=True)
class Zones:
    area: Any = None  # a shapely geometry

    @staticmethod
    def read(path: str | None) -> "Zones":
        if path is None:
            return Zones()
        import shapely  # slow to import, and seldom needed

        try:
            drawn = _geometries(json.loads(Path(path).read_text("utf-8-sig")))
            parts = shapely.get_parts([shapely.from_geojson(json.dumps(each)) for each in drawn])
        except OSError as error:
            raise UserError(f"--exclude-zones {path}: {error.strerror}") from None
        except (ValueError, TypeError, shapely.errors.ShapelyError) as error:
            raise UserError(f"--exclude-zones {path} is not GeoJSON: {error}") from None
        parts = parts[~shapely.is_empty(parts)]
        if not len(parts) or (shapely.get_dimensions(parts) != 2).any():
            raise UserError(f"--exclude-zones {path} must hold polygons, and nothing else")
        if (np.abs(shapely.total_bounds(parts)) > (180, 90, 180, 90)).any():
            raise UserError(f"--exclude-zones {path} must be in degrees of longitude and latitude")
        return Zones(shapely.union_all(shapely.make_valid(parts)))

    def cover(self, lon: F64, lat: F64) -> Bools:
        if self.area is None:
            return np.zeros(len(lon), np.bool_)
        import shapely

        shapely.prepare(self.area)
        return shapely.intersects_xy(self.area, lon, lat)


def _geometries(value: Any) -> Iterator[Any]:
    """A feature may have none, which shapely takes for an error."""
    match value:
        case {"features": members} | {"geometries": members}:
            for member in members:
                yield from _geometries(member)
        case {"type": "Feature"}:
            yield from _geometries(value.get("geometry"))
        case None | {"coordinates": [] | None}:
            pass
        case _:
            yield value
