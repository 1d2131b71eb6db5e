"""Who takes part in a slice, and on which side of `--between`, by their kinds."""

import functools

import numpy as np

from flink_job.arrays import id_bytes, id_digests, text_digest
from flink_job.kernels import U8, U64, Bools, Ids, kernel
from flink_job.kinds import NO_VESSELS, UNKNOWN
from flink_job.settings import Settings

# The bits of a role.
TAKES_PART, ONE_SIDE, OTHER_SIDE = 1, 2, 4

_Kinds = tuple[str, ...]


def roles_of(kinds: Ids, count: int, settings: Settings) -> U8 | None:
    """For a column of `Attributes` with this many objects. None if all take part, on no side."""
    if not (len(kinds) or settings.kinds or settings.between or UNKNOWN in settings.skip_kinds):
        return None
    table = _roles(settings.kinds, settings.skip_kinds, settings.between or ((), ()))
    return _looked_up(id_bytes(kinds if len(kinds) else np.zeros(count, "S1")), *table)


def are_vessels(kinds: Ids, count: int) -> Bools:
    """Or may be, as far as this column of `Attributes` says."""
    if not len(kinds):
        return np.ones(count, np.bool_)
    return _looked_up(id_bytes(kinds), *_roles((), NO_VESSELS, ((), ()))) > 0


@functools.cache
def _roles(only: _Kinds, skipped: _Kinds, sides: tuple[_Kinds, _Kinds]) -> tuple[U64, U8]:
    """The digests of the kinds that are named, and their roles, followed by that of any other."""
    named = sorted({*only, *skipped, *sides[0], *sides[1]})
    asked = {*only, *sides[0], *sides[1]}
    roles = [
        TAKES_PART * (kind in asked)
        + ONE_SIDE * (kind in sides[0])
        + OTHER_SIDE * (kind in sides[1])
        for kind in named
    ]
    words = np.array([b"" if kind == UNKNOWN else kind.encode() for kind in named], "S")
    return id_digests(words), np.array([*roles, 0 if only else TAKES_PART], np.uint8)


@kernel
def _looked_up(kinds: U8, digests: U64, roles: U8) -> U8:
    found = np.empty(len(kinds), np.uint8)
    for i in range(len(kinds)):
        digest, at = text_digest(kinds[i]), 0
        while at < len(digests) and digests[at] != digest:
            at += 1
        found[i] = roles[at]
    return found
