"""DP-FT: a diffusion policy that takes its prompt by being fine-tuned on it. Unlike the others, it runs in torch."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir

import numpy as np
import torch

from deftouch.contact.prompt import Prompt
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import PromptError
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.dataset import Demonstrations
from deftouch.learn.ctp.model import Planner
from deftouch.learn.ctp.survey import survey_of_one
from deftouch.learn.ctp.train import first_model
from deftouch.learn.device import beside_physics
from deftouch.learn.optimise import descend, warm_cosine
from deftouch.learn.shelf import Shelf
from deftouch.policy.bundle import Bundle
from deftouch.policy.prompted import Planning

WINDOWS = 96
"""In each batch. One reference has only a few hundred."""


class FineTuned(Planning):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        trained = CtpConfig(**bundle.contract.made_by["settings"])
        self._config = replace(trained, references_per_batch=1, windows_per_reference=WINDOWS)
        self._model = first_model(self._config, bundle.folder)

    def _encode(self, recording: Episode, prompt: Prompt) -> Planner:
        control, config = self.contract.control, self._config
        found = survey_of_one(recording, self.contract.task, control.period)
        if self.senses.opening and not found.senses.opening:
            raise PromptError("This policy is fine-tuned on its prompt, which must hold the gripper's opening.")
        senses = self.senses if found.senses.touch else replace(self.senses, fingertip_wrench=False, tactile=False)
        data = Demonstrations([recording], replace(found, senses=senses), control, config, Shelf(Path(gettempdir())))
        model, rng = deepcopy(self._model), np.random.default_rng(0)
        optimizer = torch.optim.AdamW(model.planner.parameters(), config.tuning_rate, weight_decay=0.0, fused=True)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            for step in range(config.tuning_steps):
                descend(optimizer, model.losses(*data.batch([0], rng)), warm_cosine(step, config.tuning_steps))
        optimizer.zero_grad()
        return model.planner.eval()

    @beside_physics()
    def _plan(self, inputs: dict[str, Array]) -> Sequence[Array]:
        actions, finished = np.empty_like(inputs["noise"]), np.empty(len(self._followed))
        prompt = torch.zeros(1, self._config.prompt_tokens, self._config.width)
        for index in np.unique(self._followed):
            own = self._followed == index
            planned = self._encoded[index](prompt, **{name: torch.from_numpy(v[own]) for name, v in inputs.items()})
            actions[own], finished[own] = (one.numpy() for one in planned)
        return actions, finished
