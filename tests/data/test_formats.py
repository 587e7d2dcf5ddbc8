"""Each file here is generated, since no openly licensed recording of force in its format was found."""

import json
from datetime import datetime, timedelta

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from deftouch import DeftouchError, read, read_all

RNG = np.random.default_rng(0)
WRENCH, POSITION, TIME = RNG.normal(0, 5, (40, 6)), RNG.uniform(-0.5, 0.5, (40, 3)), np.arange(40) / 100
START_NS = 1_700_000_000 * 10**9


def write_bag(path, topics=("/ft",), stamp_lag=0):
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3

    def make(name, *values):
        return store.types[name if "/" in name else f"geometry_msgs/msg/{name}"](*values)

    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        kinds = dict.fromkeys(topics, "WrenchStamped") | {"/tcp": "PoseStamped"}
        links = {
            name: writer.add_connection(name, f"geometry_msgs/msg/{kind}", typestore=store)
            for name, kind in kinds.items()
        }
        for row in range(40):
            received = START_NS + row * 10**7
            stamp = make("builtin_interfaces/msg/Time", *divmod(received - stamp_lag * (40 - row), 10**9))
            header = make("std_msgs/msg/Header", *[row] * is_ros1, stamp, "tool")
            bodies = {
                name: make("Wrench", make("Vector3", *WRENCH[row, :3] + at), make("Vector3", *WRENCH[row, 3:]))
                for at, name in enumerate(topics)
            }
            if row % 4 == 1:
                bodies["/tcp"] = make("Pose", make("Point", *POSITION[row]), make("Quaternion", 0.0, 0.0, 0.6, 0.8))
            for name, body in bodies.items():
                serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
                writer.write(links[name], received, serialise(make(kinds[name], header, body), links[name].msgtype))


def write_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Recorded on the small arm"])
    sheet = book.create_sheet("data")
    for row in (["Trial 3"], [], ["Time", "Fx (N)", "Fy (N)", "Fz (N)", "Mx", "My", "Mz"]):
        sheet.append(row)
    for time, wrench in zip(TIME, WRENCH, strict=True):
        sheet.append([datetime(2025, 3, 14) + timedelta(seconds=time), *wrench])
    book.save(path)


def write_robomimic(path):
    with h5py.File(path, "w") as file:
        file.create_group("data").attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 100}})
        for demo, rows in (("demo_10", slice(5)), ("demo_2", slice(None))):
            for group in ("obs", "next_obs"):
                arrays = {
                    "ee_force": WRENCH[:, :3],
                    "ee_torque": WRENCH[:, 3:],
                    "eef_pos": POSITION,
                    "joint_pos": WRENCH,
                }
                for name, values in (arrays | {"eef_quat": np.tile([0, 0, 0.6, 0.8], (40, 1))}).items():
                    file[f"data/{demo}/{group}/robot0_{name}"] = values[rows] * (1 if group == "obs" else 2)
            file[f"data/{demo}/obs/agentview_image"] = np.full((40, 8, 8, 3), 7, np.uint8)[rows]


def write_zarr(path, arrays, zarr_format=2):
    store = zarr.storage.ZipStore(path, mode="w") if path.suffix == ".zip" else zarr.storage.LocalStore(path)
    root = zarr.open_group(store, mode="w", zarr_format=zarr_format)
    for name, values in arrays.items():
        root.create_array(name, data=np.asarray(values))
    store.close()


def write_replay_buffer(path, zarr_format=2):
    arrays = {
        "timestamp": 1.7e9 + TIME,
        "robot_eef_pose": np.c_[POSITION, POSITION],
        "wrench": WRENCH,
        "action": WRENCH,
    }
    write_zarr(path, {f"data/{name}": one for name, one in arrays.items()} | {"meta/episode_ends": [40]}, zarr_format)


def write_rostopic(path):
    names = [f"field.wrench.{part}.{axis}" for part in ("force", "torque") for axis in "xyz"]
    stamps = START_NS + np.arange(40) * 10**7
    head = {"%time": stamps, "field.header.seq": range(40), "field.header.stamp": 0, "field.header.frame_id": "tool"}
    pd.DataFrame(head | dict(zip(names, WRENCH.T, strict=True))).to_csv(path, index=False)


def write_plotjuggler(path):
    names = [f"/ft/wrench/{part}/{axis}" for part in ("force", "torque") for axis in "xyz"]
    force = pd.DataFrame(WRENCH, columns=names).assign(__time=1.7e9 + TIME)
    pose = pd.DataFrame(POSITION, columns=[f"/tcp/pose/position/{axis}" for axis in "xyz"]).assign(
        __time=force["__time"] + 0.004
    )
    pd.concat([force, pose]).sort_values("__time").to_csv(path, index=False)


def write_ati(path, sequence=range(40)):
    preamble = (
        "Start Time: 3/14/25 9:26 AM\nRDT Sample Rate: 100\nForce Units: lbf\nCounts per Unit Force: 1000000.0\n"
        "Torque Units: N-mm\nCounts per Unit Torque: 1000\n"
        "Status (hex),RDT Sequence,F/T Sequence,Fx,Fy,Fz,Tx,Ty,Tz,Time\n"
    )
    counts = (WRENCH * np.repeat([1e6 / 4.4482216152605, 1e6], 3)).round().astype(int)
    rows = [
        f"0x0,{row + 1},{70 * row},{','.join(map(str, counts[row]))},Fri Mar 14 09:26:{53 + row // 25} EDT 2025\n"
        for row in sequence
    ]
    path.write_text(preamble + "".join(rows))


WRITERS = {
    "ros1.bag": write_bag,
    "sqlite": write_bag,
    "mcap": write_bag,
    "log.xlsx": write_workbook,
    "demos.hdf5": write_robomimic,
    "v2.zarr": write_replay_buffer,
    "v3.zarr": lambda path: write_replay_buffer(path, 3),
    "buffer.zarr.zip": write_replay_buffer,
    "log.npz": lambda path: np.savez(path, t_ms=TIME * 1e3, ft=WRENCH, pickled=np.array([{}])),
    "log.parquet": lambda path: pd.DataFrame(
        {"time": pd.to_datetime(TIME, unit="s"), "wrench": list(WRENCH)}
    ).to_parquet(path),
    "rostopic.csv": write_rostopic,
    "plotjuggler.csv": write_plotjuggler,
    "ati.csv": write_ati,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_wrench(tmp_path, name):
    WRITERS[name](tmp_path / name)
    wrench = read(tmp_path / name, episode=0).streams["wrench"]
    assert_allclose(wrench.values, WRENCH, atol=1e-5)
    assert_allclose(wrench.time, TIME, atol=1e-6)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(".csv")])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: RNG.bytes(len(data))]
)
def test_an_empty_cut_or_garbled_file_gives_a_message(tmp_path, name, damage):
    WRITERS[name](path := tmp_path / name)
    files = [
        one
        for one in (path, *path.rglob("*"))
        if one.is_file() and ("wrench" in str(one.parent) or "zarr/" not in str(one))
    ]
    victim = max(files, key=lambda one: one.stat().st_size)
    victim.write_bytes(damage(victim.read_bytes()))
    with pytest.raises(DeftouchError, match=f"Cannot read .*{name}"):
        list(read_all(path))


def test_a_bags_topics_keep_their_own_rates_on_one_clock(tmp_path):
    write_bag(tmp_path / "one.bag")
    pose = read(tmp_path / "one.bag").streams["pose"]
    assert_allclose(pose.time, TIME[1::4])
    assert_allclose(pose.values, np.c_[POSITION[1::4], np.tile([0.8, 0, 0, 0.6], (10, 1))])


def test_a_mapping_chooses_a_bags_topic_and_clock(tmp_path):
    write_bag(path := tmp_path / "two.bag", ("/left/ft", "/right/ft"), stamp_lag=10**7)
    with pytest.raises(DeftouchError, match=r"more than one force.*/right/ft/wrench/force/x"):
        read(path)
    received = read(path, mapping={"force": "/right/ft"})
    assert_allclose(received.streams["wrench"].values, WRENCH + np.repeat([1, 0], 3))
    assert any("0.4 s from the times of receipt" in warning for warning in received.labels["warnings"])
    assert_allclose(read(path, mapping={"force": "/left/ft", "time": "header/stamp"}).streams["wrench"].time, 2 * TIME)


def test_lost_packets_show_as_a_gap(tmp_path):
    write_ati(tmp_path / "ati.csv", kept := [*range(10), *range(20, 40)])
    assert_allclose(read(tmp_path / "ati.csv").streams["wrench"].time, TIME[kept])


def test_robomimic_demos_come_in_order_with_their_images_and_no_guessed_orientation(tmp_path):
    write_robomimic(tmp_path / "demos.hdf5")
    first, second = read_all(tmp_path / "demos.hdf5")
    assert set(first.streams) == {"wrench", "position", "camera_agentview_image"}
    assert_array_equal(second.streams["position"].values, POSITION[:5])
    assert "order is not known" in first.labels["warnings"][0]


@pytest.mark.parametrize("shape", [(35, 20, 3), (6, 4), (63, 2)])
def test_a_ctp_buffer_gives_fingertips_maps_and_behaviours(tmp_path, shape):
    maps = RNG.normal(size=(2, 40, *shape))
    state = np.c_[POSITION, np.tile([1, 0, 0, 0, 1, 0, 0.04], (40, 1))]
    arrays = {"state": state, "action": state, "wrench": np.c_[WRENCH, 2 * WRENCH]}
    arrays |= {"tactile_right": maps[1], "tactile_left": maps[0]}
    meta = {"meta/episode_ends": [15, 40], "meta/behavior_ids": [3, 4]}
    write_zarr(tmp_path / "ctp.zarr", {f"data/{name}": one for name, one in arrays.items()} | meta)
    with pytest.raises(DeftouchError, match="--rate"):
        read(tmp_path / "ctp.zarr")
    episode = read(tmp_path / "ctp.zarr", episode=1, rate=30, mapping={"orientation_form": "two_columns"})
    values = {name: stream.values for name, stream in episode.streams.items()}
    assert episode.labels["behaviour"] == "4"
    assert_allclose(values["wrench"], 3 * WRENCH[15:])
    assert_allclose(values["fingertip_wrench"][:, 1], 2 * WRENCH[15:])
    assert_allclose(values["tactile"].reshape(25, 2, *shape), maps[:, 15:].swapaxes(0, 1))
    assert_allclose(np.c_[values["pose"][:, :3], values["opening"]], state[15:, [0, 1, 2, 9]])


def test_arrays_of_different_lengths_each_have_their_own_clock(tmp_path):
    np.savez(
        tmp_path / "log.npz", force_times=TIME, forces=WRENCH[:, :3], pose_times=TIME[3::5], tcp_pos=POSITION[3::5]
    )
    assert_allclose(read(tmp_path / "log.npz").streams["position"].time, TIME[3::5])


def test_an_attribute_speaks_only_of_what_it_belongs_to(tmp_path):
    with h5py.File(tmp_path / "trials.h5", "w") as file:
        for trial, rate in enumerate((1000, 100)):
            file.create_dataset(f"trial_{trial}/force", data=WRENCH[:, :3]).attrs["units"] = "kN"
            file[f"trial_{trial}"].attrs["sample_rate"] = rate
        file.create_group("video").attrs["fps"] = 30
    wrenches = [episode.streams["wrench"] for episode in read_all(tmp_path / "trials.h5")]
    assert_allclose([wrench.rate for wrench in wrenches], [1000, 100])
    assert_allclose(wrenches[0].values[:, :3], 1e3 * WRENCH[:, :3])
