"""How array kernels are compiled and cached, and the array types they take."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np
from numpy.typing import NDArray

from flink_job.cache import cache_root

Bools = NDArray[np.bool_]
U8 = NDArray[np.uint8]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U64 = NDArray[np.uint64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Ids = NDArray[np.bytes_]  # UTF-8, so that byte order is the order of the text


def kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile on first use, keep the result on disk, and run without the GIL.

    Numba notices changes to a kernel's own file only, and would go on running stale copies of
    the kernels it calls. So each cache folder is named for all the sources that go into it.
    """
    usual = numba.config.CACHE_DIR
    root = usual or cache_root()
    numba.config.CACHE_DIR = str(Path(root, "kernels", _source_digest(function.__module__)))
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = usual


@functools.cache
def _source_digest(module_name: str) -> str:
    """A digest of a module and of those from which it imports kernels or batch types."""
    module = sys.modules[module_name]
    imported = {
        value.__module__
        for value in vars(module).values()
        if hasattr(value, "py_func") or (isinstance(value, type) and issubclass(value, tuple))
    }
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for name in sorted(imported - {module_name}):
        digest.update(_source_digest(name).encode())
    return digest.hexdigest()[:16]
