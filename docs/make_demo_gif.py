"""Make demo.gif from simulated trials of the shipped policies: MUJOCO_GL=egl python docs/make_demo_gif.py

Every pose and force is the simulator's. The wrist and the ink are drawn for show.
"""

from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import deftouch
from deftouch.core.arrays import Array, norm
from deftouch.core.pose import Pose
from deftouch.report.plots import COLOURS
from deftouch.workflows.demo import wipe_at_each_force

FRAMES_PER_WIPE, FRAME_MS, LAST_FRAME_MS = 27, 80, 1500
WIDTH, HEIGHT = 384, 216
CAPTIONS = {
    "Show it once, and it wipes just as hard": "simulated, sped up",
    "Told the wrong place, it feels for the hole": "simulated",
}
ERASER_RADIUS = 0.03
PAINTS = {"fixture": (0.62, 0.67, 0.73), "board": (1.1, 1.1, 1.1), "held": (1, 0.6, 0.15), "felt": (0.25, 0.25, 0.3)}
FINGER, WRIST, INK, BACKDROP = (0.15, 0.5, 0.8), (0.45, 0.48, 0.53), (0.1, 0.1, 0.35), (0.84, 0.88, 0.92)
MESH, CYLINDER = mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_CYLINDER
Rod = tuple[Array, Array, float, tuple[float, ...]]
"""Two ends, a radius and a colour."""


class Stage:
    """Renders a recording's shapes at their recorded poses."""

    def __init__(self, trial: deftouch.Episode, look_at: list[float], distance: float) -> None:
        self.poses = trial.streams["true_body_poses"].values.astype(float)
        self.rows = {shape["body"]: shape["row"] for shape in trial.labels["shapes"]}
        spec = mujoco.MjSpec()
        bodies = [spec.worldbody.add_body(mocap=True) for _ in self.poses[0]]
        for number, shape in enumerate(trial.labels["shapes"]):
            placed = Pose.from_vector(self.poses[0, shape["row"]]).apply(np.array(shape["points"]))
            if shape["body"] != "fixture" or placed[:, 1].mean() > -0.001:  # The socket is cut away.
                spec.add_mesh(name=str(number), uservert=np.ravel(shape["points"]))
                paint = (*PAINTS.get(shape["body"], FINGER), 1)
                bodies[shape["row"]].add_geom(type=MESH, meshname=str(number), rgba=paint)
        flat, sky = mujoco.mjtBuiltin.mjBUILTIN_FLAT, mujoco.mjtTexture.mjTEXTURE_SKYBOX
        spec.add_texture(name="sky", type=sky, builtin=flat, rgb1=BACKDROP, rgb2=BACKDROP, width=8, height=48)
        spec.worldbody.add_light(pos=[-0.7, -0.2, 1], dir=[0.7, 0.2, -1], diffuse=[0.5] * 3, castshadow=False)
        spec.visual.headlight.ambient, spec.visual.headlight.specular = [0.42] * 3, [0] * 3
        spec.visual.global_.offwidth = 2 * WIDTH
        spec.visual.global_.fovy, spec.stat.extent = 25, 0.3
        self._data = mujoco.MjData(spec.compile())
        self._renderer = mujoco.Renderer(self._data.model, 2 * HEIGHT, 2 * WIDTH)
        camera = self._camera = mujoco.MjvCamera()
        camera.lookat, camera.distance, camera.azimuth, camera.elevation = look_at, distance, 105, -22

    def at(self, body: str) -> Array:
        return self.poses[:, self.rows[body]]

    def render(self, step: int, rods: list[Rod]) -> Array:
        self._data.mocap_pos, self._data.mocap_quat = self.poses[step, :, :3], self.poses[step, :, 3:]
        mujoco.mj_kinematics(self._data.model, self._data)
        mujoco.mj_camlight(self._data.model, self._data)
        self._renderer.update_scene(self._data, self._camera)
        scene = self._renderer.scene
        for start, end, radius, paint in rods:
            geom, scene.ngeom = scene.geoms[scene.ngeom], scene.ngeom + 1
            mujoco.mjv_initGeom(geom, CYLINDER, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array([*paint, 1]))
            mujoco.mjv_connector(geom, CYLINDER, radius, start, end)
        return self._renderer.render()


def wrist(pose: Array, height: float, radius: float) -> list[Rod]:
    low, middle, high = Pose.from_vector(pose).apply(np.outer(height + np.array([0, 0.6, 9]) * radius, [0, 0, 1]))
    return [(low, middle, radius, WRIST), (middle, high, 0.7 * radius, PAINTS["fixture"])]


def wiping(view: Axes, plot: Axes) -> Iterator[None]:
    """Draws the next frame each time that it is advanced."""
    wipes, profiles = wipe_at_each_force()
    plot.set(xlim=(0, 100), ylim=(0, 34), xlabel="Share of the stroke [%]", ylabel="Force [N]")
    key = [plot.plot([], [], style, color="#444444")[0] for style in (":", "-")]
    plot.legend(key, ["scripted prompt", "executed"], ncols=2, loc="lower left", bbox_to_anchor=(0, 0.95))
    picture, along = view.imshow(np.zeros((HEIGHT, WIDTH, 3))), np.linspace(0, 1, 120)
    ink = np.c_[0.09 * (along - 0.5) + 0.005 * np.sin(44 * along), 0.016 * np.cos(44 * along), 0 * along]
    for (name, wipe), colour in zip(wipes.items(), COLOURS, strict=False):
        stage, (prompted, executed) = Stage(wipe, [-0.008, 0, 0.024], 0.34), profiles[name]
        plot.plot(np.linspace(0, 100, len(prompted)), prompted, ":", color=colour)
        plot.text(102, prompted.mean(), name, color=colour, va="center")
        line, share = plot.plot([], [], color=colour, linewidth=2.5)[0], np.linspace(0, 100, len(executed))
        first = np.searchsorted(wipe.streams["pose"].time, wipe.streams["true_stroke_force"].time[0] - 1e-6)
        marks = Pose.from_vector(stage.at("board")[0]).apply(ink)
        touching = norm(wipe.streams["true_force"].values) > 1
        touching[: first - 10] = False  # Until then it is the ledge that it touches.
        under = norm(marks[:, None, :2] - stage.at("felt")[:, :2]) < ERASER_RADIUS
        last = min(first + len(executed) + 4, len(touching) - 1)
        for step in np.linspace(first - 12, last, FRAMES_PER_WIPE).astype(int):
            left = np.flatnonzero(~(under & touching)[:-1, : step + 1].any(axis=1))
            rods = [(marks[at], marks[at + 1], 0.0007, INK) for at in left]
            picture.set_data(stage.render(step, rods + wrist(stage.at("held")[step], 0.058, 0.03)))
            done = max(step + 1 - first, 0)
            line.set_data(share[:done], executed[:done])
            yield


def inserting(view: Axes, above: Axes, plot: Axes, frames: int) -> Iterator[None]:
    trial = deftouch.evaluate("peg", episodes=1, record=True).recordings[0]
    stage, tip = Stage(trial, [0, 0, 0.003], 0.21), trial.streams["true_tip"].values * 1e3
    time, force = trial.streams["wrench"].time, norm(trial.streams["wrench"].values[:, :3])
    told = (tip - trial.streams["pose"].values[:, :3] * 1e3)[-1, :2]
    above.set(xlim=told[0] + [-5, 5], ylim=told[1] + [-5, 5], xticks=[], yticks=[], xlabel="The tip, from above")
    above.spines[:].set(visible=True, color="#cccccc")
    key = [above.plot(*told, "x", color="#444444")[0], above.plot(0, 0, "o", color=COLOURS[1], markersize=8)[0]]
    above.legend(key, ["told", "hole"], ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.95), handlelength=0.8)
    plot.set(xlim=(0, time[-1]), ylim=(-1, 27), xlabel="Time [s]")
    curves = {
        plot.plot([], [], color=COLOURS[0], label="force [N]")[0]: np.c_[time, force],
        plot.plot([], [], color=COLOURS[5], label="depth [mm]")[0]: np.c_[time, -tip[:, 2]],
        above.plot([], [], color=COLOURS[2])[0]: tip[:, :2],
    }
    plot.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.45, 0.95), handlelength=1)
    picture = view.imshow(np.zeros((HEIGHT, WIDTH, 3)))
    for step in np.linspace(0, len(time) - 1, frames).astype(int):
        picture.set_data(stage.render(step, wrist(stage.at("held")[step], 0.036, 0.009)))
        for line, points in curves.items():
            line.set_data(points[: step + 1].T)
        yield


def main() -> None:
    rcParams.update({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})
    rcParams.update({"legend.columnspacing": 1, "legend.handletextpad": 0.5, "axes.edgecolor": "#999999"})
    canvas = FigureCanvasAgg(figure := Figure((8, 4.5), dpi=100))

    def panel(left: int, bottom: int, width: int, height: int) -> Axes:
        return figure.add_axes((left / 800, bottom / 450, width / 800, height / 450))

    views = [panel(left, 196, WIDTH, HEIGHT) for left in (10, 406)]
    for view, (title, label) in zip(views, CAPTIONS.items(), strict=True):
        view.set_axis_off()
        view.set_title(title, loc="left", fontsize=11.5, fontweight="bold", pad=8)
        view.text(0.02, 0.04, label, color="#333333", transform=view.transAxes)
    left = wiping(views[0], panel(52, 42, 280, 124))
    right = inserting(views[1], panel(420, 42, 124, 124), panel(588, 42, 196, 124), 3 * FRAMES_PER_WIPE)
    frames = []
    for _ in zip(left, right, strict=True):
        canvas.draw()
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # With one palette and no dithering, a frame holds only the pixels that changed.
    palette = Image.fromarray(np.vstack(frames[::10])).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(Path(__file__).with_name("demo.gif"), save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
