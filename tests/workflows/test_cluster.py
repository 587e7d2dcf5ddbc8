"""A real Ray cluster of two nodes on loopback, against the same jobs on one machine."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import deftouch
from deftouch.data.parts import parse_part
from deftouch.workflows.train.worker import with_paths

NODES = """
import sys
from ray.cluster_utils import Cluster

cluster, options = Cluster(enable_token_auth=False), {"node_ip_address": "127.0.0.1", "include_log_monitor": False}
watchful = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500, "health_check_failure_threshold": 3}
cluster.add_node(num_cpus=1, include_dashboard=False, no_monitor=True, _system_config=watchful, **options)
second = cluster.add_node(num_cpus=1, **options)
print(cluster.address, flush=True)
for _ in sys.stdin:
    cluster.remove_node(second, allow_graceful=False)
    second = cluster.add_node(num_cpus=1, **options)
    print("replaced", flush=True)
"""
ONE_CORE = {"OMP_NUM_THREADS": "1", "DEFTOUCH_CORES": "1"}


class Nodes:
    def __init__(self, process):
        self._process, self.address = process, process.stdout.readline().strip()

    def kill_second(self):
        print(file=self._process.stdin, flush=True)
        assert self._process.stdout.readline() == "replaced\n"

    def busy_workers(self, title):
        """Among this cluster's own processes."""
        found, family = [], [self._process.pid]
        for pid in family:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                family += map(int, _read(children).split())
            found += [pid] * _read(Path(f"/proc/{pid}/cmdline")).startswith(f"ray::{title}")
        return found


def _read(path):
    try:
        return path.read_text()
    except OSError:
        return ""


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    # Without this file, Ray's head asks the cloud providers' metadata addresses where it is.
    ((home := tmp_path_factory.mktemp("home")) / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ONE_CORE.items():
            patch.setenv(name, value)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", NODES], env=os.environ | {"HOME": str(home)}, **pipes) as process:
            yield Nodes(process)


def contents(folder, *patterns):
    return {path.relative_to(folder): path.read_bytes() for pattern in patterns for path in folder.glob(pattern)}


def test_collection_gives_the_same_files_although_a_node_dies(nodes, tmp_path, monkeypatch):
    monkeypatch.setattr("deftouch.workflows.collect.BATCH_SIZE", 2)
    killed = []

    def kill_once(stage, done, total, detail=""):
        if done and not killed:
            killed.append(nodes.kill_second())

    here = deftouch.collect("turn", tmp_path / "here", episodes=7, seed=3)
    there = deftouch.collect("turn", tmp_path / "there", episodes=7, seed=3, cluster=nodes.address, progress=kill_once)
    assert killed
    assert there | {"out": ""} == here | {"out": ""}
    assert contents(tmp_path / "there", "*/*") == contents(tmp_path / "here", "*/*")


def test_evaluation_gives_the_same_trials_although_its_workers_die(nodes, monkeypatch):
    monkeypatch.setattr("deftouch.evaluation.protocol.BATCH_SIZE", 2)
    killed = []

    def kill_once(stage, done, total, detail=""):
        while done and not killed:
            killed.extend(nodes.busy_workers("_run"))
            for pid in killed:
                os.kill(pid, 9)

    options = {"episodes": 12, "seed": 3, "rig": "fast", "record": True}
    there = deftouch.evaluate("peg", **options, cluster=nodes.address, progress=kill_once)
    assert there.summary() == deftouch.evaluate("peg", **options).summary()
    assert all(stream.values.flags.writeable for one in there.recordings for stream in one.streams.values())


@pytest.mark.slow
def test_training_gives_the_same_weights_although_its_worker_dies(nodes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pin.toml").write_text('kind = "insert"\ndiameter_mm = 6\ndepth_mm = 8\nclearance_mm = 0.4\n')
    later = []

    def kill_once(stage, done, total, detail=""):
        if later:
            later.append(stage)
        elif Path("there/training/teacher.safetensors").exists():
            later.append(os.kill(*nodes.busy_workers("Trainer"), 9))

    words = [sys.executable, "-m", "deftouch", "train", "assembly", "pin.toml", "--preset", "smoke", "--out", "here"]
    with subprocess.Popen([*words, "--trials", "0"], stdout=subprocess.DEVNULL):
        contract = deftouch.train_assembly(
            "pin.toml", "there", preset="smoke", trials=0, cluster=nodes.address, progress=kill_once
        )
    assert "teacher" not in later[later.index("cluster") :]
    assert contents(Path("there"), "*.*") == contents(Path("here"), "*.*")
    assert contract.held_out == deftouch.load(Path("here")).contract.held_out
    with pytest.raises(deftouch.DeftouchError, match=f"^{tmp_path}/there holds work made with another seed"):
        deftouch.train_assembly("pin.toml", "there", preset="smoke", seed=1, cluster=nodes.address)


def test_a_dataset_travels_alone_and_a_refusal_comes_back(nodes, tmp_path, monkeypatch):
    from deftouch.workflows.train import remote as remote_training  # Ray reads its settings when first imported.

    deftouch.collect("turn", data := tmp_path / "deep/data", episodes=2)
    (data / "private.key").touch()
    (link := tmp_path / "link").symlink_to(data)
    sent, pieces = [], remote_training._pieces  # noqa: SLF001
    monkeypatch.setattr(remote_training, "_pieces", lambda inputs: pieces(sent.extend(inputs) or inputs))
    with pytest.raises(deftouch.DeftouchError, match="names turn and wipe"):
        deftouch.train_prompt(link, link / "../out", task="wipe", cluster=nodes.address)
    assert sent == [data / "000000", data / "000001", tmp_path / "deep/out/training"]
    assert not list(Path(tempfile.gettempdir()).glob("deftouch-trainer-*"))
    with pytest.raises(deftouch.DeftouchError, match="already holds"):
        deftouch.train_prompt(data, link / "..", cluster=nodes.address)


def test_a_parts_meshes_are_read_from_their_copies(tmp_path):
    part = parse_part(
        {"kind": "insert", "mesh_units": "mm", "held_mesh": "/cad/a.stl", "fixed_mesh": "b.stl"}, tmp_path
    )
    moved = with_paths({"part": part}, lambda path: Path("/copies", path.name))["part"]
    assert sorted(moved.files().values()) == [Path("/copies/a.stl"), Path("/copies/b.stl")]
    assert moved.as_table() == part.as_table()


def test_a_wrong_address_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "local", "127.0.0.1:port"):
            with pytest.raises(deftouch.DeftouchError, match="Cannot join a Ray cluster"):
                deftouch.collect("wipe", tmp_path, cluster=address)
