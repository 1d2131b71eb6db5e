"""AIS sentences with a time in a tag block, before them, after them, or on an earlier line."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce
from operator import xor
from typing import Any

import pyarrow as pa

from flink_job.reading.layouts import Layout
from flink_job.reading.shapes import CHUNK, Contents, shape_of
from flink_job.reading.text import lines
from flink_job.settings import Settings
from flink_job.tracks.reports import Reason

_SENTENCE = re.compile(r"!(\w\wVD[MO],\d,(\d),\w?,\w?,([0-W`-w]*),\d)\*([0-9A-Fa-f]{2})")
_OTHER_SENTENCE = re.compile(r"\$(\w{4,6},.*)\*([0-9A-Fa-f]{2})")
_CLOCK = r"(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d)(?P<fraction>\.\d+)?"
_TIME_SENTENCES = (
    r"PGHP,1,(?P<Y>\d+),(?P<M>\d+),(?P<D>\d+),(?P<h>\d+),(?P<m>\d+),(?P<s>\d+),(?P<ms>\d+)",
    rf"\w\wZDA,{_CLOCK},(?P<D>\d+),(?P<M>\d+),(?P<Y>\d+)",
    rf"\w\wRMC,{_CLOCK},A,(?:[^,]*,){{6}}(?P<D>\d\d)(?P<M>\d\d)(?P<Y>\d\d)",
)
_LONE_TIME = re.compile(r"\d{10}(\d{3}|\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[T ]\d\d?:[\d:.Z+ -]+")
_TAG_BLOCK = re.compile(r"\\([^\\*]*)\*([0-9A-Fa-f]{2})\\")
_TIME_AFTER = re.compile(r"[,;\s](\d{10}(?:\d{3}|\.\d+)?|\d{4}-\d\d-\d\d[^,;]*)\s*(?:[,;]|$)")
# By a payload's first character: types 1, 2, 3, 18, 19 and 27, and the characters up to the end
# of the position. A long message's first sentence holds that much.
_POSITION_CHARS = {"1": 20, "2": 20, "3": 20, "B": 19, "C": 19, "K": 14}
# Likewise for types 5, 19 and 24, up to the end of the name, type and length.
_STATIC_CHARS = {"5": 43, "C": 49, "H": 27}
_STATIC_FIELDS = {
    "name": "shipname",
    "kind": "ship_type",
    "to_bow": "to_bow",
    "to_stern": "to_stern",
}

_Fields = tuple[Any, ...]  # the `_COLUMNS` before `sent`
_COLUMNS = pa.schema(
    [
        ("judged", pa.uint8()),
        *((name, pa.string()) for name in ("mmsi", "type", "x", "y", *_STATIC_FIELDS.values())),
        *((name, pa.string()) for name in ("sent", "raw")),
    ]
)
_LAYOUT = Layout(
    "NMEA",
    ("mmsi",),
    ("sent",),
    ("x",),
    ("y",),
    qualifiers=(("message_type", "type"), *_STATIC_FIELDS.items()),
)


def is_nmea(head: str) -> bool:
    return bool(_SENTENCE.search(head))


def read_nmea(text: Iterable[str], settings: Settings) -> Contents:
    shape = shape_of("NMEA", _LAYOUT, f"FROM {CHUNK}", str, settings, "judged")
    shape, time = replace(shape, description="NMEA sentences"), ""
    for batch in lines(text):
        rows = []
        for line in filter(str.strip, batch.to_pylist()):
            fields, own = _decoded(line)
            time = own or time
            rows.append((*fields, time, line))
        if rows:
            yield shape, pa.table(list(zip(*rows, strict=True)), _COLUMNS)


def _decoded(line: str) -> tuple[_Fields, str]:
    """With the time that the line states, if any."""
    sentence = _SENTENCE.search(line)
    other = None if sentence else _OTHER_SENTENCE.search(line)
    found = sentence or other
    before, after = (line[: found.start()], line[found.end() :]) if found else (line, "")
    tags = _TAG_BLOCK.findall(before)
    if not all(_checks_out(*each) for each in tags):
        return _rejected(), ""
    times = [tag[2:] for block, _ in tags for tag in block.split(",") if tag[:2] == "c:"]
    times += _TIME_AFTER.findall(after)[-1:]
    rest = _TAG_BLOCK.sub("", before).strip(' \t,;|"[]:#')
    if sentence:
        time = times[0] if times else rest if any(map(str.isdigit, rest)) else ""
        return _message(sentence), time
    if other:
        stated = _stated_time(other[1]) if _checks_out(other[1], other[2]) else ""
        return _rejected(Reason.NOT_A_POSITION), times[0] if times else stated
    if _LONE_TIME.fullmatch(rest) or (times and not rest):
        return _rejected(Reason.NOT_A_POSITION), rest or times[0]
    return _rejected(), ""


def _message(sentence: re.Match[str]) -> _Fields:
    body, part, payload, checksum = sentence.groups()
    if not _checks_out(body, checksum):
        return _rejected()
    is_position, describes = payload[:1] in _POSITION_CHARS, payload[:1] in _STATIC_CHARS
    describes = describes and len(payload) >= _STATIC_CHARS[payload[0]]
    if part != "1" or not (is_position or describes):
        return _rejected(Reason.NOT_A_POSITION)
    if is_position and len(payload) < _POSITION_CHARS[payload[0]]:
        return _rejected()
    pyais = _pyais()
    try:
        message = pyais.messages.AISSentence(sentence[0].encode()).decode()
    except (pyais.exceptions.AISBaseException, ValueError):
        return _rejected() if is_position else _rejected(Reason.NOT_A_POSITION)
    place = (str(message.lon), str(message.lat)) if is_position else ("", "")
    values = (
        getattr(message, name, None) if describes else None for name in _STATIC_FIELDS.values()
    )
    texts = (str(int(value)) if isinstance(value, int) else value for value in values)
    return 0, str(message.mmsi), str(int(message.msg_type)), *place, *texts


@cache
def _pyais() -> Any:
    import pyais  # slow to import, and seldom needed

    return pyais


def _stated_time(body: str) -> str:
    for pattern in _TIME_SENTENCES:
        if found := re.match(pattern, body):
            parts = found.groupdict("")
            fraction = f".{parts['ms']:0>3}" if "ms" in parts else parts["fraction"]
            form = "20{Y:0>2}-{M:0>2}-{D:0>2}T{h:0>2}:{m:0>2}:{s:0>2}"
            return form.format_map(parts)[2 * (len(parts["Y"]) > 2) :] + f"{fraction}Z"
    return ""


def _rejected(reason: Reason = Reason.UNREADABLE) -> _Fields:
    return reason, "", "", "", "", *[None] * len(_STATIC_FIELDS)


def _checks_out(text: str, checksum: str) -> bool:
    return reduce(xor, text.encode(), 0) == int(checksum, 16)
