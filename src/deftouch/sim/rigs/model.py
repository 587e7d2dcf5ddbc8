"""A rig's MuJoCo model: what carries the tool, the wrist sensor, the task's bodies and the sensors of true contact."""

from collections.abc import Callable

import mujoco

from deftouch.contact.payload import Compensator
from deftouch.core.pose import Pose
from deftouch.sim.cameras import build_cameras
from deftouch.sim.gripper import build_gripper
from deftouch.sim.physics import add_contact_sensor, new_spec
from deftouch.sim.tasks.base import Task

SENSOR_HEIGHT = 0.17
"""Of the wrist sensor above the tool centre point [m]."""


def compile_model(
    rig_name: str, task: Task, timestep: float, build_carrier: Callable[[mujoco.MjSpec], mujoco.MjsBody], cameras: bool
) -> mujoco.MjModel:
    spec = new_spec(timestep)
    tool = build_carrier(spec)
    tool.add_site(name="wrist", pos=[0.0, 0.0, SENSOR_HEIGHT])
    for name, kind in (("force", mujoco.mjtSensor.mjSENS_FORCE), ("torque", mujoco.mjtSensor.mjSENS_TORQUE)):
        spec.add_sensor(name=f"wrist_{name}", type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="wrist")
    if task.has_gripper:
        build_gripper(spec, tool)
    task.build(spec, tool, rig_name)
    add_contact_sensor(spec, "contact", "force", "fixture")
    add_contact_sensor(spec, "overlap", "distance", *task.rigid_pair)
    if cameras:
        build_cameras(spec, tool, task.view)
    return spec.compile()


def sensor_columns(model: mujoco.MjModel) -> dict[str, slice]:
    """Where each sensor's values lie in the sensor data. 'wrist' has its force and then its torque."""
    sensors = map(model.sensor, range(model.nsensor))
    columns = {one.name: slice(one.adr[0], one.adr[0] + one.dim[0]) for one in sensors}
    return columns | {"wrist": slice(columns["wrist_force"].start, columns["wrist_torque"].stop)}


def weigh_tool(model: mujoco.MjModel, count: int) -> Compensator:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    tool = data.body("tool")
    centre = Pose(tool.xpos, tool.xmat.reshape(3, 3)).inverse().apply(tool.subtree_com)
    return Compensator(Pose.at([0.0, 0.0, SENSOR_HEIGHT]), model.body("tool").subtreemass[0], centre, count)
