"""MuJoCo Warp behind the interface of `mujoco.batch`, so that rigs and tasks run on either unchanged."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import mujoco
import mujoco_warp
import numpy as np
import warp
from mujoco.batch import MODEL_FIELDS, Batch

from deftouch.core.arrays import Array
from deftouch.core.rotations import matrix_of

STATE = ("qpos", "qvel", "qacc_warmstart")
OUTPUTS = ("xpos", "xmat", "sensordata")
STATIC_FRAMES = ("geom_xpos", "geom_xquat")
"""Warp never moves the shapes of a body that has no joint, and each trial places its fixture."""
CONTACTS, CONSTRAINTS = 128, 384
"""Room for each simulation."""
HARMLESS = mujoco_warp.OverflowType.ITERATIONS | mujoco_warp.OverflowType.LS_ITERATIONS


class WarpBatch(Batch):
    """Only `rollout` runs on Warp's device, which is a GPU if there is one. Trials are set up on the CPU."""

    def __init__(self, model: mujoco.MjModel, count: int) -> None:
        super().__init__(model, count)
        warp.config.log_level = warp.LOG_WARNING
        self._outputs = {name: np.zeros(Batch.bind(self, name).shape) for name in OUTPUTS}
        self._frames = {name: Batch.bind(self, name) for name in STATIC_FRAMES}
        self._plain_model = copy(model)
        self._plain_model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)  # Warp has none to disable.
        self._device_model: Any = None
        self._device_data = mujoco_warp.make_data(model, count, nconmax=CONTACTS, njmax=CONSTRAINTS)
        self._graph: Any = None

    def bind(self, name: str) -> Array:
        return self._outputs[name] if name in OUTPUTS else super().bind(name)

    def forward(self, ids: Array) -> None:
        """Every change to a simulation's model is followed by this, so here they go to the device."""
        super().forward(ids)
        for name, values in self._outputs.items():
            values[ids] = super().bind(name)[ids]
        if self._device_model is None:
            self._put_model()
        fields = dict(self._own_fields)
        if (shown := self.expanded("geom_conaffinity")) is not None:
            # Collision bits are shared by all of Warp's simulations. A shape without a mesh is skipped instead.
            hidden = (shown == 0) & (self.expanded("geom_contype") == 0)
            fields["geom_dataid"] = np.where(hidden, -1, fields["geom_dataid"])
        _upload(self._device_model, fields)
        _upload(self._device_data, self._frames)

    def rollout(self, steps: int, control: Array, record: Sequence[str], ids: Array) -> dict[str, Array]:
        """The device steps every simulation, and the results of those in `ids` are kept."""
        data, controls = self._device_data, np.zeros((steps, *self.ctrl.shape), np.float32)
        controls[:, ids] = control.swapaxes(0, 1)
        _upload(data, {name: self.bind(name) for name in (*STATE, "xfrc_applied")})
        data.overflow.zero_()
        waiting = warp.array(controls)
        logs = {name: warp.empty((steps, *getattr(data, name).shape), float) for name in record}
        for step in range(steps):
            warp.copy(data.ctrl, waiting[step])
            self._step()
            for name, log in logs.items():
                warp.copy(log[step], getattr(data, name))
        results = {name: getattr(data, name).numpy()[ids] for name in (*STATE, "ctrl", "xpos", "xquat", "sensordata")}
        # One that ran out of room has lost contacts. MuJoCo would reset one that diverged, and Warp leaves it NaN.
        sound = (data.overflow.numpy()[ids] & ~HARMLESS == 0) & np.isfinite(results["qpos"]).all(axis=1)
        self.warning[ids, mujoco.mjtWarning.mjWARN_BADQACC, 1] += ~sound
        self.xmat[ids[sound]] = matrix_of(results.pop("xquat")[sound].astype(float)).reshape(-1, self.model.nbody, 9)
        for name, values in results.items():
            self.bind(name)[ids[sound]] = values[sound]
        recorded = {name: log.numpy().swapaxes(0, 1)[ids].astype(float) for name, log in logs.items()}
        return {name: np.where(sound[:, None, None], values, 0.0) for name, values in recorded.items()}

    def _put_model(self) -> None:
        batched = {name for name in MODEL_FIELDS if self.expanded(name) is not None and _is_batched(name)}
        self._own_fields = {name: self.expanded(name) for name in batched}
        self._device_model = mujoco_warp.put_model(self._plain_model, dict.fromkeys(batched, self.nsim))
        self._device_model.opt.warn_overflow, self._device_model.opt.contact_sensor_maxmatch = False, CONTACTS

    def _step(self) -> None:
        if not warp.get_device().is_cuda:
            mujoco_warp.step(self._device_model, self._device_data)
            return
        if self._graph is None:  # A step is hundreds of small kernels, which a graph launches as one.
            with warp.ScopedCapture() as capture:
                mujoco_warp.step(self._device_model, self._device_data)
            self._graph = capture.graph
        warp.capture_launch(self._graph)


def _is_batched(name: str) -> bool:
    layout = mujoco_warp.Model.__annotations__.get(name)
    return getattr(layout, "shape", ())[:1] == ("*",)


def _upload(owner: Any, fields: dict[str, Array]) -> None:
    for name, values in fields.items():
        array = getattr(owner, name)
        array.assign(warp.array(np.ascontiguousarray(values), array.dtype, array.shape, device="cpu"))
