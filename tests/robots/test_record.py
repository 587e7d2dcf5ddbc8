import json
import signal
import threading
from queue import Queue

import numpy as np
import pytest
from browser import browser_page, recording
from processes import has_ended, servo_of, wait_until
from stand_ins import standing_in
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import deftouch
from deftouch.core.clock import WallClock
from deftouch.core.pose import Pose
from deftouch.robots.teleop.console import Console

DEVICES = """
window.pulses = [];
const buttons = () => Array.from({ length: 17 }, () => ({ pressed: false }));
window.pad = { mapping: "standard", axes: [0, 0, 0, 0], buttons: buttons() };
pad.vibrationActuator = { playEffect: (_, effect) => pulses.push(effect.strongMagnitude) };
navigator.getGamepads = () => [pad];
window.wand = { buttons: buttons(), hapticActuators: [{ pulse: (strength) => pulses.push(-strength) }] };
window.where = { position: { x: 1, y: 1, z: 1 }, orientation: { x: 0, y: 0, z: 0, w: 1 } };
window.XRWebGLLayer = class {};
const frame = { getPose: () => ({ transform: structuredClone(where) }) };
const session = Object.assign(new EventTarget(), {
  inputSources: [{ handedness: "right", gamepad: wand, gripSpace: {} }],
  updateRenderState() {},
  requestReferenceSpace: async () => new EventTarget(),
  requestAnimationFrame: (call) => setTimeout(() => call(0, frame), 14),
});
const xr = { isSessionSupported: async () => true, requestSession: async () => session };
Object.defineProperty(navigator, "xr", { value: xr });
"""


def test_a_wipe_is_teleoperated_in_a_browser_and_then_works_as_a_prompt(tmp_path):
    with recording(tmp_path) as (process, address), browser_page(tmp_path / "browser") as page:
        page.open(address)
        page.wait_for("state.phase === 'ready'")
        page.value("document.getElementById('behaviour').value = '<b>firm</b>'")
        page.press("Enter", until="state.phase === 'recording'")
        page.press("KeyF", until="forces.length > 60 && performance.now() > 1000")
        assert page.value("state.position_mm[2]") > 85, "It moved without the hold."
        page.key("Space", True)
        page.press("KeyD", until="state.position_mm[0] > -58")
        page.press("KeyF", until="state.force > 9")
        page.press("KeyD", until="state.position_mm[0] > 45")
        page.press("KeyR", until="state.position_mm[2] > 15")
        page.key("Space", False)
        page.press("Enter", until="state.saved === 1")
        assert page.value("new Set(element('scene').getContext('2d').getImageData(0, 0, 900, 380).data).size") > 50
        page.value("element('finish').click()")
        assert json.loads(process.communicate(timeout=60)[0])["episodes"] == 1
        assert not page.errors
    demonstration = deftouch.read(tmp_path / "demos")
    assert (demonstration.labels["behaviour"], demonstration.labels["made_by"]) == ("<b>firm</b>", "teleoperated")
    assert (
        demonstration.streams["wrench"].rate
        > 2 * demonstration.streams["opening"].rate
        > 3 * demonstration.streams["command"].rate
    )
    assert demonstration.labels["result"]["success"]
    summary = deftouch.evaluate("wipe", prompt=tmp_path / "demos", episodes=3, seed=100).summary()
    assert summary["successes"] == 3
    assert summary["executed_force_n"] == pytest.approx(summary["prompt_force_n"], rel=0.2)


@pytest.mark.slow
def test_a_gamepad_and_a_headset_steer_and_vibrate_and_a_closed_page_stops_the_arm(tmp_path):
    with recording(tmp_path) as (process, address), browser_page(tmp_path / "browser") as page:
        page.ask("Page.addScriptToEvaluateOnNewDocument", source=DEVICES)
        page.open(address)
        page.wait_for("state.phase === 'ready'")
        page.press("Enter", until="state.phase === 'recording'")
        page.value("pad.buttons[4].pressed = true; pad.axes = [0, -1, 0, 0]")
        page.wait_for("state.position_mm[1] > 3")
        assert page.value("pulses") == []
        page.value("pad.axes = [0, 0, 0, 1]")
        page.wait_for("state.force > 8")
        page.value("pad.buttons[4].pressed = false")
        page.wait_for("state.force < 1.5")
        felt = page.value("pulses")
        assert 0.14 < min(felt) < 0.35 < max(felt) < 0.8

        page.value("element('headset').click()")
        page.wait_for("inHeadset")
        page.value("wand.buttons[1].pressed = true")
        page.wait_for("hand.offset")
        # Forwards, down, and a turn about the wearer's up.
        page.value(
            "where.position = { x: 1, y: 0.976, z: 0.99 }; where.orientation = { x: 0, y: 0.02, z: 0, w: 0.9998 }"
        )
        page.wait_for("state.force > 8 && pulses.at(-1) < -0.3")
        assert page.value("hand.offset") == pytest.approx([0, 0.01, -0.024, 0, 0, 0.04], abs=1e-4)
        assert not page.errors
        page.close()
        wait_until((tmp_path / "demos/000000/episode.json").exists)
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=60)[0])["stopped"] == 1
    episode = deftouch.read(tmp_path / "demos")
    assert episode.labels["result"]["cause"] == "page_closed"
    assert np.linalg.norm(episode.streams["wrench"].values[-1, :3]) < 2


def until(socket, wanted, **message):
    socket.send(json.dumps(message))
    message.pop("order", None)
    for text in socket:
        if wanted(state := json.loads(text)):
            return state
        socket.send(json.dumps(message))
    raise AssertionError("The server went away.")


def test_redo_keeps_what_it_takes_back_and_a_kill_in_contact_loses_nothing(tmp_path):
    with (
        recording(tmp_path, "--task", "plug") as (process, address),
        connect(address.replace("http", "ws"), proxy=None) as socket,
    ):
        for ending, count in (("save", 1), ("redo", 1)):
            until(socket, lambda state: state["phase"] == "recording", order="start")
            until(socket, lambda state, count=count: (state["phase"], state["saved"]) == ("ready", count), order=ending)
        with (
            connect(address.replace("http", "ws"), proxy=None) as second,
            pytest.raises(ConnectionClosed, match="Another page"),
        ):
            second.recv()
        until(socket, lambda state: state["phase"] == "recording", order="start")
        until(socket, lambda state: state["force"] > 8, hold=True, twist=[0, 0, -1, 0, 0, 0])
        servo = servo_of(process)
        process.kill()
        wait_until(lambda: has_ended(servo))
    saved, cut = deftouch.read_all(tmp_path / "demos")
    assert saved.labels["result"] == {"success": False, "cause": "no_contact"}
    assert cut.labels["result"]["cause"] == "caller_died"
    assert np.linalg.norm(cut.streams["wrench"].values[-1, :3]) < 2 < 8 < cut.streams["wrench"].values[:, 2].max() + 3
    assert "wrench" in deftouch.read(tmp_path / "demos/.redone/000000").streams


@pytest.mark.parametrize(
    ("phase", "order", "taken"),
    [
        ("ready", "start", True),
        ("backing out", "start", False),
        ("going to the start", "save", False),
        ("going to the start", "finish", True),
    ],
)
def test_a_key_pressed_while_the_arm_moves_by_itself_does_not_act_later(phase, order, taken):
    console = Console(print, dict, "")
    console.phase = phase
    console._take({"order": order})  # noqa: SLF001
    assert console.orders.qsize() == taken


@pytest.mark.parametrize("arm", ["xarm", "ur"])
def test_hand_guiding_frees_the_arm_and_sends_it_no_goal(arm, tmp_path):
    addresses = Queue()
    with standing_in(arm, tmp_path) as (path, bench):
        options = {"guide": True, "episodes": 1, "port": 0, "clock": WallClock(), "target": Pose.at([0.42, 0.0, 0.12])}
        bench.hand = lambda: Pose(bench.world.flange.position + np.array([0, 0, 1e-4]), bench.world.flange.rotation)
        thread = threading.Thread(
            target=deftouch.record,
            args=(path, tmp_path / "demos"),
            kwargs=options | {"announce": addresses.put},
            daemon=True,
        )
        thread.start()
        with connect(addresses.get(timeout=60).replace("http", "ws"), proxy=None) as socket:
            first = until(socket, lambda state: state["phase"] == "recording", order="start")
            until(socket, lambda state: state["position_mm"][2] > first["position_mm"][2] + 5)
            socket.send(json.dumps({"order": "save"}))
            thread.join(60)
    episode = deftouch.read(tmp_path / "demos")
    assert episode.labels["made_by"] == "hand-guided"
    assert not episode.streams.keys() & {"goal", "command"}
    assert np.ptp(episode.streams["pose"].values[:, 2]) > 0.004
    assert not bench.guided
