"""What `connect`, `run` and `teach` do and refuse, on an injected clock."""

import gc
import io
import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from actors import Press
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import ARMS, connected, standing_in

import deftouch
from deftouch.cli.main import main
from deftouch.core.errors import DeftouchError
from deftouch.core.pose import Pose
from deftouch.data.robot_file import TURNED_OVER
from deftouch.data.targets import Target
from deftouch.workflows.cell.briefing import target_in_logs
from deftouch.workflows.cell.session import Session

SOCKET = Pose.at([0.42, 0.0, 0.12])


@pytest.fixture
def sim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(lines=""):
        (path := tmp_path / "sim.toml").write_text(f'driver = "sim"\nreal_time = false\nseed = 100\n{lines}')
        return path

    return write


@pytest.fixture
def heavy(force_log):
    return force_log(np.r_[np.zeros(50), np.full(300, 25.0), np.zeros(50)])


@pytest.mark.parametrize("task", ["turn", *(pytest.param(name, marks=pytest.mark.slow) for name in ("nut", "plug"))])
def test_a_cycle_ends_clear_of_the_work_with_the_wrist_unwound(sim, task):
    with deftouch.connect(sim()) as robot:
        order = robot.prepare(task)
        robot.describe(order)
        before, outcome = robot.pose, robot.run(order)
        assert (outcome.success, outcome.row["verified"]) == (True, True)
        assert robot.pose.position[2] > 0.13
        assert abs(before.error_to(robot.pose)[5]) < 0.3


def test_each_trial_is_tared_afresh_and_in_free_space_even_from_contact(tmp_path):
    finish = Press(lambda action: replace(action, done=~action.done))
    with connected("xarm", tmp_path, seed=100) as (robot, bench):
        bench.world.put_tool(np.array([0.008, 0.0, -0.0006]))
        for _ in range(2):
            episode = deftouch.read(robot.run(finish, task="peg").episode)
            assert np.abs(episode.streams["wrench"].values[:10, :3].mean(axis=0)).max() < 0.5
            bench.on_tick.append(lambda: bench.world.wrench.put(0, bench.world.wrench[0] + 2.5))


def test_a_part_that_will_not_come_out_is_pulled_with_no_more_than_the_limit(tmp_path):
    def seize(stage, *_):
        if stage == "back out":
            batch, held = bench.world.rig.batch, bench.world.rig.position_of("tool")[0, 2]
            bench.on_tick.append(
                lambda: bench.world.push_tool(np.array([0, 0, -2e4 * max(batch.xpos[0, tool, 2] - held, 0)]))
            )

    with connected("xarm", tmp_path, seed=100) as (robot, bench):
        robot.describe(order := robot.prepare("peg"))
        tool = bench.world.rig.model.body("tool").id
        outcome = robot.run(order, progress=seize)
    assert (outcome.cause, outcome.stopped) == ("blocked", True)
    assert -14 < deftouch.read(outcome.episode).streams["retreat_wrench"].values[:, 2].min() < -9


def test_the_example_of_a_cell_runs(sim, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["cell.py", str(sim())])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/cell.py"))
    assert capsys.readouterr().out.count("True") == 2


def test_no_collection_during_a_trial_has_to_look_at_what_was_there_before(sim):
    frozen = []
    with deftouch.connect(sim()) as robot:
        robot.run(Press(lambda action: frozen.append(gc.get_freeze_count()) or 1 / 0), task="peg")
    assert frozen[0] > 100_000 > gc.get_freeze_count()
    assert "ZeroDivisionError: division by zero (test_cell.py, line" in robot.result.trials[0]["detail"]
    with pytest.raises(DeftouchError, match="is closed"):
        robot.run("peg")


def test_an_order_to_grip_is_sent_even_to_fingers_that_seem_closed(tmp_path):
    with connected("xarm", tmp_path) as (robot, bench):
        robot.grip(closed=True)
    assert "grip 0" in bench.sent


def test_the_robots_own_limits_hold_where_they_are_tighter_than_the_bundles(sim):
    lines = "[limits]\nforce_n = 20\nworkspace_low_mm = [100, -400, 90]\nworkspace_high_mm = [850, 12, 800]\n"

    class Sideways(Press):
        def act(self, observation):
            self.steps = getattr(self, "steps", 0) + 1
            return replace(observation.command, setpoint=Pose.at([[0, 0.04, 0.02]]), done=np.array([self.steps > 25]))

    with deftouch.connect(sim(lines)) as robot:
        assert "stops at 20 N" in robot.describe(robot.prepare("peg"))[2]
        episode = deftouch.read(robot.run(Sideways(), task="peg").episode)
    assert episode.streams["pose"].values[:, 1].max() + episode.labels["target"][1] == pytest.approx(0.012, abs=3e-4)
    with deftouch.connect(sim("[limits]\nforce_n = 150\n")) as robot:
        assert "stops at 40 N" in robot.describe(robot.prepare("peg"))[2]


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        (("force_n = 50", "force_n = 20"), {"policy": "wipe"}, "needs a force limit of 29 N"),
        (("force_n = 50", "force_n = 10"), {}, "needs a force limit of 15 N"),
        (("[gripper]", "[cameras.unused]"), {"policy": "wipe"}, "driver of cameras"),
        (("-300, 0]", "-300, 110]"), {}, "The work lies 15.0 mm outside"),
        (("800, 300, 700", "800, 300, 125"), {}, "outside the robot file's workspace"),
        ((), {"target": Pose.at([0.75, 0.0, 0.12])}, "from its start"),
        ((), {"target": Pose.at([0.42, 0.0, 0.12], [0.0, 1.0, 0.0])}, "tilted by 57"),
        ((), {"target": Pose.at([0.42, 0.0, 0.25])}, "behind the target"),
        ((), {"target": "socket"}, "No target has been taught"),
        ((), {"target": None}, "--target"),
        ((), {"target": Target(SOCKET, size=(0.1, 0.04))}, "is a surface"),
        ((), {"target": [0.42, 0.0, 0.12]}, "A target is"),
        ((), {"target": "logs"}, "not trained on logs"),
        ((), {"policy": "wipe", "prompt": None}, "--prompt"),
        ((), {"policy": "wipe", "target": Target(SOCKET, size=(0.06, 0.04))}, "only 60 mm"),
    ],
)
def test_what_the_robot_cannot_meet_is_refused_before_it_moves(tmp_path, heavy, change, options, said):
    options = {"policy": "peg", "target": SOCKET} | ({"prompt": heavy} if "policy" in options else {}) | options
    with standing_in("xarm", tmp_path) as (path, bench):
        path.write_text(path.read_text().replace(*change or ("", "")))
        with (
            pytest.raises(DeftouchError, match=said),
            deftouch.connect(path, out=tmp_path / "run", clock=bench.clock) as robot,
        ):
            robot.run(**options)
    assert set(bench.sent) <= {"set_ft_sensor_enable"}
    assert not (tmp_path / "run").exists()


def test_a_policy_that_needs_a_gripper_or_a_sensor_that_needs_a_payload_is_refused(tmp_path, heavy):
    with standing_in("marvin", tmp_path) as (path, bench):
        path.write_text(path.read_text().partition("[gripper]")[0].replace("payload_kg = 0.82", ""))
        with deftouch.connect(path, out=tmp_path / "run", clock=bench.clock) as robot:
            for options, said in (
                ({"policy": "wipe", "prompt": heavy}, "needs a gripper"),
                ({"policy": "peg"}, "payload_kg"),
            ):
                with pytest.raises(DeftouchError, match=said):
                    robot.run(**options, target=SOCKET)


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize(("typed", "flags"), [("", ["--dry-run"]), ("", []), ("n\n", []), ("\n", [])])
def test_a_dry_run_sends_nothing_and_hardware_never_moves_without_a_yes(
    arm, typed, flags, tmp_path, monkeypatch, capsys
):
    with standing_in(arm, tmp_path) as (path, bench):
        monkeypatch.setattr(
            "deftouch.workflows.run.Session", lambda path, **options: Session(path, bench.clock, **options)
        )
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        deftouch.teach("socket", path, clock=bench.clock)
        status = main(
            ["run", "peg", "--robot", str(path), "--target", "socket", "--out", str(tmp_path / "run"), *flags]
        )
    assert status == (0 if flags else 2)
    assert "It will press with about 12 N" in "".join(capsys.readouterr())
    assert set(bench.sent) <= (set() if flags else {"set_ft_sensor_enable"})


@pytest.mark.slow
def test_a_taught_socket_is_found_again_and_is_not_overwritten_or_used_with_another_tool(sim, capsys):
    robot = ["--robot", str(sim())]
    assert main(["teach", "socket", *robot, "--seated-mm", "20", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["position_mm"] == pytest.approx([420, 0, 120], abs=0.5)
    assert main(["teach", "socket", *robot]) == main(["teach", "../up", *robot]) == 2
    assert main(["run", "peg", *robot, "--target", "socket", "--yes", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["successes"] == 1
    sim("[tool]\nposition_mm = [0, 0, 175]\n")
    assert main(["run", "peg", *robot, "--target", "socket", "--yes"]) == 2
    assert "another arm or tool" in capsys.readouterr().err


@given(
    st.lists(st.floats(-3, 3), min_size=3, max_size=3),
    st.sampled_from([-1, 1]),
    st.sampled_from([-1, 1]),
    st.integers(0, 3),
)
def test_three_corners_give_the_surface_whichever_way_it_faces(turn, side, end, quarters):
    surface = Pose.at([0.3, -0.2, 0.5], turn)
    corners = [(-0.06, -0.02 * side), (0.06, -0.02 * side), (0.06 * end, 0.02 * side)]
    tools = [surface @ Pose.at([*corner, 0.0], [0.0, 0.0, quarters * np.pi / 2 + 0.1]) for corner in corners]
    target = Target.of_surface(*tools)
    assert target.pose.as_nine() == pytest.approx(surface.as_nine(), abs=1e-9)
    assert target.size == pytest.approx((0.12, 0.04))
    assert (target.pose.inverse() @ tools[0] @ Pose(np.zeros(3), target.tool_turn)).yaw() == pytest.approx(0.1)


def test_the_target_of_a_policys_logs_has_the_tool_square_as_the_logs_held_it():
    place, held = Pose.at([0.5, 0.1, 0.2], [0.0, 1.0, 0.0]), Pose.at(np.zeros(3), [2.0, 0.0, 1.0])
    known = {"target_in_logs": place.as_vector().tolist(), "tool_in_logs": held.as_vector().tolist()}
    target = target_in_logs(replace(deftouch.load("wipe").contract, trained_on=known))
    logged = place @ held.inverse()
    ours = logged @ Pose(np.zeros(3), TURNED_OVER)
    assert (ours @ Pose(np.zeros(3), target.tool_turn)).as_nine() == pytest.approx(target.pose.as_nine())


def test_a_released_plug_stays_in_and_the_hand_leaves_open(tmp_path):
    with connected("xarm", tmp_path, seed=100) as (robot, bench):
        assert robot.run("plug", release=True).success
    assert (bench.world.rig.stage.shortfall()[0], bench.world.closed) == ("", False)
    assert bench.world.rig.position_of("tool")[0, 2] > 0.025
