"""One camera on the scene and two on the wrist, rendered off screen."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from deftouch.core.arrays import Array, norm
from deftouch.core.errors import DeftouchError
from deftouch.core.signals import CAMERA_NAMES, IMAGE_SIZE
from deftouch.sim.geometry.solids import SCENERY
from deftouch.sim.physics import BOX
from deftouch.sim.scenes import Scenes

if TYPE_CHECKING:
    from deftouch.sim.rigs.base import Rig

IMAGE_PERIOD = 0.5
SCENE_OFFSET = np.array([0.0, -0.3, 0.4])
"""From what the scene camera looks at to the camera [m]."""
WRIST_OFFSET, WRIST_FIELD = np.array([0.0, 0.065, 0.085]), 65.0
TABLE_TOP = -0.075


def build_cameras(spec: mujoco.MjSpec, tool: mujoco.MjsBody, view: tuple[float, float, float]) -> None:
    """The table is plain and wider than any view, so it gives nothing away about where the object is."""
    spec.worldbody.add_body(name="table").add_geom(
        type=BOX, size=[2.0, 2.0, 0.01], pos=[0.0, 0.0, TABLE_TOP - 0.01], contype=0, conaffinity=0, group=SCENERY
    )
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False, specular=[0.0] * 3)
    field = np.degrees(2 * np.arctan(view[2] / 2 / norm(SCENE_OFFSET)))
    spec.worldbody.add_camera(name=CAMERA_NAMES[0], fovy=field, quat=_looking_back_along(SCENE_OFFSET))
    for name, side in zip(CAMERA_NAMES[1:], (-1.0, 1.0), strict=True):
        offset = WRIST_OFFSET * [1.0, side, 1.0]
        quaternion = _looking_back_along(np.add(offset, [0.0, 0.0, 0.015]))
        tool.add_camera(name=name, pos=offset, fovy=WRIST_FIELD, quat=quaternion)
    spec.stat.extent = 1.0
    spec.visual.global_.offwidth = spec.visual.global_.offheight = IMAGE_SIZE
    spec.visual.headlight.ambient, spec.visual.headlight.specular = [0.15] * 3, [0.0] * 3


class Cameras:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._model, self._data = rig, rig.batch.get_model(0), mujoco.MjData(rig.model)
        _gl_context().make_current()
        self._renderer = mujoco.MjrContext(rig.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene, self._options = mujoco.MjvScene(rig.model, rig.model.ngeom + 8), mujoco.MjvOption()
        self._options.geomgroup[SCENERY], self._options.sitegroup = 1, 0
        self._images = np.zeros((len(CAMERA_NAMES), rig.count, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
        self._every, self._step = round(IMAGE_PERIOD / rig.task.control.period), 0

    def place(self, ids: Array, scenes: Scenes) -> None:
        """The scene camera stands by the told target, as the robot does. Each body and the light get a new look."""
        batch, model = self._rig.batch, self._rig.model
        looked_at = scenes["target"] * [1.0, 1.0, 0.0] + [*self._rig.task.view[:2], 0.0]
        batch.expand("cam_pos")[ids, model.camera(CAMERA_NAMES[0]).id] = looked_at + SCENE_OFFSET
        for index, seed in zip(ids, scenes["sensor_seed"], strict=True):
            rng = np.random.default_rng(seed)
            light = np.append(rng.uniform(-0.6, 0.6, 2), -1.0)
            batch.expand("light_dir")[index] = light / norm(light)
            colours = rng.uniform(0.1, 0.9, (model.nbody, 3))[::-1]
            batch.expand("geom_rgba")[index, :, :3] = colours[model.geom_bodyid]
        self._step = 0

    def update(self, ids: Array) -> None:
        if self._step % self._every == 0:
            self._images = self._images.copy()
            _gl_context().make_current()
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._renderer)
            for index in ids:
                self._render(index)
        self._step += 1

    def readings(self) -> dict[str, Array]:
        """The images, in the one period in which they are new."""
        return dict(zip(CAMERA_NAMES, self._images, strict=True)) if (self._step - 1) % self._every == 0 else {}

    def _render(self, index: int) -> None:
        model, data = self._rig.batch.get_model(index, self._model), self._data
        data.qpos[:] = self._rig.batch.qpos[index]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        viewport, camera = mujoco.MjrRect(0, 0, IMAGE_SIZE, IMAGE_SIZE), mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        for name, images in zip(CAMERA_NAMES, self._images, strict=True):
            camera.fixedcamid = model.camera(name).id
            mujoco.mjv_updateScene(model, data, self._options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
            mujoco.mjr_render(viewport, self._scene, self._renderer)
            mujoco.mjr_readPixels(images[index], None, viewport, self._renderer)
            images[index] = images[index, ::-1]


def _looking_back_along(offset: Array) -> list[float]:
    """The wxyz of an upright camera that lies at `offset` from what it looks at."""
    angles = [np.arctan2(offset[0], -offset[1]), np.arctan2(norm(offset[:2]), offset[2]), 0.0]
    return Rotation.from_euler("ZXY", angles).as_quat(scalar_first=True).tolist()


@cache
def _gl_context() -> Any:
    # Images this small render faster without Mesa's threads.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    with suppress(ImportError):
        import triton  # noqa: F401  Torch loads it to train. Loaded after Mesa, it binds to Mesa's LLVM and crashes.
    try:
        if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
            from mujoco.egl import GLContext  # MuJoCo's own default needs a display.
        else:
            from mujoco import GLContext
        return GLContext(IMAGE_SIZE, IMAGE_SIZE)
    except Exception as error:  # The GL back ends share no narrower base.
        raise DeftouchError(
            f"Simulated cameras need OpenGL, which did not start ({error}). On Debian or Ubuntu, install libegl1 and "
            "libgl1-mesa-dri, and leave MUJOCO_GL unset."
        ) from error
