import re
from pathlib import Path

import numpy as np
import pytest

from deftouch.core.errors import DeftouchError
from deftouch.data.robot_file import is_robot_file, read_robot
from deftouch.robots.catalog import check_drivers

EXAMPLES = Path(__file__).parents[2] / "examples"
XARM = (EXAMPLES / "robots/xarm.toml").read_text()


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/*.toml")), ids=lambda path: path.name)
def test_the_examples_are_told_apart_from_parts_and_name_real_drivers(path):
    assert is_robot_file(path) == (path.parent.name == "robots")
    if is_robot_file(path):
        check_drivers(read_robot(path))


def test_a_file_as_windows_saves_it_is_read_into_si_units_and_our_tool_axes(tmp_path):
    text = re.sub(r"(?m)^(\w+) =", lambda found: f"{found[1].upper().replace('_', '-')} =", XARM)
    (path := tmp_path / "robot.toml").write_text(text.replace('"xarm"', '"xArm"'), "utf-8-sig", newline="\r\n")
    robot = read_robot(path)
    assert (robot.arm.driver, robot.limits.force, robot.limits.workspace_low[0]) == ("xarm", 45, 0.25)
    assert robot.tool.apply(np.array([0, 0, 0.01])) == pytest.approx([0, 0, 0.23])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("force_n = 45", "", "Add force_n under"),
        ("force_n = 45", 'force_n = "45"', "without quotes"),
        ("force_n = 45", "force_n = nan", "between 5 and 200"),
        ("force_n = 45", "force_n = 45\nspeed = 3", "Unknown key under"),
        ("workspace_low_mm", "# workspace_low_mm", "Add workspace_low_mm"),
        ("[650, 250, 500]", "[0.65, 0.25, 0.5]", "at least 10 mm above"),
        ("[0, 0, 240]", "[0, 0, 0.24]", "Is it in metres"),
        ("[0, 0, 240]", "[0, 240]", "list of 3 numbers"),
        ("[limits]", "[limit]", "Did you mean limits"),
        ("[force]", "[force]\nrange_n = 40", "would saturate"),
        ("[force]", "[force]\nsign = 0", "1 or -1"),
        ('driver = "xarm"\naddress', 'driver = "xarm"\n# address', "needs address"),
        ('driver = "xarm"\naddress', 'driver = "xarm"\nadress', "Did you mean address"),
        ('driver = "xarm"\naddress', 'driver = "xarm"\nrate_hz = "fast"\naddress', "must be a float"),
        ('driver = "xarm"\naddress', 'driver = "xarm"\nreal_time = false\naddress', "only with"),
        ('driver = "xarm"\naddress', 'driver = "franka"\naddress', "Choose from: marvin, sim, ur, xarm"),
        ('driver = "xarm"\naddress', 'driver = "no.such:Arm"\naddress', "PYTHONPATH"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, said):
    assert old in XARM
    (path := tmp_path / "robot.toml").write_text(XARM.replace(old, new, 1))
    with pytest.raises(DeftouchError, match=said):
        check_drivers(read_robot(path))
