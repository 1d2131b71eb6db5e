"""Places that users have drawn or listed: polygons, and points with a radius."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flink_job.errors import UserError
from flink_job.geometry import EARTH_RADIUS_M
from flink_job.kernels import F64, I64, Bools
from flink_job.lists import Listing, column_key
from flink_job.settings import Settings
from flink_job.units import DISTANCE

_DEGREE_M = math.radians(EARTH_RADIUS_M)
_NAMES = ("(zone|port|anchorage|area|mainport)?name", "label|title|zone|port|anchorage")


class _Zone(NamedTuple):
    name: str | None
    shape: Any  # a shapely polygon or point
    reach_m: float  # how far around the shape it extends


class Areas:
    """The zones of one file."""

    def __init__(self, zones: Sequence[_Zone]) -> None:
        import shapely  # slow to import, and seldom needed

        self.names = [zone.name for zone in zones]
        self._shapes = np.array([zone.shape for zone in zones])
        self._reach_m = np.array([zone.reach_m for zone in zones])
        west, south, east, north = shapely.bounds(self._shapes).T
        up = self._reach_m / _DEGREE_M
        narrowest = np.cos(np.radians(np.minimum(np.maximum(-south, north) + up, 90)))
        across = np.minimum(up / narrowest, 180)
        self._boxes = shapely.STRtree(
            shapely.box(west - across, south - up, east + across, north + up)
        )
        self._size_m2 = (
            shapely.area(self._shapes) * narrowest * _DEGREE_M**2 + np.pi * self._reach_m**2
        )

    def holding(self, lon: F64, lat: F64) -> I64:
        """For each place the smallest zone that holds it, and of equals the nearest; or -1."""
        import shapely

        turned = np.concatenate((lon, lon - 360, lon + 360))  # a reach may cross the antimeridian
        points = shapely.points(turned, np.tile(lat, 3))
        point, zone = self._boxes.query(points)
        place, away_m = point % max(len(lon), 1), np.zeros(len(point))
        for k in np.flatnonzero(~shapely.intersects(self._shapes[zone], points[point])):
            away_m[k] = _away_m(self._shapes[zone[k]], turned[point[k]], lat[place[k]])
        order = np.lexsort((zone, away_m, self._size_m2[zone].round()))
        order = order[(away_m <= self._reach_m[zone])[order]]
        held, first = np.unique(place[order], return_index=True)
        found = np.full(len(lon), -1)
        found[held] = zone[order[first]]
        return found


@dataclass(frozen=True)
class Zones:
    named: Areas | None = None
    included: Areas | None = None
    excluded: Areas | None = None

    @staticmethod
    def read(settings: Settings) -> "Zones":
        files = (
            ("zones", settings.zones, 0.0),
            ("include-zones", settings.include_zones, 0.0),
            ("exclude-zones", settings.exclude_zones, settings.port_distance_m),
        )
        return Zones(
            *(
                None if path is None else _read(flag, path, margin_m, settings)
                for flag, path, margin_m in files
            )
        )

    def forbid(self, lon: F64, lat: F64) -> Bools:
        """Where there is to be no alert and no event."""
        forbidden = np.zeros(len(lon), np.bool_)
        if self.included and len(lon):
            forbidden |= self.included.holding(lon, lat) < 0
        if self.excluded and len(lon):
            forbidden |= self.excluded.holding(lon, lat) >= 0
        return forbidden

    def names_at(self, lon: F64, lat: F64) -> list[str | None]:
        names: list[str | None] = [None] * len(lon)
        for areas in filter(None, (self.named, self.included)):
            for k, zone in enumerate(areas.holding(lon, lat).tolist()):
                names[k] = names[k] or (areas.names[zone] if zone >= 0 else None)
        return names


def _away_m(shape: Any, lon: float, lat: float) -> float:
    """Along the surface, to the shape's nearest point."""
    import shapely

    def flat(points: F64) -> F64:
        """The map around this place on which all distances from it are true."""
        turn, north = np.radians(points - (lon, 0)).T
        own = math.radians(lat)
        x = np.cos(north) * np.sin(turn)
        y = np.cos(own) * np.sin(north) - np.sin(own) * np.cos(north) * np.cos(turn)
        z = np.sin(own) * np.sin(north) + np.cos(own) * np.cos(north) * np.cos(turn)
        across = np.maximum(np.hypot(x, y), 1e-15)
        return np.column_stack((x, y)) * (EARTH_RADIUS_M * np.arctan2(across, z) / across)[:, None]

    # An edge is straight in degrees, and so must be cut short to stay in its place.
    edges = shape if shape.geom_type == "Point" else shapely.segmentize(shape.boundary, 0.1)
    return shapely.transform(edges, flat).distance(shapely.Point(0, 0))


def _read(flag: str, path: str, margin_m: float, settings: Settings) -> Areas:
    import shapely

    source, zones = f"--{flag} {path}", []
    is_listed = re.search(r"(?i)\.(csv|tsv|txt|parquet|xlsx?|ods)(\.gz)?$", path)
    found = (
        _listed(Listing.read(flag, path, settings.encoding)) if is_listed else _drawn(source, path)
    )
    for shape, properties in found:
        keyed = {
            column_key(key): value for key, value in properties.items() if value not in ("", None)
        }
        named = (keyed[key] for each in _NAMES for key in keyed if re.fullmatch(each, key))
        name = next((str(value).encode(errors="replace").decode() for value in named), None)
        for part in shapely.get_parts(shape):
            if part.is_empty:
                continue
            if not (np.abs(part.bounds) <= (180, 90, 180, 90)).all():
                raise UserError(f"{source} must be in degrees of longitude and latitude")
            if part.geom_type == "Polygon":
                zones.append(_Zone(name, shapely.make_valid(part, method="structure"), margin_m))
            elif part.geom_type != "Point":
                raise UserError(f"{source} must hold polygons or points, and nothing else")
            elif radius_m := max(_radius_m(source, properties) or settings.zone_radius_m, margin_m):
                zones.append(_Zone(name, part, radius_m))
            else:
                raise UserError(
                    f"{source} has a point without a radius_m; add it, or give --zone-radius"
                )
    if not zones:
        raise UserError(f"{source} must hold polygons or points, and has none")
    return Areas(zones)


def _radius_m(source: str, properties: Mapping[str, Any]) -> float:
    """Its unit stands in its name or its value. Map editors write metres without one."""
    for key, value in properties.items():
        named = re.fullmatch(r"radius[\W_]*(m|km|nmi|nm|meters|metres)?\W*", key.strip().lower())
        if named and value not in ("", None):
            unit, text = named[1] or "m", str(value).replace(",", ".").strip().lower()
            unit = "m" if unit.startswith("m") else unit
            with suppress(ValueError):
                return DISTANCE.parse(
                    re.sub("nm$", "nmi", text if text[-1:].isalpha() else text + unit)
                )
            raise UserError(f"{source} has the {key} {value!r}; give one such as 500 or 2km")
    return 0.0


def _listed(listing: Listing) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    import shapely

    lon, lat = (listing.name_of(f"({x})(deg)?") for x in ("lon|lng|long|longitude", "lat|latitude"))
    if not (lon and lat):
        raise listing.lacks("lon or lat")
    wanted = "|".join((*_NAMES, "radius.*"))
    names = [name for name in listing.table.column_names if re.fullmatch(wanted, column_key(name))]
    columns = (listing.texts(name).to_pylist() for name in (lon, lat, *names))
    for row, (x, y, *rest) in enumerate(zip(*columns, strict=True), 1):
        if x or y or any(rest):
            try:
                point = shapely.Point(*(float(text.replace(",", ".")) for text in (x, y)))
            except ValueError:
                problem = f"has {x!r} and {y!r} in row {row}; give decimal degrees"
                raise UserError(f"{listing.source} {problem}") from None
            yield point, dict(zip(names, rest, strict=True))


def _drawn(source: str, path: str) -> list[tuple[Any, Mapping[str, Any]]]:
    import shapely

    try:
        features = _features(json.loads(Path(path).read_text("utf-8-sig")), {})
        return [(shapely.from_geojson(json.dumps(each)), own) for each, own in features]
    except OSError as error:
        raise UserError(f"{source}: {error.strerror}") from None
    except (ValueError, TypeError, shapely.errors.ShapelyError) as error:
        raise UserError(f"{source} is not GeoJSON: {error}") from None


def _features(value: Any, properties: Mapping[str, Any]) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """A feature may have no geometry, which shapely takes for an error."""
    match value:
        case {"features": members} | {"geometries": members}:
            for member in members:
                yield from _features(member, properties)
        case {"type": "Feature"}:
            yield from _features(value.get("geometry"), dict(value.get("properties") or {}))
        case None | {"coordinates": [] | None}:
            pass
        case _:
            yield value, properties
