"""Stand-ins for the SDKs and the network devices. Each keeps its maker's units and rules, and moves the `arm` rig."""

import socket
import socketserver
import struct
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from select import select
from unittest.mock import patch

import numpy as np
import pymarvin
import rtde_control
import rtde_receive
import xarm.wrapper
from pymarvin.fx_robot import structure2dict
from signatures import checked

import deftouch
from deftouch.core.clock import SteppedClock
from deftouch.core.pose import Pose
from deftouch.core.wrench import rotate_wrench, transform_wrench
from deftouch.sim.rigs.xarm7 import LINKS
from deftouch.sim.world import Setup, World

LOOPBACK = "127.0.0.1"
ARMS = ("xarm", "ur", "marvin")
COMMON = """
[tool]
position_mm = [0, 0, 170]
[limits]
force_n = 50
workspace_low_mm = [100, -300, 0]
workspace_high_mm = [800, 300, 700]
"""
PAYLOAD = "payload_kg = 0.82\npayload_centre_mm = [0, 0, 62]\n"
ATI_MOUNT = Pose.at([0.0, 0.0, 0.02], [0.0, 0.0, np.pi / 2])


class Bench:
    """What the stand-ins share. `sent` names every call that would change a real device."""

    def __init__(self, world):
        self.world, self.sent, self.fault, self.ticks = world, [], 0, 0
        self.lagging = False
        """Whether a UR lags by its lookahead, which the `arm` rig does not."""
        self.guided, self.hand, self.on_tick, self.clock = False, None, [], SteppedClock()

    def tick(self):
        if self.guided and self.hand is not None:
            self.world.move_flange(self.hand())
        self.world.advance()
        self.ticks += 1
        for call in self.on_tick:
            call()


class XArmApi:
    tcp_offset = (0.0, 10.0, 150.0, 0.0, 0.0, 0.5)
    connected = True

    def __init__(self, bench, port, is_radian, check_is_pause):
        assert is_radian
        self._bench, self._mode, self.state, self._enabled, self._sensing = bench, 0, 4, False, False
        self._tcp = Pose.at([0.0, 0.01, 0.15], [0.0, 0.0, 0.5])

    @property
    def error_code(self):
        return self._bench.fault

    def __getattr__(self, name):
        assert name in ("set_timeout", "get_err_warn_code", "disconnect", "clean_warn")
        return lambda *_: 0

    def _did(self, name):
        self._bench.sent.append(name)
        return 0

    def clean_error(self):
        self._bench.fault = 0
        return self._did("clean_error")

    def motion_enable(self, enable):
        self._enabled = enable
        return self._did("motion_enable")

    def set_mode(self, mode):
        self._mode, self.state = mode, 5
        return self._did("set_mode")

    def set_state(self, state):
        self.state = 2 if state == 0 and self._enabled else 4
        self._bench.guided = self.state == 2 and self._mode == 2
        return self._did(f"set_state {state}")

    def set_ft_sensor_enable(self, on):
        self._sensing = bool(on)
        return self._did("set_ft_sensor_enable")

    def get_position_aa(self):
        self._bench.tick()
        tcp = self._bench.world.flange @ self._tcp
        return 0, np.r_[tcp.position * 1e3, tcp.rotation_vector()].round(6).tolist()

    def get_ft_sensor_data(self):
        return 0, (self._bench.world.wrench * self._sensing).tolist()

    def set_servo_cartesian_aa(self, pose):
        if self._bench.fault or self.state != 2:
            return 9
        assert self._mode == 1
        goal = Pose.at(np.array(pose[:3]) * 1e-3, pose[3:]) @ self._tcp.inverse()
        assert np.linalg.norm(goal.position - self._bench.world.flange.position) < 0.015
        self._bench.world.move_flange(goal)
        return 0

    def get_gripper_position(self):
        return 0, round(self._bench.world.opening * 1e4)

    def set_gripper_position(self, pos, wait, wait_motion, **_):
        assert not wait
        assert not wait_motion
        self._bench.world.closed = pos < 100
        return self._did(f"grip {pos}")


class UrReceive:
    def __init__(self, bench, hostname):
        self._bench = bench

    def getTimestamp(self):
        self._bench.tick()
        return self._bench.ticks * self._bench.world.tick

    def isProtectiveStopped(self):
        return bool(self._bench.fault)

    def isEmergencyStopped(self):
        return False

    def isConnected(self):
        return True

    def getActualTCPPose(self):
        tcp = self._bench.world.flange @ UrControl.TCP
        return [*tcp.position, *tcp.rotation_vector()]

    def getActualTCPForce(self):
        return rotate_wrench(self._bench.world.flange.rotation, self._bench.world.wrench).tolist()

    def disconnect(self):
        pass


class UrControl:
    TCP = Pose.at([0.0, 0.0, 0.1])

    def __init__(self, bench, hostname):
        self._bench, self._patience, self._kicked = bench, None, bench.ticks
        self._aim = None
        bench.sent.append("upload script")

    def getTCPOffset(self):
        return [0.0, 0.0, 0.1, 0.0, 0.0, 0.0]

    def setWatchdog(self, frequency):
        self._patience = 1 / frequency / self._bench.world.tick
        return True

    def isProgramRunning(self):
        assert self._patience, "The watchdog must be armed before anything moves."
        return not self._bench.fault and self._bench.ticks - self._kicked < self._patience

    def kickWatchdog(self):
        running = self.isProgramRunning()
        self._kicked = self._bench.ticks if running else self._kicked
        return running

    def servoL(self, pose, speed, acceleration, time, lookahead, gain):
        assert time == self._bench.world.tick
        assert 0.03 <= lookahead <= 0.2
        assert 100 <= gain <= 2000
        if running := self.kickWatchdog():
            # The lookahead smooths the path, and so the arm lags by as much.
            goal, aim = Pose.at(pose[:3], pose[3:]) @ self.TCP.inverse(), self._aim or self._bench.world.flange
            self._aim = aim.moved(aim.error_to(goal) * time / (time + lookahead * self._bench.lagging))
            self._bench.world.move_flange(self._aim)
        return running

    def teachMode(self):
        self._bench.guided = True
        return True

    def __getattr__(self, name):
        assert name in ("servoStop", "endTeachMode", "stopScript", "disconnect")
        self._bench.guided = False
        return lambda: self._bench.sent.append(name)


class MarvinRobot:
    """Its arm B is the one that is there."""

    def __init__(self, bench):
        self._bench, self._state, self._batch, self._goal = bench, 0, None, np.zeros(7)

    def connect(self, robot_ip):
        return True

    def release_robot(self):
        return True

    def subscribe(self, record):
        self._bench.tick()
        state, output, world = record.m_State[1], record.m_Out[1], self._bench.world
        state.m_CurState, state.m_ERRCode = (100 if self._bench.fault else self._state), self._bench.fault
        output.m_OutFrameSerial = self._bench.ticks
        output.m_FB_Joint_Pos[:], output.m_EST_Cart_FN[:] = np.degrees(world.joints), world.wrench
        return structure2dict(record)

    def clear_set(self):
        self._batch = {}
        return True

    def __getattr__(self, name):
        assert name in ("set_state", "set_vel_acc", "set_joint_cmd_pose", "clear_error")
        return lambda arm, *values: self._batch.update({(name, arm): values})

    def send_cmd(self):
        batch, self._batch = self._batch, None
        self._bench.sent += [name for name, _ in batch if name != "set_joint_cmd_pose"]
        self._bench.fault *= ("clear_error", "B") not in batch
        (self._state,) = batch.get(("set_state", "B"), (self._state,))
        self._goal = np.radians(batch[key][0]) if (key := ("set_joint_cmd_pose", "B")) in batch else self._goal
        if self._state == 1 and not self._bench.fault and ("clear_error", "B") not in batch:
            assert np.abs(self._goal - self._bench.world.joints).max() < 0.1
            self._bench.world.move_joints(self._goal)
        return True


def urdf(last_joint_limit):
    """The `arm` rig's xArm7, with a branch and a mesh such as makers' files have."""
    lines = [
        '<robot name="arm"><link name="link0"><visual><geometry><mesh filename="package://a.dae"/></geometry></visual></link>'
    ]
    lines.append('<joint name="other" type="prismatic"><parent link="link0"/><child link="other"/></joint>')
    for index, (offset, quarter_turns, _, _, (low, high), _) in enumerate(LINKS):
        low, high = (-last_joint_limit, last_joint_limit) if index == 6 else (low, high)
        lines.append(
            f'<joint name="j{index}" type="revolute"><parent link="link{index}"/><child link="link{index + 1}"/>'
            f'<origin xyz="{" ".join(map(str, offset))}" rpy="{quarter_turns * np.pi / 2} 0 0"/><axis xyz="0 0 1"/>'
            f'<limit lower="{low}" upper="{high}"/></joint>'
        )
    lines.append('<joint name="end" type="fixed"><parent link="link7"/><child link="tool0"/></joint></robot>')
    return "\n".join(lines)


@contextmanager
def listening(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def robotiq(bench, status=3):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for verb, *words in (line.decode().split() for line in self.rfile):
                if verb == "GET":
                    values = {"STA": status, "FLT": 0, "POS": round(228 * (1 - bench.world.opening / 0.085))}
                    self.wfile.write(f"{words[0]} {values[words[0]]}\n".encode())
                else:
                    settings = dict(zip(words[::2], map(int, words[1::2]), strict=True))
                    assert settings["GTO"] == 1
                    bench.world.closed = settings["POS"] > 200
                    bench.sent.append(f"grip {settings['POS']}")
                    self.wfile.write(b"ack")

    server = socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler)
    server.daemon_threads = True
    return listening(server)


class NetFt:
    """Streams in N and N mm once it is asked to."""

    def __init__(self, closing, units=("N", "Nmm")):
        settings = "<netft><cfgcpf>1000000</cfgcpf><cfgcpt>1000</cfgcpt>"
        settings += f"<scfgfu>{units[0]}</scfgfu><scfgtu>{units[1]}</scfgtu></netft>"

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if self.path == "/netftapi2.xml" else 404)
                self.end_headers()
                self.wfile.write(settings.encode())

            def log_message(self, *_):
                pass

        self.http_port = closing.enter_context(listening(HTTPServer((LOOPBACK, 0), Handler)))
        self._socket = closing.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        self._socket.bind((LOOPBACK, 0))
        self.port, self._client, self._count = self._socket.getsockname()[1], None, 0

    def send(self, wrench, status=0):
        if self._client is None:
            if not select([self._socket], [], [], 0)[0]:
                return
            request, self._client = self._socket.recvfrom(8)
            assert request == bytes.fromhex("1234 0002 00000000")
        self._count += 1
        counts = np.round(np.multiply(wrench, 1e6)).astype(int)
        self._socket.sendto(struct.pack(">IIIiiiiii", self._count, self._count, status, *counts), self._client)


@contextmanager
def standing_in(arm, folder, force_lines="", last_joint_limit=6.283, lagging=False, **setup):
    """Gives the robot file of an arm whose SDK is replaced, and the bench behind it."""
    bench = Bench(World(Setup(**setup), tick=0.004 if arm == "ur" else 0.005))
    bench.lagging = lagging
    with ExitStack() as closing:
        for module, name, stand_in in (
            (xarm.wrapper, "XArmAPI", XArmApi),
            (rtde_receive, "RTDEReceiveInterface", UrReceive),
            (rtde_control, "RTDEControlInterface", UrControl),
            (pymarvin, "Marvin_Robot", MarvinRobot),
        ):
            made = checked(getattr(module, name), lambda *a, stand_in=stand_in, **k: stand_in(bench, *a, **k))
            closing.enter_context(patch.object(module, name, made))
        closing.enter_context(patch("deftouch.robots.drivers.xarm.REPORT_TIME", 0.0))
        top, force = f'driver = "{arm}"\naddress = "{LOOPBACK}"\n', 'driver = "arm"\n'
        gripper = f'driver = "xarm"\naddress = "{LOOPBACK}"\n'
        if arm != "xarm":
            gripper = f'driver = "robotiq"\naddress = "{LOOPBACK}"\nstroke_mm = 85\n'
            gripper += f"port = {closing.enter_context(robotiq(bench))}\n"
        if arm == "ur":
            top += "controller_tcp = [0, 0, 0.1, 0, 0, 0]\n"
        if arm == "marvin":
            (folder / "arm.urdf").write_text(urdf(last_joint_limit))
            top += 'side = "B"\nurdf = "arm.urdf"\nflange_link = "tool0"\n'
            sensor = NetFt(closing)
            bench.on_tick.append(lambda: sensor.send(transform_wrench(ATI_MOUNT.inverse(), bench.world.wrench)))
            force = f'driver = "ati"\naddress = "{LOOPBACK}"\nport = {sensor.port}\nhttp_port = {sensor.http_port}\n'
            force += "position_mm = [0, 0, 20]\nrotation_deg = [0, 0, 90]\n"
        (path := folder / "robot.toml").write_text(
            f"{top}{COMMON}[force]\n{force}{force_lines}{PAYLOAD}[gripper]\n{gripper}"
        )
        yield path, bench


@contextmanager
def connected(arm, folder, *lines, **setup):
    with (
        standing_in(arm, folder, *lines, **setup) as (path, bench),
        deftouch.connect(path, out=folder / "run", clock=bench.clock, world=bench.world) as robot,
    ):
        yield robot, bench
