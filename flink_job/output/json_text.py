"""Kernels that write pieces of JSON. Each `put_` writes at `at` and returns where it stopped.

`line_kernels.py` says what they gain over a library.
"""

import numpy as np

from flink_job.arrays import id_bytes
from flink_job.kernels import I32, U8, Ids, kernel
from flink_job.tracks.reports import Texts

LONGEST_ESCAPE = 6
_HEX = b"0123456789abcdef"
_QUOTE, _BACKSLASH, _COMMA, _MINUS, _POINT, _ZERO = b'"\\,-.0'


def literal(text: str) -> U8:
    """Text for a kernel to `put`."""
    return np.frombuffer(bytearray(text, "utf-8"), np.uint8)


def quoted_ids(ids: Ids) -> Texts:
    """Each id as a JSON string with a comma after it, ready to be listed."""
    return _quoted_rows(id_bytes(ids))


@kernel
def _quoted_rows(rows: U8) -> Texts:
    offsets = np.zeros(len(rows) + 1, np.int64)
    out = np.empty(LONGEST_ESCAPE * rows.size + 3 * len(rows), np.uint8)
    for i in range(len(rows)):
        length = rows.shape[1]
        while length and not rows[i, length - 1]:
            length -= 1
        at = put_string(out, offsets[i], rows[i, :length])
        out[at] = _COMMA
        offsets[i + 1] = at + 1
    return Texts(offsets, out[: offsets[-1]])


@kernel
def put(out: U8, at: int, text: U8 | bytes) -> int:
    for k in range(len(text)):
        out[np.uint64(at + k)] = text[k]
    return at + len(text)


@kernel
def put_text(out: U8, at: int, texts: Texts, row: int) -> int:
    first = texts.offsets[row]
    length = texts.offsets[row + 1] - first
    for k in range(length):
        out[np.uint64(at + k)] = texts.data[np.uint64(first + k)]
    return at + length


@kernel
def put_string(out: U8, at: int, text: U8) -> int:
    out[at] = _QUOTE
    at += 1
    for byte in text:
        if byte < 32:
            at = put(out, at, b"\\u00")
            out[at], out[at + 1] = _HEX[byte >> 4], _HEX[byte & 15]
            at += 2
            continue
        if byte in (_QUOTE, _BACKSLASH):
            out[at] = _BACKSLASH
            at += 1
        out[at] = byte
        at += 1
    out[at] = _QUOTE
    return at + 1


@kernel
def put_list(out: U8, at: int, names: Texts, objects: I32) -> int:
    """A JSON list of these objects' `quoted_ids`."""
    at = put(out, at, b"[")
    for i in objects:
        at = put_text(out, at, names, i)
    return put(out, at - (len(objects) > 0), b"]")


@kernel
def list_size(names: Texts, objects: I32) -> int:
    size = 2
    for i in objects:
        size += names.offsets[i + 1] - names.offsets[i]
    return size


@kernel
def id_list(names: Texts, objects: I32) -> U8:
    out = np.empty(list_size(names, objects), np.uint8)
    return out[: put_list(out, np.int64(0), names, objects)]


@kernel
def put_hex(out: U8, at: int, value: np.uint64) -> int:
    for k in range(16):
        out[at + k] = _HEX[np.int64(value >> np.uint64(60 - 4 * k)) & 15]
    return at + 16


@kernel
def _put_digits(out: U8, at: int, value: int, width: int) -> int:
    rest = np.uint64(value)
    for k in range(width - 1, -1, -1):
        out[at + k] = _ZERO + np.int64(rest % np.uint64(10))
        rest //= np.uint64(10)
    return at + width


@kernel
def put_number(out: U8, at: int, value: float) -> int:
    """To six decimals, which for degrees is a tenth of a metre, without trailing zeros."""
    millionths = np.int64(np.rint(abs(value) * 1e6))
    if value < 0 and millionths:
        out[at] = _MINUS
        at += 1
    whole, width, bound = millionths // 1_000_000, 1, 10
    while whole >= bound:
        width, bound = width + 1, bound * 10
    at = _put_digits(out, at, whole, width)
    out[at] = _POINT
    at = _put_digits(out, at + 1, millionths % 1_000_000, np.int64(6))
    while out[at - 1] == _ZERO and out[at - 2] != _POINT:
        at -= 1
    return at


@kernel
def put_time(out: U8, at: int, time_ms: int) -> int:
    """A JSON string such as "2020-12-04T13:32:00Z", for the years 1 to 9999."""
    days, second = divmod(time_ms // 1000, 86_400)
    # Years are counted from 1 March, so that a leap day comes last; 400 of them repeat.
    era, day = divmod(days + 719_468, 146_097)
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day -= 365 * year + year // 4 - year // 100
    month = (5 * day + 2) // 153
    day -= (153 * month + 2) // 5 - 1
    year += 400 * era + (month >= 10)
    fields = (year, (month + 2) % 12 + 1, day, second // 3600, second // 60 % 60, second % 60)
    for k in range(6):
        out[at] = b'"--T::'[k]
        at = _put_digits(out, at + 1, fields[k], 2 if k else 4)
    return put(out, at, b'Z"')
