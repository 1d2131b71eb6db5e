"""Small steps take turns.

A TaskManager's operators share one interpreter. Every kernel lets go of its lock, and if another
thread is waiting, the two change places: that takes longer than a small kernel does. So a small
step waits for its turn here, where it asks nothing of the interpreter.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

_SMALL_BYTES = 200_000  # of input: some hundred objects
_TURN, _THREAD = threading.Lock(), threading.local()


def in_turn[Record](records: Iterator[Record], inputs: Sequence[bytes]) -> Iterable[Record]:
    """The turn ends before any record is handed on, since that may wait for another operator."""
    if sum(map(len, inputs)) > _SMALL_BYTES:
        return records
    with _TURN:
        _THREAD.has_turn = True
        try:
            return list(records)
        finally:
            _THREAD.has_turn = False


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Around a few long kernels, so that another step runs meanwhile."""
    if not getattr(_THREAD, "has_turn", False):
        yield
        return
    _TURN.release()
    try:
        yield
    finally:
        _TURN.acquire()
