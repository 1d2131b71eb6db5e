"""Events as rows, and as the lines of `events.csv`."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import orjson

from flink_job.kinds import UNKNOWN
from flink_job.output.files import lines_of
from flink_job.stages.events import Events
from flink_job.stages.observe import Cause
from flink_job.units import datetime_of

FIELDS = (
    *("id", "start", "end", "duration_s", "size", "members", "names", "kinds", "lengths_m"),
    *("joined", "left", "lon", "lat", "end_lon", "end_lat", "zone", "closest_m"),
    *("median_speed_mps", "cause", "alert", "lead_s"),
)
COLUMNS = tuple(field for field in FIELDS if field not in ("joined", "left"))

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?(em|o)?ber)?"
_VALUE = re.compile(rf"(?i)true|false|(?=.*\d)([\d\s.,:/%$€£()+\-e]|[ap]m|{_MONTH})+")


def event_rows(events: Events) -> Iterator[dict[str, Any]]:
    """In order of their end. Times are datetimes."""
    episodes, members = events.episodes, events.members
    members = members.take(np.lexsort((members.id, members.episode)))
    bounds = np.searchsorted(members.episode, np.arange(len(episodes.id) + 1)).tolist()
    names, kinds, lengths_m = members.attributes.filled(len(members.id))
    lists = {
        "members": [each.decode() for each in members.id.tolist()],
        "names": [each.decode() or None for each in names.tolist()],
        "kinds": [each.decode() or None for each in kinds.tolist()],
        "lengths_m": [round(each, 2) or None for each in lengths_m.tolist()],
        "joined": list(map(datetime_of, members.joined_ms.tolist())),
        "left": list(map(datetime_of, members.left_ms.tolist())),
    }
    for e in np.lexsort((episodes.id, episodes.start_ms, episodes.end_ms)).tolist():
        start_ms, end_ms, alert = (int(x[e]) for x in (*episodes[1:3], episodes.alert))
        place = episodes.places[e].round(6).tolist()
        yield {
            "id": f"e{episodes.id[e]:016x}",
            "start": datetime_of(start_ms),
            "end": datetime_of(end_ms),
            "duration_s": (end_ms - start_ms) // 1000,
            "size": bounds[e + 1] - bounds[e],
            **{field: values[bounds[e] : bounds[e + 1]] for field, values in lists.items()},
            **dict(zip(("lon", "lat", "end_lon", "end_lat"), place, strict=True)),
            "zone": events.zones[e],
            "closest_m": round(float(episodes.closest_m[e]), 1),
            "median_speed_mps": round(float(events.median_speed_mps[e]), 2),
            "cause": Cause(episodes.cause[e]).name.lower(),
            "alert": f"a{alert:016x}" if alert else None,
            "lead_s": (start_ms - int(episodes.raised_ms[e])) // 1000 if alert else None,
        }


def shown_names(event: Mapping[str, Any]) -> list[str]:
    """A member without a name has its id."""
    return [name or own for name, own in zip(event["names"], event["members"], strict=True)]


def cells_of(event: Mapping[str, Any]) -> dict[str, Any]:
    """The `COLUMNS`, with each list as one text."""
    cells = {column: event[column] for column in COLUMNS}
    for column, items in (
        ("members", event["members"]),
        ("names", shown_names(event)),
        ("kinds", [kind or UNKNOWN for kind in event["kinds"]]),
        ("lengths_m", [f"{length:g}" if length else UNKNOWN for length in event["lengths_m"]]),
    ):
        cells[column] = "; ".join(items) if any(event[column]) else None
    return cells


def read_events(folder: Path) -> Iterator[dict[str, Any]]:
    return map(orjson.loads, lines_of(folder, "events"))


def write_csv(folder: Path, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_table(read_events(folder), file)


def write_table(events: Iterable[Mapping[str, Any]], file: TextIO) -> None:
    file.write("\ufeff")  # Excel needs the byte order mark to see UTF-8
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for cells in map(cells_of, events):
        for column in ("members", "names", "kinds", "zone"):
            cells[column] = cells[column] and _as_text(cells[column])
        writer.writerow(cells.values())


def _as_text(text: str) -> str:
    """Where `;` or a tab separates the fields, a spreadsheet begins a cell after those too."""
    text = re.sub(r"(?<=[;\t\r\n])(?=[=+\-@\"])", " ", text)
    return f"'{text}" if _FORMULA.match(text) or _VALUE.fullmatch(text[:40]) else text
