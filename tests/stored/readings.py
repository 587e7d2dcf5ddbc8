"""Each stored sample, opened whole and reduced to what JSON can hold. `write.py` records these for the test."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

import deftouch
from deftouch import Action, Observation, Pose
from deftouch.core.signals import TACTILE_SHAPE
from deftouch.data.calibration import read_calibration
from deftouch.data.claim import claim_folder
from deftouch.data.robot_file import read_robot
from deftouch.data.targets import load_target
from deftouch.data.versions import VERSION_KEY
from deftouch.evaluation.comparison import Evaluation
from deftouch.policy.bundle import TRAINING_SETTINGS, Bundle
from deftouch.report.papers.cells import read_cells
from deftouch.workflows.prepare import task_for

STEPS = 12


def described(episode):
    """Bytes are checksummed. Floats may have been converted on the way, so they are sampled and weighed."""

    def digest(values):
        flat = values.ravel().astype(float)
        whole = zlib.crc32(values.tobytes()) if values.dtype == np.uint8 else flat @ np.linspace(1, 2, flat.size)
        return {"shape": values.shape, "dtype": values.dtype.name, "middle": flat[flat.size // 2], "whole": whole}

    streams = {name: [digest(one.time), digest(one.values)] for name, one in episode.streams.items()}
    labels = {name: label for name, label in episode.labels.items() if name not in ("notes", "warnings")}
    if "shapes" in labels:
        labels["shapes"] = zlib.crc32(json.dumps(labels["shapes"]).encode())
    return {"streams": streams, "labels": labels}


def recordings(folder):
    return [described(episode) for episode in deftouch.read_all(folder)]


def trials(source):
    evaluation = Evaluation.read(source)
    return evaluation._asdict() | {"name": source.name, "episodes": recordings(source) if source.is_dir() else []}


def assembly(folder):
    policy = deftouch.load(folder)
    return {
        "contract": asdict(policy.contract),
        "fit": asdict(task_for(policy, None).geometry.fit),
        "actions": _actions(policy),
        "actions with a given context": _actions(policy.given(lambda: 0.5)),
    }


def prompted(folder):
    policy = deftouch.load(folder).prompted(deftouch.read(folder.parent / "dataset"))
    locator = Bundle.open(folder).graph("locator")
    looks = {one.name: _wave(1, *one.shape[1:]).astype(np.float32) for one in locator.get_inputs()}
    return {"contract": asdict(policy.contract), "actions": _actions(policy), "located": locator.run(None, looks)}


def targets(folder):
    taught = [load_target(read_robot(folder.with_suffix(".toml")), name) for name in ("socket", "table")]
    return [{"pose": one.pose.as_vector(), "tool_turn": one.tool_turn, "size": one.size} for one in taught]


def training(folder):
    settings = json.loads((folder / TRAINING_SETTINGS).read_bytes())
    settings.pop(VERSION_KEY, None)
    claim_folder(folder, TRAINING_SETTINGS, settings)
    return settings


def reproduction(folder):
    claim_folder(folder, "reproduction.json", {"paper": "corma", "size": "quick"})
    return read_cells(folder)


READERS = {
    "dataset": recordings,
    "journal": recordings,
    "lerobot-v3": recordings,
    "lerobot-v2.1": recordings,
    "eval": trials,
    "eval.json": trials,
    "run": trials,
    "assembly": assembly,
    "prompted": prompted,
    "training": training,
    "calibration.toml": lambda path: read_calibration(path).as_table(),
    "robot.targets": targets,
    "reproduction": reproduction,
}


def reading(sample: Path):
    return plain(READERS[sample.name](sample))


def plain(value):
    if isinstance(value, dict):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _actions(policy):
    """As a tool comes down and meets a growing load. Old sets hold the answers, so these readings must not change."""
    policy.reset(1)
    action, actions = Action(Pose.at([[0.0, 0.0, 0.01]]), np.ones(1), np.zeros(1, bool)), []
    for step in range(STEPS):
        observation = Observation(
            pose=Pose.at([[0.001, -0.002, 0.01 - 0.001 * step]]),
            wrench=step * np.array([[0.2, -0.1, 1.0, 0.002, 0.001, -0.003]]),
            peak_force=np.array([1.1 * step]),
            command=action,
            opening=np.array([0.03]),
            fingertip_wrench=0.01 * step * _wave(1, 2, 6),
            tactile=1e-5 * step * _wave(1, 2, *TACTILE_SHAPE),
        )
        action = policy.act(observation)
        actions.append(action.as_vector()[0])
    return actions


def _wave(*shape):
    return np.sin(np.arange(np.prod(shape))).reshape(shape)
