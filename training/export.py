"""From a PyTorch network to the ONNX file that a predictor runs."""

import copy
import logging
import warnings
from pathlib import Path

import torch
from onnxscript import ir


def save_onnx(model: torch.nn.Module, path: Path, **shapes: tuple[int | str, ...]) -> None:
    """`shapes` has each input of `forward`, with a name for each axis of any length."""
    examples = {
        name: torch.ones([3 if isinstance(size, str) else size for size in shape])
        for name, shape in shapes.items()
    }
    free_axes = {
        name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
        for name, shape in shapes.items()
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about torch's own insides
        program = torch.onnx.export(
            copy.deepcopy(model).cpu().eval(),
            kwargs=examples,
            dynamic_shapes=free_axes,
            verbose=False,
        )
    # The exporter notes a stack trace on each node, with the paths of the machine that trained.
    ir.passes.common.ClearMetadataAndDocStringPass()(program.model)
    program.save(path, external_data=False)
