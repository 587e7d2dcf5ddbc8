"""FORGE's recurrent actor (Noseworthy et al., 2024), whose own memory stands in for CoRMA's context."""

import torch
from rsl_rl.models import MLPModel, RNNModel
from rsl_rl.modules import HiddenState
from rsl_rl.utils import unpad_trajectories
from tensordict import TensorDict
from torch import Tensor


class RecurrentActor(RNNModel):
    """The MLP reads the observation beside the LSTM's output, so it starts no worse off than an MLP alone."""

    def get_latent(self, obs: TensorDict, masks: Tensor | None = None, hidden_state: HiddenState = None) -> Tensor:
        seen = MLPModel.get_latent(self, obs)
        remembered = super().get_latent(obs, masks, hidden_state)
        seen = seen if masks is None else unpad_trajectories(seen, masks)
        return torch.cat([seen, remembered.reshape(*seen.shape[:-1], -1)], dim=-1)

    def step(self, seen: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The mean action, and the next `memory` (2, batch, width)."""
        remembered, state = self.rnn.rnn(seen[None], (memory[:1], memory[1:]))
        return self.mlp(torch.cat([seen, remembered[0]], dim=-1)), torch.cat(state)

    def _get_latent_dim(self) -> int:
        return self.obs_dim + self.latent_dim
