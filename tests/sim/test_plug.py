"""The connectors, their springs, the score and the demonstrator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deftouch.contact.understanding import understand_prompt
from deftouch.evaluation.demonstrations import demonstrate
from deftouch.sim.demonstrators.plug import PlugDemonstrator, Plugging
from deftouch.sim.geometry.connectors import UNSEEN, connectors
from deftouch.sim.scenes import TRAINING, draw_scenes
from deftouch.sim.tasks.plug import PlugTask

TASK = PlugTask()
ALL = np.arange(len(connectors()))
DEPTHS = np.array([connector.depth for connector in connectors()]) * 1e-3


@pytest.fixture
def pressed(exact_rig, hold):
    """Each connector, lowered at `x` by a spring that never pulls harder than `force`."""

    def make(x, force, chosen=ALL, **scene):
        widths = [connectors()[index].body[0] * 1e-3 for index in chosen]
        square = {"start": [x, 0, 0.002], "socket_yaw": 0.0, "mating_force": 6.0, "friction": 0.2}
        rig = exact_rig("fine", TASK, len(chosen), connector=chosen, width=widths, **square | scene)
        hold(rig, [x, 0, 0.002], 0.5)
        for _ in range(40):
            hold(rig, rig.observe().pose.position * [0, 0, 1] + [x, 0, -force / 1000], 0.05)
        return rig

    return make


def test_the_unseen_plugs_have_their_standards_sizes():
    sizes = {name: np.ptp(np.reshape(one.pins.bounds, (2, 2)), axis=0) for name, one in UNSEEN.items()}
    assert_allclose([sizes["A"], sizes["B"], sizes["C"]], [(4.5, 12.0), (2.4, 8.25), (12.7 + 1.52, 6.35)], atol=0.01)
    assert UNSEEN["B"].clearance < 0.1
    assert draw_scenes(TASK.draw, [TRAINING] * 300, "training", 0, range(300))["connector"].min() == 3


def test_every_connector_of_one_batch_goes_in_to_its_own_depth(pressed):
    rig = pressed(0.0, 14.0)
    assert_allclose(-rig.stage.tip()[:, 2], DEPTHS, atol=3e-4)
    assert (rig.stage.shortfall() == "").all()


def test_every_connector_rests_on_the_face_beside_its_hole(pressed):
    rig = pressed(0.0025, 5.0)
    assert_allclose(rig.stage.tip()[:, 2], 0.0, atol=2e-4)
    assert (rig.stage.shortfall() == "missed_hole").all()


def test_the_springs_stop_a_push_that_is_weaker_than_they_are(pressed):
    rig = pressed(0.0, 9.0, ALL[:3], mating_force=[6.0, 12.0, 12.0])
    assert rig.stage.shortfall().tolist() == ["", "not_seated", "not_seated"]
    assert_allclose(-rig.stage.tip()[1:, 2], DEPTHS[1:3] / 2, atol=5e-4)


def test_the_demonstrator_finds_the_hole_without_the_truth_and_seats_with_its_force(monkeypatch):
    class Blind(PlugDemonstrator):
        def __init__(self, rig, scenes, behaviours):
            super().__init__(
                rig, {key: scenes[key] for key in ("aim", "gain_scale", "dead_zone", "sensor_seed")}, behaviours
            )

    monkeypatch.setattr("deftouch.evaluation.demonstrations.DEMONSTRATORS", {"plug": Blind})
    forces = np.linspace(15, 30, 8)
    scenes = draw_scenes(TASK.draw, [TRAINING] * 8, "training", 0, range(8))
    assert not scenes["aim"].any()
    episodes = demonstrate(TASK, "fast", scenes, list(map(Plugging, forces)))
    assert all(episode.labels["result"]["success"] for episode in episodes)
    shown = [understand_prompt(episode, "plug", 0.05).demands["hardest_force_n"] for episode in episodes]
    assert_allclose(shown, forces, rtol=0.1)
