"""Demonstrations as training samples: windows of one episode, each with a prompt from another of its behaviour."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from deftouch.contact.prompt import Prompt, as_logged
from deftouch.contact.stroke import over_normalised_time
from deftouch.contact.understanding import understand_prompt
from deftouch.control.prompted import CHUNK_STEPS, encode_actions, reference_inputs, state_features, wrench_features
from deftouch.control.recall import Recall
from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.core.progress import Progress
from deftouch.data.store import load_episode
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.model import FORCE_HORIZON, Targets
from deftouch.learn.ctp.prompt_encoder import References
from deftouch.learn.ctp.retrieval import Windows
from deftouch.learn.vision.looks import Looks

NEEDED_STREAMS = ("pose", "wrench", "command", "opening", "fingertip_wrench", "tactile_mm")
FINISHED_TIME = 0.4
HELD_OUT_EVERY = 20
RETELLINGS = 12
LOGGED_SHARE = 0.5
"""Of prompts, which are shown as other hardware would give them."""
NO_TOUCH_SHARE = 0.3
STROKE_SHARE = 0.4
"""Of windows, which are drawn from around the stroke. The others come from anywhere."""


class Demonstrations:
    """Every episode's frames, held in memory. One behaviour in twenty is held out."""

    def __init__(
        self,
        folders: Sequence[Path],
        task: str,
        period: float,
        config: CtpConfig,
        looks: Looks | None,
        progress: Progress,
    ) -> None:
        """`looks` is given each episode that says where its object was."""
        self._config, self._task, self._period = config, task, period
        self.sampling: dict[str, Any] = {
            "uniform": config.uniform_frames,
            "farthest": config.farthest_frames,
            "crop": config.crop_to_stroke,
            "turning": config.turning,
        }
        self._frames: list[dict[str, Array]] = []
        self._references: list[dict[str, Array]] = []
        self._logged: list[list[dict[str, Array]]] = []
        self._strokes: list[slice] = []
        self._demands: list[dict[str, float]] = []
        behaviours = defaultdict(list)
        for index, folder in enumerate(folders):
            episode = load_episode(folder, cameras=looks is not None)
            try:
                _check_episode(episode, task, period)
                recalled, engaged = _recall(episode, task, period)
                self._add(episode, recalled, understand_prompt(episode, task, period))
                if looks is not None and "object_xy" in episode.labels:
                    looks.add(index, episode, engaged)
            except DeftouchError as error:
                raise DeftouchError(f"Cannot train on {folder}. {error}") from error
            behaviours[episode.labels["behaviour"]].append(index)
            progress("reading", index + 1, len(folders))

        groups = [group for group in behaviours.values() if len(group) > 1]
        if not groups:
            raise DeftouchError("Training needs two or more episodes of a behaviour: one to prompt and one to copy.")
        self._partners = {index: [other for other in group if other != index] for group in groups for index in group}
        held_out = groups[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
        self.held_out = [index for group in held_out for index in group]
        self.held_out_prompts = [group[0] for group in held_out]
        self.training = sorted(self._partners.keys() - self.held_out)
        self.unpaired = len(folders) - len(self._partners)
        self.training_frames = sum(len(self._frames[index]["actions"]) for index in self.training)

    def demand_ranges(self) -> dict[str, tuple[float, float]]:
        columns = {name: [self._demands[index][name] for index in self.training] for name in self._demands[0]}
        return {name: (min(values), max(values)) for name, values in columns.items()}

    def references(self, episodes: Sequence[int], rng: np.random.Generator) -> References:
        views = [
            self._logged[index][rng.integers(len(self._logged[index]))] if bare else self._references[index]
            for index, bare in zip(episodes, rng.random(len(episodes)) < LOGGED_SHARE, strict=True)
        ]
        return References(*(_tensor(np.stack([view[name] for view in views])) for name in References._fields))

    def batch(self, pool: Sequence[int], rng: np.random.Generator) -> tuple[References, Windows, Targets]:
        config = self._config
        episodes = rng.choice(pool, config.references_per_batch)
        references = self.references([rng.choice(self._partners[index]) for index in episodes], rng)
        references.present[torch.from_numpy(rng.random(len(episodes)) < NO_TOUCH_SHARE), 1:] = 0.0
        samples = [self._windows(index, rng) for index in episodes]
        fields = {name: _tensor(np.concatenate([sample[name] for sample in samples])) for name in samples[0]}
        fields["has_touch"] = _tensor(rng.random(len(fields["state"])) >= NO_TOUCH_SHARE)
        return (
            references,
            Windows(*map(fields.__getitem__, Windows._fields)),
            Targets(*map(fields.__getitem__, Targets._fields)),
        )

    def _windows(self, index: int, rng: np.random.Generator) -> dict[str, Array]:
        frames, stroke, count = self._frames[index], self._strokes[index], self._config.windows_per_reference
        length = len(frames["actions"])
        around_stroke = rng.integers(max(stroke.start - self._config.history, 0), stroke.stop, count)
        now = np.where(rng.random(count) < STROKE_SHARE, around_stroke, rng.integers(length, size=count))
        past = _steps_around(now, 1 - self._config.history, 1, length)
        wrenches = frames["wrenches"]
        return {
            "state": frames["state"][now],
            "wrist": wrenches[past, 0],
            "fingertips": wrenches[past, 1:],
            "maps": frames["maps"][past[:, -self._config.map_history :]],
            "actions": frames["actions"][now],
            "wrench_change": wrenches[_steps_around(now, 1, FORCE_HORIZON + 1, length)] - wrenches[now, None],
            "finished": (length - now) * self._period <= FINISHED_TIME,
        }

    def _add(self, episode: Episode, recalled: Array, prompt: Prompt) -> None:
        streams = {name: stream.values for name, stream in episode.streams.items()}
        pose, length = Pose.from_vector(streams["pose"]), len(streams["pose"])
        past = _steps_around(np.arange(length), 1 - self._config.history, 1, length)
        future = _steps_around(np.arange(length), 0, CHUNK_STEPS, length)
        previous_setpoint = np.vstack([pose.position[:1], streams["command"][:-1, :3]])
        meant = streams.get("intent", streams["command"])
        # With cameras, positions count from where the demonstrator saw the object, as they will from where it is seen.
        origin = np.append(episode.labels.get("aim_xy", [0.0, 0.0]), 0.0)
        from_origin = Pose(pose.position - origin, pose.rotation)
        self._frames.append(
            {
                "state": state_features(
                    from_origin[past], previous_setpoint[past] - origin, streams["opening"][past], recalled[past]
                ),
                "wrenches": wrench_features(
                    np.concatenate([streams["wrench"][:, None], streams["fingertip_wrench"]], 1)
                ),
                "maps": streams["tactile_mm"],
                "actions": encode_actions(pose, Pose.from_vector(meant[:, :7])[future], meant[future, 7]),
            }
        )
        self._references.append(reference_inputs(prompt, **self.sampling))
        retellings = _retellings(prompt, self._task, np.random.default_rng(len(self._logged)))
        self._logged.append([reference_inputs(retold, **self.sampling) for retold in retellings])
        self._strokes.append(prompt.stroke)
        self._demands.append(prompt.demands)


def _recall(episode: Episode, task: str, period: float) -> tuple[Array, Array]:
    """What a policy would have recalled in each period, and whether it had touched or grasped by then."""
    pose, wrench = Pose.from_vector(episode.streams["pose"].values), episode.streams["wrench"].values
    grip, recall = episode.streams["command"].values[:, 7], Recall(1, period)
    features, engaged = [], []
    for step in range(len(wrench)):
        recall.update(pose[step : step + 1], wrench[step, None], grip[max(step - 1, 0), None])
        features.append(recall.features(task)[0])
        engaged.append(recall.engaged[0])
    return np.array(features), np.array(engaged)


def _retellings(prompt: Prompt, task: str, rng: np.random.Generator) -> list[Prompt]:
    """The prompt as logs from other hardware would give it."""
    bare = as_logged(prompt, task)
    if task != "wipe":
        return [bare]
    # A bare force has no release at its end, yet it asks for its mean over a stroke that has one.
    return [_retold(bare.force * prompt.force.mean() / bare.force.mean(), rng) for _ in range(RETELLINGS)]


def _retold(force: Array, rng: np.random.Generator) -> Prompt:
    """The same pressing at another pace and with another texture, so that a prompt cannot be known by its tremor."""
    smooth = gaussian_filter1d(force, rng.uniform(0.3, 3.0), mode="reflect")
    stretched = over_normalised_time(smooth, round(len(force) * rng.uniform(0.7, 1.7) ** 2))
    texture = gaussian_filter1d(rng.standard_normal(len(stretched)), rng.uniform(0.3, 2.0))
    return Prompt.of_force(stretched * (1.0 + rng.uniform(0.0, 0.08) * texture))


def _steps_around(now: Array, first: int, stop: int, length: int) -> Array:
    """Frame indices at these offsets from each of `now`. The first and last frames stand in for those beyond them."""
    return np.clip(now[:, None] + np.arange(first, stop), 0, length - 1)


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(values).float()


def _check_episode(episode: Episode, task: str, period: float) -> None:
    if episode.labels.get("task") != task or episode.labels.get("wrench_frame") != "tool":
        raise DeftouchError(f"It is not a recording of {task} in the tool's frame, as `deftouch collect` writes them.")
    missing = [name for name in NEEDED_STREAMS if name not in episode.streams]
    if missing or "behaviour" not in episode.labels:
        raise DeftouchError(f"It lacks {', '.join(missing) or 'a behaviour label'}.")
    clock = episode.streams["pose"].time
    for name in NEEDED_STREAMS:
        stream = episode.streams[name]
        if len(stream.time) != len(clock) or not np.allclose(np.diff(stream.time), period):
            raise DeftouchError(f"Its stream {name} does not have one sample every {period:g} s.")
        if not np.isfinite(stream.values).all():
            raise DeftouchError(f"Its stream {name} has values that are not finite.")
