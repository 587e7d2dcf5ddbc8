import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from deftouch.core.episode import Episode, Stream
from deftouch.core.pose import Pose
from deftouch.core.signals import Action
from deftouch.sim.rigs.catalog import make_rig
from deftouch.sim.scenes import Conditions, draw_scenes, without_errors

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

WITHOUT_TORCH = """
import sys

class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, NoTorch())
from deftouch.cli.main import main
sys.exit(main())
"""


LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "disabled"}


def pytest_configure():
    os.environ.update(LOOPBACK_ONLY)  # Ray reads these once, in whichever test imports it first.
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    import xarm  # noqa: F401  Its first import makes a folder, for which the workers would race.


@pytest.fixture(scope="session")
def run_without_torch():
    """Run a command as the base install would on a machine with no display."""
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | {"MUJOCO_GL": "disable"}
    return lambda *words: subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *words], env=environment, capture_output=True
    )


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("DEFTOUCH_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DEFTOUCH_TEST_DATA does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def force_log():
    """A recording from other hardware, with this force: magnitudes along `axis`, or vectors."""

    def make(force, rate=100.0, axis=(0.0, 0.0, 1.0)):
        force = np.asarray(force, float)
        vectors = np.outer(force, axis) if force.ndim == 1 else force
        return Episode({"wrench": Stream(np.arange(len(force)) / rate, np.pad(vectors, ((0, 0), (0, 3))))})

    return make


@pytest.fixture(scope="session")
def exact_rig():
    """A rig with perfect sensors and nominal gains, told the true target, holding its part square."""

    def make(name, task, count=1, latency=0.0, noisy=False, **overrides):
        scenes = without_errors(draw_scenes(task.draw, [Conditions()] * count, "training", 0, range(count)))
        for key, value in ({"start_yaw": 0.0} | overrides).items():
            if key in scenes:
                scenes[key][:] = value
        rig = make_rig(name, task, count, latency=latency, noisy=noisy)
        rig.reset(np.arange(count), scenes)
        return rig

    return make


@pytest.fixture(scope="session")
def references_so_far():
    return {}


@pytest.fixture
def kept_references(monkeypatch, references_so_far):
    """Scripted prompts are most of a short evaluation's time, so each set of them is demonstrated once."""
    from deftouch.evaluation.protocol import scripted_references

    def kept(plan):
        if (key := (type(plan.task), plan.task.control, plan.seed, tuple(plan.objects))) not in references_so_far:
            references_so_far[key] = scripted_references(plan)
        return references_so_far[key]

    monkeypatch.setattr("deftouch.workflows.prepare.scripted_references", kept)


@pytest.fixture(scope="session")
def hold():
    """Hold one set-point on a rig, with no guard, and return each period's observation."""

    def run(rig, position, seconds, turn=(0.0, 0.0, 0.0), grip=1.0):
        setpoint = Pose.at(np.broadcast_to(position, (rig.count, 3)), turn)
        action = Action(setpoint, np.full(rig.count, grip), np.zeros(rig.count, bool))
        seen = []
        for _ in range(round(seconds / rig.task.control.period)):
            rig.step(action, np.ones(rig.count, bool))
            seen.append(rig.observe())
        return seen

    return run
