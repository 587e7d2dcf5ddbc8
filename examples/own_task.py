"""A task of your own, and a policy for it. From this folder:

PYTHONPATH=. deftouch eval own_task:Press --task own_task:Button
"""

import mujoco
import numpy as np

from deftouch import Action, Observation, Pose
from deftouch.core.control_spec import ControlSpec, Gains, Limits
from deftouch.sim.physics import BOX, SLIDE, add_mass
from deftouch.sim.rigs.base import Rig
from deftouch.sim.scenes import Conditions, Scene, Scenes, draw_gain_scale

CLICK, TRAVEL = 0.003, 0.004


class Button:
    """Press a sprung button until it clicks. `deftouch.sim.tasks.base.Task` says what each member means."""

    name, time_limit, max_overlap = "button", 5.0, 1e-4
    fast_timestep, fast_latency = 0.005, (0.0, 0.05)
    rigid_pair, has_gripper, unseen_objects = ("fixture", "tool"), False, ()
    view, home = (0.0, 0.0, 0.15), (0.0, 0.0, 0.015)
    control = ControlSpec(
        0.05, Gains(1000.0, 400.0, 10.0, 4.0), Limits(30.0, 0.05, 0.02, 0.2, (-0.05,) * 3, (0.05,) * 3)
    )

    def build(self, spec: mujoco.MjSpec, tool: mujoco.MjsBody, rig: str) -> None:
        cap = add_mass(spec.worldbody.add_body(name="fixture"), "cap", 0.02, 0.01)
        cap.add_joint(name="cap", type=SLIDE, axis=[0, 0, -1], range=[0, TRAVEL], stiffness=1.0, damping=20, armature=1)
        cap.add_geom(type=BOX, size=[0.01, 0.01, 0.005], pos=[0.0, 0.0, -0.005])
        add_mass(tool, "held", 0.02, 0.01).add_geom(size=[0.004, 0.0, 0.0], pos=[0.0, 0.0, 0.004])

    def draw(self, rng: np.random.Generator, conditions: Conditions) -> Scene:
        hand = {"start": np.array(self.home), "start_yaw": 0.0, "gain_scale": draw_gain_scale(rng, 0.1)}
        return hand | {"dead_zone": np.zeros(3), "spring": rng.uniform(1000.0, 2500.0)}

    def stage(self, rig: Rig) -> ButtonStage:
        return ButtonStage(rig)


class ButtonStage:
    """The true state, which only the score sees."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.deepest = rig, np.zeros(rig.count)

    def place(self, ids: np.ndarray, scenes: Scenes) -> None:
        self.rig.batch.expand("jnt_stiffness")[ids, self.rig.model.joint("cap").id] = scenes["spring"]
        self.deepest[ids] = 0.0

    def update(self, ids: np.ndarray, samples: np.ndarray) -> None:
        self.deepest = np.maximum(self.deepest, -self.rig.position_of("cap")[:, 2])

    def shortfall(self) -> np.ndarray:
        return np.where(self.deepest < CLICK, "no_click", "")

    def progress(self) -> np.ndarray:
        return self.deepest / CLICK

    def streams(self) -> dict[str, np.ndarray]:
        return {"true_travel": self.deepest.copy()}


class Press:
    """Goes down until it feels 9 N."""

    def reset(self, count: int) -> None:
        self.count = count

    def act(self, observation: Observation) -> Action:
        force = observation.wrench[:, 2]
        below = np.outer(observation.pose.position[:, 2] - 0.005 - force / 1000, [0, 0, 1])
        return Action(Pose.at(below), grip=np.ones(self.count), done=force > 9.0)


TASKS = {"button": Button}
"""Its name, if this file is put in src/deftouch/sim/tasks/."""
