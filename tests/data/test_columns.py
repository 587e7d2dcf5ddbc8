import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deftouch.core.errors import DeftouchError
from deftouch.data.columns import choose_columns
from deftouch.data.mapping import read_mapping
from deftouch.data.names import names_an_axis_or_time, parse_name


def chosen(header, **mapping):
    choice = choose_columns(header.split(","), read_mapping(mapping))
    return {quantity: " ".join(c.name for c in columns) for quantity, columns in choice.columns.items()}


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("fx_base", ("force", "x", "")),
        ("force_wrist_y [kN] [kN]", ("force", "y", "kN")),
        ("FX", ("force", "x", "")),
        ("ForceY", ("force", "y", "")),
        ("Z Force (lbf)", ("force", "z", "lbf")),
        ("Fx in kN", ("force", "x", "k n")),
        ("fz_filtered", ("force", "z", "")),
        ("arm.wrench_0.torque.x", ("torque", "x", "")),
        ("My [N mm]", ("torque", "y", "N mm")),
        ("x_m", ("position", "x", "m")),
        ("tcp_y_mm", ("position", "y", "mm")),
        ("pose.orientation.w", ("quaternion", "w", "")),
        ("wrench[4]", ("wrench", "4", "")),
        ("TimeStamp", ("time", "", "")),
        ("time/ms", ("time", "", "ms")),
        ("millis", ("time", "", "millis")),
    ],
)
def test_a_name_gives_its_quantity_axis_and_unit(name, meaning):
    column = parse_name(name)
    assert (column.quantity, column.axis, column.unit) == meaning


@pytest.mark.parametrize(
    "name",
    [
        "vx",
        "vel_x",
        "twist.linear.x",
        "target_fx",
        "Fx (desired)",
        "joint_torque_0",
        "w",
        "x_gyro",
        "x_d",
        "x_foo",
        "hole_pos_x",
        "roll_rate",
    ],
)
def test_other_signals_are_not_taken_for_ours(name):
    assert not names_an_axis_or_time(name)


def numbered(stem, count, first=0):
    return ",".join(f"{stem}{index}" for index in range(first, first + count))


def test_numbered_columns_give_a_wrench_and_a_position_but_no_orientation():
    header = f"t,{numbered('pose.', 7)},{numbered('force', 6, first=1)}"
    expected = {"force": "force1 force2 force3", "torque": "force4 force5 force6", "position": "pose.0 pose.1 pose.2"}
    assert chosen(header) == expected
    assert chosen(header, orientation_form="xyzw") == expected | {"orientation": "pose.3 pose.4 pose.5 pose.6"}


def test_six_joint_positions_are_no_pose():
    assert "position" not in chosen(f"fx,fy,fz,{numbered('field.position', 6)}")
    assert "position" in chosen(f"fx,fy,fz,{numbered('cartesian_position_', 6)}")


@settings(derandomize=True, max_examples=40, database=None)
@given(st.permutations(["t", "fx", "fy", "fz", "tx", "ty", "tz", "x", "y", "z", "qw", "qx", "qy", "qz"]))
def test_column_order_does_not_matter(names):
    expected = {"force": "fx fy fz", "torque": "tx ty tz", "position": "x y z", "orientation": "qw qx qy qz"}
    assert chosen(",".join(names)) == expected


@pytest.mark.parametrize(
    ("header", "mapping", "force", "torque"),
    [
        ("tx,ty,tz,Fx,Fy,Fz,Tx,Ty,Tz", {}, "Fx Fy Fz", "Tx Ty Tz"),
        ("tx,ty,tz,fx,fy,fz,mx,my,mz", {}, "fx fy fz", "mx my mz"),
        ("fx,fy,fz,Fz", {}, "fx fy fz", None),
        ("fx,fy,fz,Fx,Fy,Fz", {"force": ["Fx", "Fy", "Fz"]}, "Fx Fy Fz", None),
        ("a,b,c", {"force": ["C", 2, "a"]}, "c b a", None),
        ("fx_raw,fy_raw,fz_raw,fx,fy,fz,tau1,tau2,tau3", {}, "fx fy fz", None),
        ("fx_raw,fy_raw,fz_raw,fx_d,fy_d,fz_d", {}, "fx_raw fy_raw fz_raw", None),
        ("tx,ty,tz,qx,qy,qz,qw,fx,fy,fz", {}, "fx fy fz", None),
        ("fx,fy,fz,torque_roll,torque_pitch,torque_yaw", {}, "fx fy fz", "torque_roll torque_pitch torque_yaw"),
        ("ft.x,ft.y,ft.z,ft.rx,ft.ry,ft.rz", {}, "ft.x ft.y ft.z", "ft.rx ft.ry ft.rz"),
        ("F[0],F[1],F[2],M[0],M[1],M[2]", {}, "F[0] F[1] F[2]", "M[0] M[1] M[2]"),
        (
            "l/fx,l/fy,l/fz,l/tx,l/ty,l/tz,r/fx,r/fy,r/fz,r/tx,r/ty,r/tz",
            {"force": "r"},
            "r/fx r/fy r/fz",
            "r/tx r/ty r/tz",
        ),
        (numbered("s", 9), {"force": "s[2:8]"}, "s2 s3 s4", "s5 s6 s7"),
        ("time,Force (N)", {}, "Force (N)", None),
    ],
)
def test_the_force_and_its_own_torque_are_found(header, mapping, force, torque):
    found = chosen(header, **mapping)
    assert (found["force"], found.get("torque")) == (force, torque)


@pytest.mark.parametrize(
    ("header", "mapping", "message"),
    [
        ("t,x,y,z,gripper_force", {}, "no force columns"),
        ("t,fx,fy", {}, "no z axis"),
        ("fx,fy,fz,Fx,Fy,Fz", {}, r'more than one force.*force = \["Fx", "Fy", "Fz"\]'),
        ("left_fx,left_fy,left_fz,right_fx,right_fy,right_fz", {}, "more than one force.*left_fx.*right_fz"),
        ("a,b,c", {"force": ["a", "b", "d"]}, "names 'd', which is not among a, b, c"),
        ("a,b,c", {"force": [0, 1, 2]}, "numbered from 1 to 3"),
        ("a,b,c", {"force": ["a", "b"]}, "force takes 1 or 3 or 6"),
        ("a,b,c", {"force": ["a", "a", "b"]}, "different columns"),
        ("a,b,c", {"forse": "a"}, "Did you mean force"),
        ("a,b,c", {"force_unit": "stone"}, "Unknown force_unit"),
        ("a,b,c", {"rate_hz": "500"}, "must be a number"),
        ("a,b,c", {"force": 1.5}, "must name columns"),
    ],
)
def test_missing_and_ambiguous_columns_are_refused(header, mapping, message):
    with pytest.raises(DeftouchError, match=message):
        chosen(header, **mapping)
