"""Which columns hold a report: known publishers' layouts, the usual names, and the flags."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Any

from flink_job.lists import column_key
from flink_job.reading import qualifiers
from flink_job.reading.descriptions import described_by
from flink_job.settings import Settings

FILE_NAME = "@file"
ROLES = ("id", "time", "lon", "lat")
Names = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """Where a role has several columns, the first that is not empty counts."""

    name: str
    id: Names
    time: Names
    lon: Names
    lat: Names
    marks: Names = ()  # further columns by which the layout is known
    date: Names = ()  # goes before a time that is only a time of day
    date_order: str | None = None
    kind: Names = ()  # tells positions from other messages,
    kinds: str = ""  # by this pattern in lower case
    kinds_are_dropped: bool = False
    shape: str = ""  # for a file with no header: a row's pattern, with | between the fields
    title: str = ""  # and the pattern of what stands above the rows
    qualifiers: tuple[tuple[str, str], ...] = ()  # what a column says of the report, and its name

    @property
    def has_mmsi(self) -> bool:
        return any("mmsi" in name.lower() for name in self.id[:1])

    @property
    def has_icao(self) -> bool:
        return any("icao24" in name.lower() for name in self.id[:1])

    @property
    def has_points(self) -> bool:
        return self.lon == self.lat != ()

    @property
    def columns(self) -> Names:
        names = (*self.id, *self.date, *self.time, *self.lon, *self.lat, *self.kind)
        names += tuple(name for _, name in self.qualifiers)
        return tuple(name for name in dict.fromkeys(names) if name != FILE_NAME)

    def qualifying(self, qualifier: str) -> Names:
        return tuple(name for each, name in self.qualifiers if each == qualifier)

    def describe(self, kind: str) -> str:
        names = {role: getattr(self, role)[0] for role in ROLES}
        names["time"] = "+".join([*self.date, names["time"]])
        roles = (role if name == role else f"{role}={name}" for role, name in names.items())
        heeded = ", ".join(name for _, name in self.qualifiers)
        return f"{self.name} {kind}: {', '.join(roles)}{heeded and ', with '}{heeded}".strip()


NO_LAYOUT = Layout("", (), (), (), ())


class UnknownLayout(Exception):
    """The columns of a report were not found. `layout` has, and `found` counts, those that were."""

    def __init__(self, problem: str, found: int = 0, layout: Layout = NO_LAYOUT) -> None:
        super().__init__(problem)
        self.found, self.layout = found, layout


def _known(name: str, columns: str, marks: str = "", **details: Any) -> Layout:
    id_, time, lon, lat = (tuple(role.split("/")) for role in columns.split())
    return Layout(name, id_, time, lon, lat, tuple(marks.split()), **details)


_AISSTREAM_POSITIONS = (
    "PositionReport",
    "StandardClassBPositionReport",
    "ExtendedClassBPositionReport",
    "LongRangeAisBroadcastMessage",
)


def _aisstream(axis: str) -> str:
    """The metadata may hold an older position than the message."""
    own = (f"Message.{kind}.{axis.title()}" for kind in _AISSTREAM_POSITIONS)
    return "/".join([*own, f"MetaData.{axis}"])


LAYOUTS = (
    _known("NOAA MarineCadastre", "MMSI BaseDateTime LON LAT"),
    _known("NOAA MarineCadastre", "mmsi base_date_time longitude latitude"),
    _known(
        "Danish Maritime Authority",
        "MMSI Timestamp Longitude Latitude",
        "Type_of_mobile",
        date_order="dmy",
        kind=("Type of mobile",),
        kinds="base station|aton",
        kinds_are_dropped=True,
    ),
    _known("Piraeus", "vessel_id timestamp/t lon lat", "heading speed course"),
    _known("Brest", "sourcemmsi t lon lat"),
    # A state repeats the last known position, so its own time would make aircraft stop and jump.
    _known("OpenSky", "icao24 lastposupdate/time lon lat"),
    _known(
        "Movebank",
        "individual-local-identifier/tag-local-identifier/individual_id/tag_id"
        " timestamp location-long location-lat",
        kind=("visible",),
        kinds="false",
        kinds_are_dropped=True,
    ),
    _known(
        "aisstream",
        f"MetaData.MMSI MetaData.time_utc {_aisstream('longitude')} {_aisstream('latitude')}",
        "MessageType",
        kind=("MessageType",),
        kinds="|".join(_AISSTREAM_POSITIONS).lower(),
    ),
    # The entity's own `id` names the message.
    _known(
        "GTFS Realtime",
        "vehicle.vehicle.id/vehicle.vehicle.label vehicle.timestamp"
        " vehicle.position.longitude vehicle.position.latitude",
    ),
    _known(
        "GeoLife",
        f"{FILE_NAME} 7 2 1",
        date=("6",),
        title=r"Geolife trajectory.*(\n.*){5}",
    ),
    # Any other such file could have the latitude first, unless the third field is too large.
    _known(
        "T-Drive",
        "1 2 3 4",
        shape=r"\d+\|(2008-02-\d\d [\d:]+\|[^|]*|\d{4}-\d\d-\d\d [\d:]+\|1\d\d[.,]\d+)\|[^|]*",
    ),
)


def _axis_names(words: str, sides: str, place: int, letter: str) -> tuple[str, ...]:
    where = "gps|location|position|pos|geo|decimal|vehicle"
    return (
        f"({words})(deg)?",
        f"({where})?({words})({qualifiers.DEGREES}|{qualifiers.UNITS}|{sides})*",
        f"(geometry|geom)(coordinates{place}|{letter})",
    )


# Patterns of names. An earlier one wins; two names of one are ambiguous, unless one is the role's.
_USUAL = {
    "id": (
        "mmsi|sourcemmsi|icao24",
        "(object|o|vessel|ship|boat|vehicle|taxi|device|user|u|track|traj|trajectory|animal)?id",
        "vessel|ship|boat|vehicle|device|user",
        "(individual|animal)(id)?",
    ),
    "time": (
        "(time|timestamp|datetime)(utc)?|basedatetime",
        "t|ts|epoch|unixtime|timems|timestampms|utc|recordedat",
        "(utc|gmt|local)(time|timestamp|datetime)|(time|timestamp|datetime)(gmt|local|s|us|ns)",
        "date(utc|gmt|local)?",
    ),
    "lon": _axis_names("lon|longitude|lng|long", "e|w|east|west", 0, "x"),
    "lat": _axis_names("lat|latitude", "n|s|north|south", 1, "y"),
}
_POINTS = "(the|wkb|wkt)?geom(etry)?(wkb|wkt)?|wkb|wkt|point|position|location"


@functools.lru_cache(256)
def find_layout(
    names: Names, settings: Settings, *, is_open: bool = False, points: Names = ()
) -> Layout:
    """The layout in terms of these names.

    `is_open` means that other rows may have more. `points` may hold points, by their type.
    """
    keys = {column_key(name): name for name in reversed(names)}

    def present(columns: Names) -> Names:
        return tuple(keys[column_key(name)] for name in columns if column_key(name) in keys)

    def all_known(columns: Names) -> Names:
        return tuple(keys.get(column_key(name), name) for name in columns)

    layout = replace(NO_LAYOUT, date=present(("date", "date_utc", "utc_date", "local_date"))[:1])
    for known in LAYOUTS:
        has_header = not (known.shape or known.title)
        fits = has_header and all(present(getattr(known, role)) for role in ROLES)
        if fits and len(present(known.marks)) == len(known.marks):
            spelled = all_known if is_open else present
            roles: dict[str, Any] = {r: spelled(getattr(known, r)) for r in (*ROLES, "kind")}
            layout = replace(known, **roles)
            break
    return with_flags(layout, names, settings, points)


def with_flags(layout: Layout, names: Names, settings: Settings, points: Names = ()) -> Layout:
    """Lay the flags over a layout, and fill what is still missing from the usual names."""
    roles: dict[str, Any] = {}
    flags = {role: getattr(settings, f"{role}_column") for role in ROLES}
    for role, flag in flags.items():
        if flag and role == "time":
            roles["date"] = ()
            if "+" in flag and not _named(flag, names):
                date, _, flag = flag.partition("+")
                roles["date"] = _named(date, names)[:1]
                flag = flags[role] = flag if roles["date"] else date
        if flag:
            roles[role] = (flag,) if (role, flag) == ("id", FILE_NAME) else _named(flag, names)
        else:
            roles[role] = getattr(layout, role) or _usual(role, names)
    has_points = flags["lon"] == flags["lat"] and (flags["lon"] or not roles["lon"] + roles["lat"])
    if has_points and not flags["lon"]:
        named = tuple(name for name in names if re.fullmatch(_POINTS, column_key(name)))
        typed = tuple(name for name in points if name not in roles["id"])
        roles["lon"] = roles["lat"] = tuple(n for n in named if n in typed) or named or typed
    found, problems = sum(bool(roles[role]) for role in ROLES), {}
    for role, flag in flags.items():
        if not roles[role]:
            problems[role] = f"no column {flag}" if flag else f"no {role} column"
        elif len(roles[role]) > 1 and (flag or not getattr(layout, role)):
            problems[role] = f"several {role} columns ({', '.join(roles[role][:5])})"
            roles[role] = ()
    layout = replace(layout, **roles)
    layout = replace(layout, date=()) if layout.date == layout.time else layout
    layout = replace(layout, qualifiers=_qualifiers(layout, names))
    if problems:
        raise UnknownLayout(
            f"has {', '.join(problems.values())} among {', '.join(names)[:200]!r};"
            f" give the name or number with {', '.join(f'--{role}-column' for role in problems)}",
            found,
            layout,
        )
    if len({getattr(layout, role) for role in ROLES}) < len(ROLES) - bool(has_points):
        raise UnknownLayout(f"would use one column twice ({layout.describe('read as')})", 4)
    return layout


def _qualifiers(layout: Layout, names: Names) -> tuple[tuple[str, str], ...]:
    """A nested key counts only beside the time or the coordinates."""
    homes = {"", "properties", *(name.rpartition(".")[0] for name in layout.time + layout.lon)}
    taken = layout.columns
    found = [("geometry_type", name) for name in names if name == "geometry.type"]
    for name in names:
        home, _, own = name.rpartition(".")
        key = column_key(own if home in homes else name)
        if name not in taken:
            found += [
                (q, name) for q, form in qualifiers.COLUMNS.items() if re.fullmatch(form, key)
            ]
    free = [name for name in names if name not in taken]
    if "geometry.type" in names:  # a feature's own `type` is "Feature"
        free = [name for name in free if name not in ("type", "geometry.type")]
    return (*found, *described_by(free, homes, layout.has_icao))


def _named(flag: str, names: Names) -> Names:
    if flag in names:
        return (flag,)
    if flag.isdecimal() and len(flag) < 9:
        return names[int(flag) - 1 : int(flag)]
    return tuple(name for name in names if column_key(name) == column_key(flag) != "")


def _usual(role: str, names: Names) -> Names:
    """A name at the top level beats a nested one, such as `position.lat`.

    A GeoJSON feature's properties beat both: its own `id` numbers the features.
    """
    is_feature = any(name.partition(".")[0] == "geometry" for name in names)
    properties = {n: n[11:] for n in names if is_feature and n.startswith("properties.")}
    nested = {name: name.rpartition(".")[2] for name in names}
    levels = [{name: name for name in names}, nested]
    levels.insert(role in ("lon", "lat"), properties)
    for level in levels:
        keys = {name: column_key(own) for name, own in level.items()}
        for pattern in _USUAL[role]:
            if found := tuple(name for name, key in keys.items() if re.fullmatch(pattern, key)):
                return tuple(name for name in found if keys[name] == role) or found
    if role == "id" and is_feature:
        return tuple(name for name in properties if column_key(name) == "propertiesname")
    return ()
