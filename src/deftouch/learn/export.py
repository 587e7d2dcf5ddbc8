"""From torch modules to a bundle's files."""

import logging
import warnings
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from deftouch.policy.bundle import WEIGHTS_FILE


def export_graph(module: nn.Module, inputs: dict[str, tuple[Tensor, int]], outputs: list[str], path: Path) -> None:
    """`inputs` gives each input's example, with a batch of two or more, and its batch axis."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=tuple({axis: torch.export.Dim.DYNAMIC} for _, axis in inputs.values()),
            verbose=False,
        )
    assert program is not None
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained the policy.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.save(path, external_data=False)


def export_weights(module: nn.Module, folder: Path) -> None:
    save_file({name: tensor.contiguous() for name, tensor in module.state_dict().items()}, folder / WEIGHTS_FILE)
