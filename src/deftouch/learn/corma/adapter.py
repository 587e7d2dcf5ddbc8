"""The causal Transformer that infers the contact context from sensor history (section 3.3).

Attention is banded and positions are relative. So training labels every step of a long sequence in one pass, and
inference, which caches keys and values, gives the same numbers.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deftouch.control.assembly import FEATURE_COUNT, FEATURES
from deftouch.core.signals import CONTEXT_NAMES

MASKED = -1e4


@dataclass(frozen=True)
class AdapterConfig:
    """The paper's best is 256 wide with 4 layers; it gives no window."""

    width: int = 64
    layers: int = 2
    """Before the readout."""
    heads: int = 4
    head_size: int = 16
    window: int = 32
    dropout: float = 0.0
    encoder: Literal["attention", "convolution"] = "attention"
    actions_only: bool = False
    """Shows how much of the context a policy's own past actions give away."""


class Estimate(NamedTuple):
    context: Tensor
    seated_logit: Tensor
    embedding: Tensor
    """For the contrastive loss only."""


class Block(nn.Module):
    """Pre-norm attention and feed-forward. The heads share their keys and values, which keeps the cache small."""

    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        width, inner = config.width, config.heads * config.head_size
        self._heads, self._head_size, self._window = config.heads, config.head_size, config.window
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, inner)
        self.key_value = nn.Linear(width, 2 * config.head_size)
        self.merge = nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(config.dropout)
        # Each head starts with its own fading memory.
        self.age_bias = nn.Parameter(-torch.logspace(0, -2, config.heads)[:, None] * torch.arange(config.window))

    def forward(self, tokens: Tensor, ages: Tensor, elsewhere: Tensor) -> Tensor:
        """`tokens` (batch, steps, width); `ages` (steps, steps); the mask `elsewhere` (batch, 1, steps, steps)."""
        normed = self.norm(tokens)
        query = self._split(self.query(normed)).transpose(1, 2)
        key, value = self.key_value(normed).chunk(2, dim=-1)
        # The heads' queries go through as one long sequence, since they share their keys.
        logits = (query.flatten(1, 2) @ key.mT).unflatten(1, query.shape[1:3])
        logits = logits + self._bias(ages).to(logits.dtype) + elsewhere.to(logits.dtype)
        attended = (logits.softmax(-1).flatten(1, 2) @ value).unflatten(1, query.shape[1:3])
        return self._finish(tokens, attended.transpose(1, 2))

    def step(self, token: Tensor, cache: Tensor, ages: Tensor) -> tuple[Tensor, Tensor]:
        """`token` (batch, width); `cache` (batch, window, entry); `ages` (batch, window). Returns the new entry too."""
        normed = self.norm(token)
        query, entry = self._split(self.query(normed)), self.key_value(normed)
        key, value = entry[:, None].chunk(2, dim=-1)
        past = query @ cache[..., : self._head_size].mT + self._bias(ages).transpose(0, 1)
        present = (query * key).sum(-1, keepdim=True) + self.age_bias[:, :1]
        weights = torch.cat([past, present], dim=-1).softmax(-1)
        return self._finish(token, weights[..., :-1] @ cache[..., self._head_size :] + weights[..., -1:] * value), entry

    def _split(self, query: Tensor) -> Tensor:
        return query.unflatten(-1, (self._heads, self._head_size)) * self._head_size**-0.5

    def _bias(self, ages: Tensor) -> Tensor:
        return functional.pad(self.age_bias, (0, 1), value=MASKED)[:, ages]

    def _finish(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = tokens + self.dropout(self.merge(attended.flatten(-2)))
        return tokens + self.dropout(self.feed_forward(tokens))


class Adapter(nn.Module, ABC):
    """Its features hold the previous action but never the present one, which would give a teacher's context away."""

    config: AdapterConfig
    cache_shape: tuple[int, int, int]
    """Of its `AttentionCache`: layers, window and entry size."""
    history: int
    """How many periods it looks back."""

    @abstractmethod
    def forward(self, features: Tensor, episode: Tensor) -> Estimate:
        """`features` (batch, steps, features) may hold several episodes in a row, numbered in `episode`."""

    @abstractmethod
    def step(self, features: Tensor, cache: Tensor, ages: Tensor) -> tuple[Estimate, Tensor]:
        """One period, from an `AttentionCache`'s entries and ages. Also returns the entry to push onto it."""

    def inner_matrices(self) -> list[Tensor]:
        layers = self.named_modules()
        return [layer.weight for name, layer in layers if isinstance(layer, nn.Linear) and not name.endswith("_head")]

    def _add_heads(self, width: int) -> None:
        self.norm = nn.LayerNorm(width)
        self.semantic_head = nn.Linear(width, len(CONTEXT_NAMES))
        self.seated_head = nn.Linear(width, 1)
        self.contrastive_head = nn.Linear(width, 16)

    def _shown(self, features: Tensor) -> Tensor:
        hidden = FEATURE_COUNT - FEATURES["previous_move"][0]
        return functional.pad(features[..., hidden:], (hidden, 0)) if self.config.actions_only else features

    def _read(self, tokens: Tensor) -> Estimate:
        hidden = self.norm(tokens)
        return Estimate(self.semantic_head(hidden), self.seated_head(hidden)[..., 0], self.contrastive_head(hidden))


class TransformerAdapter(Adapter):
    """The encoder f of section 3.3, with the semantic and contrastive heads g."""

    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.cache_shape = config.layers + 1, config.window, 2 * config.head_size
        self.history = (config.layers + 1) * (config.window - 1) + 1
        self.embed = nn.Sequential(nn.Linear(FEATURE_COUNT, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers + 1))
        self.readout_token = nn.Parameter(0.02 * torch.randn(width))
        self._add_heads(width)

    def forward(self, features: Tensor, episode: Tensor) -> Estimate:
        step = torch.arange(features.shape[1], device=features.device)
        ages = step[:, None] - step
        ages = torch.where(ages < 0, self.config.window, ages.clamp(max=self.config.window))
        elsewhere = MASKED * (episode[:, :, None] != episode[:, None, :])[:, None]
        tokens = self.embed(self._shown(features))
        for layer, block in enumerate(self.blocks):
            tokens = block(self._with_readout(tokens, layer), ages, elsewhere)
        return self._read(tokens)

    def step(self, features: Tensor, cache: Tensor, ages: Tensor) -> tuple[Estimate, Tensor]:
        token, entries = self.embed(self._shown(features)), []
        for layer, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            token, entry = block.step(self._with_readout(token, layer), cache[layer], ages)
            entries.append(entry)
        return self._read(token), torch.stack(entries)

    def _with_readout(self, tokens: Tensor, layer: int) -> Tensor:
        # Every step is the end of some window, so the last layer places the readout token at every step.
        return tokens + self.readout_token if layer == self.config.layers else tokens


def regime_info_nce(embedding: Tensor, regime: Tensor, temperature: float) -> Tensor:
    """L_nce (equation 1), averaged over all pairs that share a regime. Negatives are the samples of other regimes."""
    unit = functional.normalize(embedding.float(), dim=-1)
    similarity = unit @ unit.T / temperature
    same = regime[:, None] == regime
    negatives = similarity.masked_fill(same, MASKED).logsumexp(dim=1, keepdim=True)
    positive = same & ~torch.eye(len(regime), dtype=torch.bool, device=regime.device)
    return (functional.softplus(negatives - similarity) * positive).sum() / positive.sum().clamp(min=1)
