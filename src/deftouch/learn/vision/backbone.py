"""Exports the first layers of DINOv2, so that running a policy with cameras needs neither torch nor transformers."""

import uuid

import torch
from torch import Tensor, nn
from transformers import Dinov2Model
from transformers.utils import logging

from deftouch.core.errors import DeftouchError, require_choice, require_range
from deftouch.core.signals import IMAGE_SIZE
from deftouch.learn.export import export_graph
from deftouch.policy.backbone import MODELS, BackboneName

IMAGENET_MEAN, IMAGENET_SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
MAX_LAYERS = 12


class FromBytes(nn.Module):
    def __init__(self, model: Dinov2Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images.float() / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD
        return self.model(pixels.permute(0, 3, 1, 2)).last_hidden_state


def export_backbone(name: BackboneName) -> None:
    require_choice("backbone", name.model, MODELS)
    require_range("The backbone's layers", name.layers, 1, MAX_LAYERS)
    logging.set_verbosity_error()  # It would list the layers that are left out.
    logging.disable_progress_bar()
    try:
        model = Dinov2Model.from_pretrained(name.model, num_hidden_layers=name.layers, use_safetensors=True)
    except OSError as error:
        raise DeftouchError(
            f"Cannot download {name.model} from Hugging Face. Connect once, or copy {name.path.name} from a machine "
            f"that has it into {name.path.parent}."
        ) from error
    name.path.parent.mkdir(parents=True, exist_ok=True)
    draft = name.path.with_name(f".{uuid.uuid4().hex}.onnx")
    example = torch.zeros((2, IMAGE_SIZE, IMAGE_SIZE, 3), dtype=torch.uint8)
    export_graph(FromBytes(model), {"images": (example, 0)}, ["tokens"], draft)
    draft.replace(name.path)
