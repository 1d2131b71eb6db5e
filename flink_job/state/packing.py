"""Named arrays as bytes, under a kind and that kind's version. They cannot hold code.

header   "comove", layout (u16), kind (8 bytes), length of the table (u64)
table    JSON: the kind's version, and each array's name, numpy type and shape
data     each array's bytes; the table and every array are padded to a multiple of 8

Layout 1 had no names. Its header counts the arrays, and its table gives each one's numpy type
(8 bytes), rows and columns (i64 each; -1 columns if flat).
"""

import struct
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

Packed = bytes | memoryview
Arrays = dict[str, NDArray]

_MAGIC, _LAYOUT = b"comove", 2
_HEADER = struct.Struct("<6sH8sQ")
_UNNAMED = struct.Struct("<8sqq")


class StateError(Exception):
    """Stored bytes that this release cannot use."""


class Stored(NamedTuple):
    kind: str
    version: int
    arrays: Arrays  # in layout 1, named by their places


def pack(kind: str, version: int, arrays: Arrays) -> bytes:
    entries = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    table = orjson.dumps([version, entries])
    table += b" " * (-len(table) % 8)
    parts: list[Any] = [_HEADER.pack(_MAGIC, _LAYOUT, kind.encode(), len(table)), table]
    for array in arrays.values():
        parts += [np.ascontiguousarray(array), bytes(-array.nbytes % 8)]
    return b"".join(parts)


def unpack(packed: Packed) -> Stored:
    magic, layout, padded, size = _HEADER.unpack_from(packed)
    if magic != _MAGIC or layout > _LAYOUT:
        raise StateError("this state is not comove's, or comes from a later release")
    kind = padded.rstrip(b"\0").decode()
    at = _HEADER.size + (size * _UNNAMED.size if layout == 1 else size)
    table = packed[_HEADER.size : at]
    version, entries = (1, _unnamed(table)) if layout == 1 else orjson.loads(table)
    memory = bytearray(packed)  # kernels would be compiled a second time for read-only arrays
    arrays: Arrays = {}
    for name, code, shape in entries:
        if (dtype := np.dtype(code)).kind not in "biufS":
            raise StateError(f"the {kind} state holds an array of type {dtype}")
        array = arrays[name] = np.ndarray(shape, dtype, memory, at)
        at += -(-array.nbytes // 8) * 8
    return Stored(kind, version, arrays)


def _unnamed(table: Packed) -> list[tuple[str, str, tuple[int, ...]]]:
    return [
        (str(place), code.rstrip(b"\0").decode(), (rows,) if columns < 0 else (rows, columns))
        for place, (code, rows, columns) in enumerate(_UNNAMED.iter_unpack(table))
    ]
