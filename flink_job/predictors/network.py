"""Run an ONNX network in batches, on CUDA where that works and on the CPU otherwise."""

import ctypes
import functools
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnxruntime

from flink_job.errors import UserError
from flink_job.kernels import F32

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Network:
    """A network whose inputs and one output have a row per case."""

    def __init__(self, path: Path, batch: int = 32) -> None:
        """A `batch` of cases should fit in the CPU's cache."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the job's parallelism decides how many cores work
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=_providers())
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UserError(f"cannot load {path}: {error}; train the model again") from None
        self.device = "CUDA" if _CUDA in self._session.get_providers() else "CPU"
        self._batch = 8192 if self.device == "CUDA" else batch

    def __call__(self, **inputs: F32) -> F32:
        count = len(next(iter(inputs.values())))
        parts = []
        for start in range(0, max(count, 1), self._batch):
            batch = {name: values[start : start + self._batch] for name, values in inputs.items()}
            if start == count - 1:
                # A single row takes another matrix routine, which rounds differently.
                batch = {name: values.repeat(2, axis=0) for name, values in batch.items()}
            parts.append(self._session.run(None, batch)[0])
        return np.concatenate(parts)[:count]


def _providers() -> list:
    """ONNX Runtime moves on to the CPU by itself when CUDA's libraries are missing."""
    # TF32 keeps 10 bits of a product's mantissa, which would move a prediction by metres.
    return [(_CUDA, {"use_tf32": "0"}), _CPU] if _load_cuda() else [_CPU]


@functools.cache
def _load_cuda() -> bool:
    """Whether there is a GPU. The loader would not find the libraries that pip has installed."""
    if sys.platform != "linux" or _CUDA not in onnxruntime.get_available_providers():
        return False
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) != 0:
            return False
    except OSError:
        return False
    with redirect_stdout(io.StringIO()):  # it lists each one that is missing
        onnxruntime.preload_dlls()
    return True
