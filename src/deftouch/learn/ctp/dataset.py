"""Demonstrations as training samples: windows of one episode, each with a prompt from another like it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from deftouch.contact.prompt import Prompt, as_logged
from deftouch.contact.stroke import over_normalised_time
from deftouch.contact.understanding import understand_prompt
from deftouch.control.prompted import CHUNK_STEPS, reference_inputs
from deftouch.control.recall import Recall
from deftouch.control.senses import nominal_opening
from deftouch.control.trim import stroke_length
from deftouch.core.arrays import Array, norm
from deftouch.core.control_spec import ControlSpec
from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, PromptError
from deftouch.core.pose import Pose
from deftouch.core.signals import TACTILE_SHAPE
from deftouch.learn.ctp.config import CtpConfig
from deftouch.learn.ctp.model import Targets
from deftouch.learn.ctp.pairing import Pairing, contact_signature, pair
from deftouch.learn.ctp.prompt_encoder import References
from deftouch.learn.ctp.retrieval import Windows
from deftouch.learn.ctp.survey import Survey, require_enough
from deftouch.learn.ctp.windows import Disturbance, padded, samples_of
from deftouch.learn.shelf import Shelf, Shelved
from deftouch.learn.team import share_of
from deftouch.learn.vision.looks import Looks

FINISHED_TIME = 0.4
RETELLINGS = 12
RANGE_MARGIN = 1.05
LOGGED_SHARE = 0.5
"""Of prompts, which are shown as other hardware would give them."""
NO_TOUCH_SHARE = 0.3
STROKE_SHARE = 0.4
"""Of windows, which are drawn from around the stroke. The others come from anywhere."""


class _Kept(NamedTuple):
    place: int
    """Among the recordings."""
    length: int
    frames: Shelved
    maps: Shelved | None
    reference: Shelved
    retellings: Shelved
    stroke: slice


class Demonstrations:
    """Every episode's samples, which stay on a shelf until a batch needs them. One in twenty is held out."""

    def __init__(
        self,
        recordings: Iterable[Episode],
        survey: Survey,
        control: ControlSpec,
        config: CtpConfig,
        shelf: Shelf,
        looks: Looks | None = None,
    ) -> None:
        """`looks` is given each episode that says where its object was."""
        self._config, self._task, self._period = config, survey.task, control.period
        self._senses, self._shelf, self._stiffness = survey.senses, shelf, control.gains.stiffness
        self.sampling: dict[str, Any] = {
            "uniform": config.uniform_frames,
            "farthest": config.farthest_frames,
            "crop": config.crop_to_stroke,
            "turning": config.turning,
            "contact": config.prompt_contact,
        }
        self.left_out = list(survey.left_out)
        self.reach = np.zeros((2, 3))
        """The corners of the box that holds every position and set-point."""
        self.starts: list[Array] = []
        self.stroke_lengths: list[float] = []
        self._kept: list[_Kept] = []
        self._demands: list[dict[str, float]] = []
        behaviours, signatures = [], []
        for place, recording in enumerate(recordings):
            if place not in survey.usable:
                continue
            try:
                episode = survey.prepared(recording, place, control)
                if (peak := norm(episode.streams["wrench"].values[:, :3]).max()) > control.limits.force:
                    raise DeftouchError(f"It presses with {peak:.0f} N, and the limit is {control.limits.force:g} N.")
                prompt = understand_prompt(episode, self._task, self._period)
                recalled, engaged, grip_time = _recall(episode, self._task, self._period)
                if looks is not None and "object_xy" in episode.labels:
                    looks.add(len(self._kept), episode, engaged)
            except DeftouchError as error:
                self.left_out.append(f"{recording.labels.get('source', f'Episode {place}')}: {error}")
                continue
            self._add(place, episode, recalled, grip_time, prompt)
            self._demands.append(prompt.demands)
            self.starts.append(episode.streams["pose"].values[0, :3].copy())
            self.stroke_lengths.append(stroke_length(prompt))
            if not recording.is_native:
                with suppress(PromptError):  # As a prompt, the same log is read another way, and must be in range.
                    self._demands.append(understand_prompt(recording, self._task, self._period).demands)
            behaviours.append(None if (behaviour := episode.labels.get("behaviour")) is None else str(behaviour))
            signatures.append(contact_signature(prompt, self._task))
        require_enough(len(self._kept), self.left_out)

        alone = len(behaviours) == 1 and config.encoder == "none"
        pairing = Pairing({0: [0]}, [], by_label=False) if alone else pair(behaviours, np.array(signatures))
        self._partners, held_out, self.paired_by_label = pairing
        self.held_out = [index for group in held_out for index in group]
        self.held_out_places = [self._kept[group[0]].place for group in held_out]
        self.training = sorted(self._partners.keys() - self.held_out)
        self.training_frames = sum(self._kept[index].length for index in self.training)

    def demand_ranges(self) -> dict[str, tuple[float, float]]:
        columns = {name: [demands[name] for demands in self._demands] for name in self._demands[0]}
        return {name: (min(values) / RANGE_MARGIN, max(values) * RANGE_MARGIN) for name, values in columns.items()}

    def references(self, episodes: Sequence[int], rng: np.random.Generator) -> References:
        logged_share = LOGGED_SHARE * self._config.prompt_contact  # A bare force is nothing without its contact.
        views = [
            kept.retellings[int(rng.integers(len(kept.retellings)))] if bare else kept.reference[0]
            for index, bare in zip(episodes, rng.random(len(episodes)) < logged_share, strict=True)
            for kept in [self._kept[index]]
        ]
        fields = {
            name: _tensor(np.stack([view[name] for view in views])) for name in References._fields if name != "maps"
        }
        maps = self._blank_maps(*fields["time"].shape)
        for at, view in enumerate(views):
            if "maps" in (view.dtype.names or ()):
                maps[at] = torch.from_numpy(view["maps"])
        return References(**fields, maps=maps)

    def batch(self, pool: Sequence[int], rng: np.random.Generator) -> tuple[References, Windows, Targets]:
        config = self._config
        episodes = rng.choice(pool, share_of(config.references_per_batch))
        references = self.references([int(rng.choice(self._partners[index])) for index in episodes], rng)
        references.present[torch.from_numpy(rng.random(len(episodes)) < NO_TOUCH_SHARE), 1:] = 0.0
        drawn = [(kept := self._kept[index], self._steps(kept, rng)) for index in episodes]
        rows = np.concatenate([kept.frames.stretches(now, config.history + CHUNK_STEPS - 1) for kept, now in drawn])
        disturbance = None if self._senses.intent else Disturbance.draw(rng, len(rows), self._stiffness)
        fields = {name: _tensor(values) for name, values in samples_of(rows, config.history, disturbance).items()}
        maps = [kept.maps.stretches(now, config.map_history) for kept, now in drawn if kept.maps]
        fields["maps"] = (
            torch.from_numpy(np.concatenate(maps)) if maps else self._blank_maps(len(rows), config.map_history)
        )
        fields["has_touch"] = _tensor((rng.random(len(rows)) >= NO_TOUCH_SHARE) & self._senses.touch)
        return (
            references,
            Windows(*map(fields.__getitem__, Windows._fields)),
            Targets(*map(fields.__getitem__, Targets._fields)),
        )

    def _blank_maps(self, count: int, frames: int) -> Tensor:
        shape = (count, frames, 2, *TACTILE_SHAPE)
        return torch.from_numpy(np.zeros(shape, np.float16)) if self._senses.tactile else torch.zeros(()).expand(shape)

    def _steps(self, kept: _Kept, rng: np.random.Generator) -> Array:
        count = self._config.windows_per_reference
        around_stroke = rng.integers(max(kept.stroke.start - self._config.history, 0), kept.stroke.stop, count)
        anywhere = rng.integers(kept.length, size=count)
        return np.where(rng.random(count) < STROKE_SHARE, around_stroke % kept.length, anywhere)

    def _add(self, place: int, episode: Episode, recalled: Array, grip_time: Array, prompt: Prompt) -> None:
        streams, senses = {name: stream.values for name, stream in episode.streams.items()}, self._senses
        meant, length = streams.get("intent", streams["command"]), len(streams["pose"])
        pose, goal = Pose.from_vector(streams["pose"]), Pose.from_vector(meant[:, :7])
        # With cameras, positions count from where the demonstrator saw the object, as they will from where it is seen.
        origin = np.append(episode.labels.get("aim_xy", [0.0, 0.0]), 0.0)
        touch = senses.touch_from(streams.get("fingertip_wrench"), streams.get(senses.map_stream))
        frames = {
            "position": pose.position - origin,
            "rotation": pose.rotation,
            "sent": np.vstack([pose.position[:1], streams["command"][:-1, :3]]) - origin,
            "opening": streams["opening"] if senses.opening else nominal_opening(grip_time),
            "recalled": recalled,
            "wrenches": np.concatenate(
                [streams["wrench"][:, None], touch[0] if touch else np.zeros((length, 2, 6))], 1
            ),
            "goal_position": goal.position - origin,
            "goal_rotation": goal.rotation,
            "grip": meant[:, 7],
            "finished": (length - np.arange(length)) * self._period <= FINISHED_TIME,
        }
        recent = np.arange(1 - self._config.map_history, length).clip(0)
        retellings = _retellings(prompt, self._task, np.random.default_rng(len(self._kept)))
        kept = _Kept(
            place,
            length,
            self._shelf.put_rows(padded(frames, self._config.history)),
            self._shelf.put(touch[1][recent].astype(np.float16)) if touch and senses.tactile else None,
            self._shelve([senses.of_prompt(prompt)]),
            self._shelve(retellings),
            prompt.stroke,
        )
        self._kept.append(kept)
        corners = np.vstack([self.reach, frames["position"], frames["goal_position"]])
        self.reach = np.array([corners.min(axis=0), corners.max(axis=0)])

    def _shelve(self, prompts: Sequence[Prompt]) -> Shelved:
        inputs = [reference_inputs(prompt, **self.sampling) for prompt in prompts]
        has_maps = self._senses.tactile and "tactile_mm" in prompts[0].frames and self._config.prompt_contact
        names = [name for name in References._fields if has_maps or name != "maps"]
        return self._shelf.put_rows({name: np.stack([one[name] for one in inputs]) for name in names})


def _recall(episode: Episode, task: str, period: float) -> list[Array]:
    """In each period: what a policy would have recalled, whether it had engaged, and the time since it closed."""
    pose, wrench = Pose.from_vector(episode.streams["pose"].values), episode.streams["wrench"].values
    grip, recall = episode.streams["command"].values[:, 7], Recall(1, period)
    steps = []
    for step in range(len(wrench)):
        recall.update(pose[step : step + 1], wrench[step, None], grip[max(step - 1, 0), None])
        steps.append((recall.features(task)[0], recall.engaged[0], recall.grip_time[0]))
    return [np.array(field) for field in zip(*steps, strict=True)]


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


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values)).float()
