"""Each driver against its stand-in, which holds it to the installed SDK's signatures."""

import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import rtde_control
import xarm.wrapper
from actors import Press
from hypothesis import given
from hypothesis import strategies as st
from signatures import checked, require_fit
from stand_ins import ARMS, LOOPBACK, Bench, NetFt, connected, robotiq, standing_in, urdf

import deftouch
from deftouch.control.ik import InverseKinematics
from deftouch.core.devices import Stopped
from deftouch.core.errors import DeftouchError
from deftouch.robots.drivers.ati import NetFT
from deftouch.robots.drivers.cameras import RealSense, UsbCamera
from deftouch.robots.drivers.freshness import Freshness
from deftouch.robots.drivers.robotiq import Robotiq
from deftouch.robots.urdf import FLANGE, read_chain
from deftouch.sim.rigs.xarm7 import flange_at


@pytest.mark.parametrize("arm", [ARMS[0], *(pytest.param(arm, marks=pytest.mark.slow) for arm in ARMS[1:])])
def test_the_shipped_peg_and_wipe_work_through_each_arm(arm, tmp_path, force_log):
    with connected(arm, tmp_path, seed=100, tilt_deg=90 * (arm == "xarm"), lagging=True) as (robot, bench):
        peg = robot.run("peg")
        assert peg.success
        # Stretched out, the arm now and then strikes too hard for the probe to vouch for the result.
        if arm == "xarm" and peg.row.get("doubt") == "forced":
            peg = robot.run("peg")
        assert (peg.success, peg.row["insertion_verified"]) == (True, True)
        assert peg.depth_mm == pytest.approx(25, abs=3)
        assert bench.world.rig.stage.tip()[0, 2] > 0.01, "It did not back out."
        wipe = robot.run("wipe", prompt=force_log(np.r_[np.zeros(50), np.full(300, 12.0), np.zeros(50)]))
    assert (wipe.success, wipe.row["verified"]) == (True, True)
    assert wipe.row["executed_force_n"] == pytest.approx(12, abs=1.5)


@pytest.mark.parametrize("arm", ARMS)
def test_each_arm_passes_the_conformance_tests(arm, tmp_path):
    with standing_in(arm, tmp_path, latency_ms=20) as (path, bench):
        found = deftouch.check_robot(path, tell=print, clock=bench.clock, world=bench.world)
    assert (found["problems"], found["force_lines"]) == ([], [])
    assert "strikes hard" in found["warnings"][0]
    assert found["latency_ms"] == pytest.approx(20, abs=2)
    assert found["payload_kg"] == pytest.approx(0.819, abs=0.03)
    assert found["payload_centre_mm"] == pytest.approx([0, 0, 62], abs=4)


def test_check_finds_a_turned_sensor_of_the_wrong_sign_and_says_what_to_write(tmp_path):
    with standing_in("marvin", tmp_path, "sign = -1\n") as (path, bench):
        path.write_text(path.read_text().replace("rotation_deg = [0, 0, 90]", ""))
        found = deftouch.check_robot(path, tell=print, clock=bench.clock, world=bench.world)
    assert not found["ok"]
    assert found["force_lines"] == ["sign = 1", "rotation_deg = [0.0, 0.0, 90.0]"]


def test_check_moves_nothing_if_the_sensor_feels_no_push(tmp_path, monkeypatch):
    monkeypatch.setattr("deftouch.robots.conformance.PUSH_TIMEOUT", 1.0)
    with standing_in("xarm", tmp_path) as (path, bench):
        assert "no push" in deftouch.check_robot(path, tell=print, clock=bench.clock)["problems"][0]
    assert bench.sent == ["set_ft_sensor_enable"]


def test_a_driver_of_another_package_is_found_by_its_entry_point_and_held_to_the_same_tests(tmp_path, monkeypatch):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[deftouch.arms]\nmine = actors:FlippedSensor\n")
    monkeypatch.syspath_prepend(tmp_path)
    with standing_in("xarm", tmp_path) as (path, bench):
        text = path.read_text().partition("[gripper]")[0].replace(f'address = "{LOOPBACK}"', "")
        path.write_text(text.replace("xarm", "mine"))
        assert deftouch.check_robot(path, tell=print, clock=bench.clock)["force_lines"][0] == "sign = -1"


@pytest.mark.parametrize(
    ("real", "name", "arguments", "options"),
    [
        (xarm.wrapper.XArmAPI, "set_mode", (1, 2, 3), {}),
        (xarm.wrapper.XArmAPI, "set_gripper_position", (0,), {"wait_for_motion": False}),
        (rtde_control.RTDEControlInterface, "servoL", ([0.0] * 6, 0.0, 0.0), {}),
        (rtde_control.RTDEControlInterface, "servoL", ([0.0] * 6, 0.0, 0.0, 0.0, 0.0), {"gain": 300.0}),
        (rtde_control.RTDEControlInterface, "setWatchdog", ("10",), {}),
    ],
)
def test_the_stand_ins_refuse_what_the_sdks_would(real, name, arguments, options):
    with pytest.raises((AssertionError, TypeError)):
        require_fit(real, name, arguments, options)


def test_a_ur_with_another_tcp_at_its_pendant_is_not_moved(tmp_path):
    with standing_in("ur", tmp_path) as (path, bench):
        path.write_text(path.read_text().replace("0, 0, 0.1, 0", "0, 0, 0.11, 0"))
        with deftouch.connect(path, out=tmp_path / "run", clock=bench.clock, world=bench.world) as robot:
            outcome = robot.run("peg")
    assert outcome.cause == "arm_fault"
    assert "controller_tcp = [0.0, 0.0, 0.1, 0.0, 0.0, 0.0]" in outcome.row["detail"]


def test_a_cached_state_that_never_changes_is_a_fault_within_50_ms():
    freshness = Freshness(200.0)
    assert [freshness.is_new(serial) for serial in (1, 1, 2, *[2] * 7)] == [True, False, True, *[False] * 7]
    with pytest.raises(Stopped, match="stopped sending"):
        freshness.is_new(2)


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        (("N", "Nmm"), (2.0, 0.003)),
        (("lbf", "lbf-in"), (8.896443, 0.3389545)),
        (("kgf", "kgf-cm"), (19.6133, 0.2941995)),
    ],
)
def test_the_net_ft_gives_every_sample_in_si_units(units, expected):
    with ExitStack() as closing:
        device = NetFt(closing, units)
        sensor = NetFT(LOOPBACK, device.port, device.http_port)
        for status in (0, 0x80010000):
            device.send([2, 0, 0, 0, 0, -0.003], status)
        assert sensor.read_wrenches()[:, [0, 5]] == pytest.approx(np.array([expected] * 2) * [1, -1])
        assert sensor.read_wrenches().shape == (0, 6)
        for status, cause in ((0x80020000, "sensor_saturated"), (0x80000100, "bad_reading")):
            device.send(np.zeros(6), status)
            with pytest.raises(Stopped) as stop:
                sensor.read_wrenches()
            assert stop.value.cause == cause
        sensor.close()


def test_a_robotiq_is_never_activated_since_that_would_drop_its_part():
    bench = Bench(None)
    bench.world = SimpleNamespace(opening=0.03)
    with robotiq(bench, status=0) as port, pytest.raises(Stopped, match="not activated"):
        Robotiq(LOOPBACK, 85.0, port=port)
    assert not bench.sent


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    (path := tmp_path_factory.mktemp("urdf") / "arm.urdf").write_text(urdf(6.283))
    return path, InverseKinematics(read_chain(path, "tool0"), FLANGE, 1)


@given(st.lists(st.floats(-1.5, 1.5), min_size=7, max_size=7))
def test_a_urdf_gives_the_same_flange_as_its_transforms_multiplied_out(chain, angles):
    found = chain[1].pose_at(np.arange(1), np.array([angles]))[0]
    assert found.as_nine() == pytest.approx(flange_at(np.array(angles)).as_nine(), abs=1e-9)


@pytest.mark.parametrize(
    ("flange", "base", "said"),
    [("tool", None, "tool0"), ("other", None, "prismatic"), ("link3", None, "3 joints"), ("tool0", "x", "No chain")],
)
def test_a_chain_that_cannot_carry_a_tool_is_refused(chain, flange, base, said):
    with pytest.raises(DeftouchError, match=said):
        read_chain(chain[0], flange, base)


def test_a_realsense_gives_the_middle_of_its_view(monkeypatch):
    pyrealsense2 = pytest.importorskip("pyrealsense2", reason="It needs libusb.", exc_type=ImportError)
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[:, 80:560] = (200, 100, 50)
    require_fit(pyrealsense2.composite_frame, "get_color_frame", (), {})
    require_fit(pyrealsense2.video_frame, "get_data", (), {})
    frames = SimpleNamespace(get_color_frame=lambda: SimpleNamespace(get_data=lambda: pixels))
    pipeline = SimpleNamespace(start=lambda config: None, wait_for_frames=lambda timeout: frames, stop=lambda: None)
    monkeypatch.setattr(pyrealsense2, "pipeline", checked(pyrealsense2.pipeline, lambda: pipeline))
    camera = RealSense("123")  # Its configuration goes to the real SDK.
    image = camera.read_frame()
    camera.close()
    assert image.shape == (112, 112, 3)
    assert np.abs(image[:, 1:-1].astype(int) - (200, 100, 50)).max() <= 3


def test_a_usb_camera_is_read_through_ffmpeg():
    camera = UsbCamera("color=c=red:s=320x240", size=64, backend="lavfi")
    image = camera.read_frame()
    camera.close()
    assert (image.shape, image.dtype) == ((64, 64, 3), np.uint8)
    assert image[32, 32] == pytest.approx([255, 0, 0], abs=4)


class XenseSensor:
    """xensesdk cannot share our environment. tests/peers/check_xense.py holds the driver to its real signatures."""

    OutputType = SimpleNamespace(Mesh3DFlow="flow", TimeStamp="stamp")

    def __init__(self, serial):
        self._level, self._calls = float(serial), 0

    create = classmethod(lambda cls, serial: cls(serial))

    def selectSensorInfo(self, *outputs):
        self._calls += 1
        found = {"flow": np.full((35, 20, 3), self._level) if self._calls > 1 else None, "stamp": self._calls // 3}
        return [found[name] for name in outputs]

    def release(self):
        pass


def test_cameras_and_tactile_maps_are_logged_at_their_own_rates_and_their_loss_stops_the_arm(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xensesdk", SimpleNamespace(Sensor=XenseSensor))
    (path := tmp_path / "robot.toml").write_text(
        'driver = "sim"\nreal_time = false\n[tactile.right]\ndriver = "xense"\nserial = "2"\n'
        '[tactile.left]\ndriver = "xense"\n'
        'serial = "1"\n[cameras.scene]\ndriver = "usb"\nbackend = "lavfi"\ndevice = "color=s=64x48,realtime"\n'
    )

    def unplug(action):
        monkeypatch.setattr(XenseSensor, "selectSensorInfo", lambda *_: 1 / 0)
        time.sleep(0.05)

    with deftouch.connect(path, out=tmp_path / "run") as robot:
        outcome = robot.run(Press(unplug), task="peg")
    streams = deftouch.read(outcome.episode).streams
    assert outcome.cause == "sensor_silent"
    assert streams["tactile"].values[0, :, 0, 0, 0].tolist() == [1, 2]
    assert streams["camera_scene"].values.shape[1:] == (112, 112, 3)
    assert len({len(streams[name].time) for name in ("tactile", "camera_scene", "wrench")}) == 3
