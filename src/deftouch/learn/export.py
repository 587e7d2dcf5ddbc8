"""From torch modules to a bundle's files. Weights are stored in half precision and computed with in single."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from deftouch.policy.bundle import WEIGHTS_FILE


def export_weights(module: nn.Module, folder: Path, name: str = WEIGHTS_FILE) -> None:
    """Also rounds the module's own weights to what was stored, so call this before `export_graph`."""
    halved = {key: tensor.half().contiguous() for key, tensor in module.state_dict().items()}
    module.load_state_dict(halved)
    (folder / name).write_bytes(save(halved))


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
    model = program.model_proto
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained the policy.
    for noted in (model.graph, *model.graph.node):
        del noted.metadata_props[:]
    _store_in_half(model.graph)
    onnx.save(model, path)


def _store_in_half(graph: onnx.GraphProto) -> None:
    """Halve each weight that loses nothing by it. ONNX Runtime casts them back once, when it loads the graph."""
    for weight in graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.ndim > 1 and (values.astype(np.float16) == values).all():
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
