from dataclasses import asdict, replace

import numpy as np
import pytest

import deftouch
from deftouch.core.pose import Pose
from deftouch.data.robot_file import read_robot
from deftouch.data.targets import Target
from deftouch.learn.ctp.config import PRESETS
from deftouch.learn.ctp.methods import METHODS, with_method
from deftouch.sim.tasks.wipe import WipeTask
from deftouch.workflows.cell.briefing import Briefing


@pytest.fixture(scope="module")
def wipe(force_log):
    return deftouch.load("wipe").prompted(force_log(np.full(300, 12.0)))


@pytest.mark.parametrize("method", METHODS)
def test_a_force_is_promised_only_by_a_policy_that_can_keep_to_it(wipe, tmp_path, method):
    config = with_method(PRESETS["default"], method)
    wipe.contract = replace(wipe.contract, method=config.runs_as, made_by={"settings": asdict(config)})
    (path := tmp_path / "sim.toml").write_text('driver = "sim"')
    place = Pose.at([0.4, 0.0, 0.1])
    said = Briefing.of(read_robot(path), WipeTask(), Target(place), wipe, wipe.prompts[0]).describe(place)[1]
    assert ("anything up to" if method in ("dp-ft", "position-only", "no-online-contact") else "12.0 N on") in said
