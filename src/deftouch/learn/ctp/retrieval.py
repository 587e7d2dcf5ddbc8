"""Online observations retrieve what they need from the prompt (section III-B1)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deftouch.control.prompted import STATE_SIZE, STATE_WITHOUT_CONTACT, WRENCH_SIZE
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.layers import Attention, MapEncoder, learned, mlp

BRANCH_WIDTH = 256
CONDITION_WIDTH = 2 * BRANCH_WIDTH


class Windows(NamedTuple):
    """Recent observations. Each is (batch, history, ...), but `has_touch` is (batch,)."""

    state: Tensor
    wrist: Tensor
    fingertips: Tensor
    maps: Tensor
    has_touch: Tensor


class RetrievalLayer(nn.Module):
    """A pre-norm Transformer decoder layer, whose cross-attention is equation 5."""

    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(3))
        self.among = Attention(config.width, config.heads)
        self.retrieve = Attention(config.width, config.heads) if config.injection == "attention" else None
        self.feed_forward = mlp(config.width, config.feed_forward, config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, tokens: Tensor, prompt: Tensor) -> Tensor:
        normed = self.norms[0](tokens)
        tokens = tokens + self.dropout(self.among(normed, normed))
        if self.retrieve is not None:
            # The windows that share a prompt query it as one long sequence, so its keys and values are made once.
            queries = self.norms[1](tokens).reshape(prompt.shape[0], -1, tokens.shape[-1])
            tokens = tokens + self.dropout(self.retrieve(queries, prompt).reshape(tokens.shape))
        return tokens + self.dropout(self.feed_forward(self.norms[2](tokens)))


class Retrieval(nn.Module):
    def __init__(self, config: CtpConfig) -> None:
        super().__init__()
        width, steps = config.width, config.steps_per_token
        self._per_sensor = per_sensor = config.history // steps
        self._counts = [per_sensor, per_sensor, per_sensor, 2 * config.map_history]
        self._direct_wrench, self._touch = config.direct_wrench, config.touch
        self._online_contact, self._mean_prompt = config.online_contact, config.injection == "mean"
        self._without_contact = nn.Buffer(torch.from_numpy(STATE_WITHOUT_CONTACT).float(), persistent=False)
        self.state_encoder = mlp(steps * STATE_SIZE, 2 * width, width)
        self.wrist_encoder = mlp(steps * WRENCH_SIZE, width, width)
        self.fingertip_encoder = mlp(steps * 2 * WRENCH_SIZE, width, width)
        self.map_encoder = MapEncoder(config.map_network, width)
        self.token_places = learned(sum(self._counts), width)
        """One embedding for each modality, time and side."""
        self.prompt_places = learned(config.prompt_tokens, width)
        self.layers = nn.ModuleList(RetrievalLayer(config) for _ in range(config.layers))
        self.interaction = mlp((len(self._counts) + self._mean_prompt) * width, BRANCH_WIDTH, BRANCH_WIDTH)
        direct_inputs = config.history * (STATE_SIZE + config.direct_wrench * WRENCH_SIZE)
        self.direct = mlp(direct_inputs, config.feed_forward, BRANCH_WIDTH)

    def forward(self, prompt: Tensor, windows: Windows) -> Tensor:
        """The condition c_t (batch, 512). `prompt` has one row for each equal run of windows."""
        if not self._online_contact:
            numb = {"wrist": 0 * windows.wrist, "has_touch": 0 * windows.has_touch}
            windows = windows._replace(state=self._without_contact * windows.state, **numb)
        tokens = [self.state_encoder(self._grouped(windows.state)), self.wrist_encoder(self._grouped(windows.wrist))]
        if self._touch:
            touch = windows.has_touch[:, None, None]
            tokens.append(touch * self.fingertip_encoder(self._grouped(windows.fingertips)))
            tokens.append(touch * self.map_encoder(windows.maps).flatten(1, 2))
        else:
            tokens.append(torch.zeros_like(tokens[0][:, :1]).expand(-1, sum(self._counts[2:]), -1))
        online, prompt = torch.cat(tokens, dim=1) + self.token_places, prompt + self.prompt_places
        for layer in self.layers:
            online = layer(online, prompt)
        pooled = torch.cat([modality.mean(dim=1) for modality in online.split(self._counts, dim=1)], dim=-1)
        if self._mean_prompt:
            shared = pooled.reshape(prompt.shape[0], -1, pooled.shape[-1])
            mean = prompt.mean(dim=1, keepdim=True).expand(-1, shared.shape[1], -1)
            pooled = torch.cat([shared, mean], dim=-1).reshape(pooled.shape[0], -1)
        direct = torch.cat([windows.state, windows.wrist], dim=-1) if self._direct_wrench else windows.state
        return torch.cat([self.interaction(pooled), self.direct(direct.flatten(1))], dim=-1)

    def _grouped(self, history: Tensor) -> Tensor:
        return history.flatten(1).unflatten(1, (self._per_sensor, -1))
