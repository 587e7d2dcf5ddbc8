import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deftouch.core.errors import DeftouchError
from deftouch.data.columns import find_columns, parse_name


def places(header):
    return {quantity: [c.index for c in columns] for quantity, columns in find_columns(header.split(",")).items()}


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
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


@pytest.mark.parametrize("name", ["vx", "vel_x", "twist.linear.x", "target_fx", "Fx (desired)", "joint_torque_0", "w"])
def test_other_signals_are_not_taken_for_ours(name):
    assert parse_name(name) is None


def test_numbered_columns_give_a_wrench_and_a_position_but_no_orientation():
    names = ["t", *(f"pose.{i}" for i in range(7)), *(f"force_{i}" for i in range(6))]
    assert places(",".join(names)) == {"time": [0], "position": [1, 2, 3], "force": [8, 9, 10], "torque": [11, 12, 13]}


def test_the_plainest_clock_wins():
    assert places("date,cycle_time,T_motor,time,fx,fy,fz")["time"] == [3]


@settings(derandomize=True, max_examples=40, database=None)
@given(st.permutations(["t", "fx", "fy", "fz", "tx", "ty", "tz", "x", "y", "z", "qw", "qx", "qy", "qz"]))
def test_column_order_does_not_matter(names):
    found = {quantity: " ".join(names[c.index] for c in columns) for quantity, columns in find_columns(names).items()}
    assert found == {
        "time": "t",
        "force": "fx fy fz",
        "torque": "tx ty tz",
        "position": "x y z",
        "quaternion": "qw qx qy qz",
    }


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("fx,fy,fz", "no time column"),
        ("t,x,y,z", "no force columns"),
        ("t,fx,fy", "no z axis"),
        ("t,fx,fy,fz,tz", "no x or y axis"),
        ("t,fx,fy,fz,Fz", "more than one force"),
        ("t,left_fx,left_fy,left_fz,right_fx,right_fy,right_fz", "more than one force.*left_fx.*right_fz"),
        ("t,time,fx,fy,fz", "more than one time"),
    ],
)
def test_missing_and_ambiguous_columns_are_refused(header, message):
    with pytest.raises(DeftouchError, match=message):
        places(header)
