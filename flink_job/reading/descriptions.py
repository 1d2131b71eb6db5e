"""What a row says of its object: which columns hold each attribute, and the SQL that reads them."""

import re
from collections.abc import Callable, Iterator, Sequence

from flink_job.lists import column_key
from flink_job.objects.attributes import SOURCES

COLUMNS = tuple(f"attribute_{attribute}" for attribute in SOURCES)

Columns = Callable[[str], Sequence[str]]  # from what a column says to the SQL for each that does

_AISSTREAM = (
    r"Message\.(ShipStaticData|ExtendedClassBPositionReport|StaticDataReport\.Report[AB])\."
)
_NESTED = {
    "name": (f"{_AISSTREAM}Name", r"MetaData\.ShipName"),
    "kind": (f"{_AISSTREAM}(Ship)?Type",),
    "to_bow": (rf"{_AISSTREAM}Dimension\.A",),
    "to_stern": (rf"{_AISSTREAM}Dimension\.B",),
}
_PARTS = {"to_bow": ("(dim(ension)?)?tobow",), "to_stern": ("(dim(ension)?)?tostern",)}
_MESSAGE_TYPES = r"[1-9]|1\d|2[47]"  # which a plain `type` beside an MMSI may be
_DEVICES = {
    "aircraft": r"111[2-7]\d{5}",
    "beacon": r"97[024]\d{6}",
    "buoy": r"99[2-7]\d{6}",
    "net_marker": r"979\d{6}",
}
# Most markers take any MMSI, and give themselves away by the state of their battery.
_MARKER_NAMES = (
    r".*(\d ?%|[ -]\d\d?V\d|\d\.\d ?V)|(FISH(ING)? ?)?(NET|BUOY)[ _-]?(MARK\w*|BUOY)?[\d _-]*"
)


def described_by(
    names: Sequence[str], homes: set[str], is_aircraft: bool
) -> Iterator[tuple[str, str]]:
    """What each column says, and its name. A nested key counts only in one of these `homes`."""
    keys = {
        name: column_key(name.rpartition(".")[2])
        for name in names
        if name.rpartition(".")[0] in homes
    }
    wanted = {attribute: source.columns for attribute, source in SOURCES.items()} | _PARTS
    wanted["name"] += ("callsign",) * is_aircraft
    for what, patterns in wanted.items():
        nested = [n for each in _NESTED.get(what, ()) for n in names if re.fullmatch(each, n)]
        usual = [n for each in patterns for n, key in keys.items() if re.fullmatch(each, key)]
        yield from ((what, name) for name in nested or usual[:1])


def stated_sql(columns: Columns, is_bare_type: bool) -> dict[str, str]:
    """By attribute, the SQL for its text."""
    texts = {
        what: f"coalesce({', '.join(columns(what))})" if columns(what) else "NULL::VARCHAR"
        for what in (*SOURCES, *_PARTS)
    }
    if columns("to_bow") and not columns("length_m"):
        bow, stern = (f"decimal_number({texts[part]})" for part in _PARTS)
        texts["length_m"] = f"({bow} + {stern})::VARCHAR"
    if is_bare_type:
        kind = texts["kind"]
        texts["kind"] = (
            f"CASE WHEN NOT regexp_full_match({kind}, '{_MESSAGE_TYPES}') THEN {kind} END"
        )
    return {attribute: texts[attribute] for attribute in SOURCES}


def with_devices(texts: dict[str, str], mmsi: str) -> dict[str, str]:
    """A transmitter that is no vessel may well claim a vessel's type."""
    by_id = " ".join(
        f"WHEN regexp_full_match({mmsi}, '{pattern}') THEN '{kind}'"
        for kind, pattern in _DEVICES.items()
    )
    kind = f"""coalesce(
        CASE WHEN regexp_full_match({texts["name"]}, '{_MARKER_NAMES}') THEN 'net_marker' END,
        CASE WHEN {mmsi} NOT BETWEEN '2' AND '8' THEN CASE {by_id} END END, {texts["kind"]})"""
    return texts | {"kind": kind}
