"""RMA's adaptation module (Kumar et al., 2021): three convolutions over a window of embedded steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.control.assembly import FEATURE_COUNT
from deftouch.learn.corma.adapter import Adapter, AdapterConfig, Estimate

KERNELS, STRIDE = (8, 5, 5, 3), 4
"""The first is strided. The last stands for RMA's linear layer over the three places that are left."""
WINDOW = KERNELS[0] + STRIDE * sum(kernel - 1 for kernel in KERNELS[1:])
"""48 steps. With RMA's 50, the stride would never reach the newest two."""


class ConvolutionalAdapter(Adapter):
    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.cache_shape, self.history = (1, WINDOW, width), WINDOW
        self.embed = nn.Sequential(nn.Linear(FEATURE_COUNT, width), nn.LeakyReLU(), nn.Linear(width, width))
        # Each kernel is kept as a matrix, so that it is trained as the Transformer's weights are.
        self.convolutions = nn.ModuleList(nn.Linear(width * kernel, width) for kernel in KERNELS)
        self._add_heads(width)

    def forward(self, features: Tensor, episode: Tensor) -> Estimate:
        """All episodes go through as one signal, with an empty window before each."""
        begins = functional.pad(episode.diff() != 0, (1, 0), value=True).flatten()
        places = torch.arange(len(begins), device=begins.device) + (WINDOW - 1) * begins.cumsum(0)
        embedded = self.embed(self._shown(features)).flatten(0, 1)
        signal = embedded.new_zeros(int(places[-1]) + 1, embedded.shape[1]).index_copy(0, places, embedded)
        # A stride of s over one window is a dilation of s in the later layers over every window.
        encoded = self._convolved(signal[None], stride=1, dilation=STRIDE)[0]
        return self._read(encoded[places - (WINDOW - 1)].unflatten(0, episode.shape))

    def step(self, features: Tensor, cache: Tensor, ages: Tensor) -> tuple[Estimate, Tensor]:
        entry = self.embed(self._shown(features))
        oldest_first = torch.arange(WINDOW - 1, 0, -1, device=ages.device)[:, None] == ages[:, None]
        window = torch.cat([oldest_first.to(cache.dtype) @ cache[0], entry[:, None]], dim=1)
        return self._read(self._convolved(window, stride=STRIDE, dilation=1)[:, 0]), entry[None]

    def _convolved(self, signal: Tensor, stride: int, dilation: int) -> Tensor:
        signal = signal.mT
        for index, layer in enumerate(self.convolutions):
            assert isinstance(layer, nn.Linear)
            spacing = (1, 0, dilation) if index else (stride, 0, 1)
            kernel = layer.weight.unflatten(1, (self.config.width, -1))
            signal = functional.leaky_relu(functional.conv1d(signal, kernel, layer.bias, *spacing))
        return signal.mT
