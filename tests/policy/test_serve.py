import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpi_client import msgpack_numpy
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from processes import wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve as plain_server

import deftouch
from deftouch.core.errors import DeftouchError
from deftouch.policy import wire

STEPS = 30
REST = {"pose": np.array([0, 0, 0.01, 1, 0, 0, 0]), "wrench": np.zeros(6)}
pytestmark = pytest.mark.filterwarnings("ignore:connect.. must be used")  # By openpi's client.


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("DEFTOUCH_KEY", raising=False)


@pytest.fixture(scope="module")
def peg():
    with deftouch.serve("peg", port=0, max_message_mb=1) as address:
        yield address


@pytest.fixture(scope="module")
def wipe():
    with deftouch.serve("wipe", port=0) as address:
        yield address


def messages(seed):
    rng = np.random.default_rng(seed)
    path = np.array([0, 0, 0.01]) + rng.normal(0, 5e-4, (STEPS, 3)).cumsum(axis=0)
    return [
        {"pose": np.r_[place, 1, 0, 0, 0], "wrench": rng.normal(0, 2, 6), "opening": np.float64(0.03)} for place in path
    ]


def locally(policy, sent):
    """Written without the server's own parsing."""
    policy.reset(1)
    command, actions = None, []
    for one in sent:
        pose, wrench = deftouch.Pose.from_vector(one["pose"][None]), one["wrench"][None]
        command = command or deftouch.Action(pose, np.ones(1), np.zeros(1, bool))
        command = policy.act(deftouch.Observation(pose, wrench, np.zeros(1), command, np.array([one["opening"]])))
        actions.append(command.as_vector())
    return np.array(actions)


def test_openpis_client_gets_the_actions_of_a_local_call_and_can_start_again(peg):
    client, expected = WebsocketClientPolicy(peg), locally(deftouch.load("peg"), messages(0))
    assert client.get_server_metadata()["contract"]["control"]["period"] == 0.06
    for again in ({}, {"reset": True}, {"episode": 7}):
        answers = [
            client.infer(one | (again if not step or "episode" in again else {}))
            for step, one in enumerate(messages(0))
        ]
        assert np.array_equal([answer["actions"] for answer in answers], expected)
    assert [name for name, value in answers[0].items() if isinstance(value, np.ndarray)] == ["actions"]


def test_sixteen_clients_keep_their_own_state_and_prompt_beside_one_that_sends_rubbish(wipe, force_log):
    prompts = [force_log(np.r_[np.zeros(50), np.full(300, 4.0 + index), np.zeros(50)]) for index in range(16)]
    together = threading.Barrier(17)

    def client(index):
        policy, actions = WebsocketClientPolicy(wipe), []
        for step, one in enumerate(messages(index)):
            together.wait(60)
            actions.append(
                policy.infer(one | ({} if step else {"demonstration": wire.episode_fields(prompts[index])}))["actions"]
            )
        return actions

    with ThreadPoolExecutor(16) as pool:
        served = pool.map(client, range(16))
        for _ in range(STEPS):
            together.wait(60)
            assert "not MessagePack" in refusal(wipe, b"\xc1")
    local = deftouch.load("wipe")
    for index, actions in enumerate(served):
        assert np.array(actions) == pytest.approx(locally(local.prompted(prompts[index]), messages(index)), abs=1e-6)


def refusal(address, data):
    with connect(address) as socket:
        socket.recv()
        socket.send(data)
        said = socket.recv(30)
        with pytest.raises(ConnectionClosed, match="1011"):
            socket.recv(30)
    return said


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ([1, 2], "must be a map"),
        ({"state": np.zeros(7)}, "needs pose and wrench"),
        (REST | {"wrench": np.zeros(3)}, "shape (6,)"),
        (REST | {"wrench": np.full(6, np.nan)}, "finite numbers"),
        (REST | {"wrench": "heavy"}, "finite numbers"),
        (REST | {"opening": 30}, "Give metres"),
        (REST | {"pose": np.zeros(7)}, "quaternion of length 1"),
        (REST | {"pose": np.zeros((1000, 7))}, "batch of up to"),
        (
            REST | {"pose": {b"__ndarray__": True, b"data": bytes(56), b"dtype": "O", b"shape": [7]}},
            "arrays of numbers",
        ),
        (
            REST | {"pose": {b"__ndarray__": True, b"data": b"", b"dtype": "<f8", b"shape": [10**12]}},
            "arrays of numbers",
        ),
        (REST | {"demonstration": {"streams": 3}}, "A demonstration is"),
    ],
)
def test_a_malformed_message_is_told_what_is_wrong(peg, message, said):
    assert said in refusal(peg, msgpack_numpy.packb(message))


@given(st.binary(max_size=40) | st.text(max_size=10))
def test_any_bytes_are_a_message_or_a_refusal(data):
    with suppress(DeftouchError):
        assert isinstance(wire.unpack(data), dict)


def test_a_client_knows_that_its_server_has_gone_without_asking_it():
    with deftouch.serve("peg", port=0) as address:
        (policy := deftouch.load(address)).reset(1)
        assert not policy.has_lost_server()
    assert wait_until(policy.has_lost_server)


def test_a_message_over_the_cap_ends_only_its_own_connection(peg):
    other = WebsocketClientPolicy(peg)
    with connect(peg) as socket:
        socket.recv()
        with pytest.raises(ConnectionClosed):  # noqa: PT012
            socket.send(msgpack.packb({"pose": bytes(2**21)}))
            socket.recv(30)
    assert other.infer(REST)["actions"].shape == (1, 8)


def get(address, path, **headers):
    web = HTTPConnection(urlsplit(address).netloc)
    web.request("GET", path, headers=headers)
    with web.getresponse() as response:
        return response.status, response.read()


def test_it_is_healthy_on_loopback_and_shut_to_other_sites(peg):
    assert urlsplit(peg).hostname == "127.0.0.1"
    assert get(peg, "/healthz") == (200, b"OK\n")
    assert get(peg, "/", Host="rebound.example:80", Origin="http://rebound.example:80")[0] == 403
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"), connect(peg, origin=origin):
            pass


def test_any_other_address_needs_a_key_which_is_then_checked(monkeypatch):
    with pytest.raises(DeftouchError, match="DEFTOUCH_KEY"), deftouch.serve("peg", host="0.0.0.0", port=0):
        pass
    with deftouch.serve("peg", port=0, key="a-long-secret") as address:
        for key in (None, "a-wrong-secret"):
            with pytest.raises(InvalidStatus, match="401"):
                WebsocketClientPolicy(address, api_key=key)
        assert "actions" in WebsocketClientPolicy(address, api_key="a-long-secret").infer(REST)
        monkeypatch.setenv("DEFTOUCH_KEY", "a-long-secret")
        assert deftouch.load(address).contract.task == "peg"


def test_eval_judges_a_served_policy_as_it_does_the_local_one(peg, wipe, force_log):
    prompt = force_log(np.r_[np.zeros(50), np.full(300, 9.0), np.zeros(50)])
    for address, name, options in ((peg, "peg", {}), (wipe, "wipe", {"prompt": prompt})):
        served, local = (deftouch.evaluate(one, episodes=2, seed=100, **options).summary() for one in (address, name))
        assert served["successes"] == local["successes"] == 2
        assert served["median_time_s"] == pytest.approx(local["median_time_s"], abs=0.2)


@contextmanager
def foreign(answer):
    """As openpi's own server behaves, with its own client's codec."""

    def handle(socket):
        socket.send(msgpack_numpy.packb({}))
        for data in socket:
            socket.send(msgpack_numpy.packb(answer(msgpack_numpy.unpackb(data))))

    with plain_server(handle, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def test_another_server_gets_the_exported_state_and_has_its_padded_chunks_followed(tmp_path):
    asked = []

    def rise(message):
        asked.append(message)
        chunk = np.zeros((10, 32), np.float32)
        chunk[:, 2:4], chunk[:, 7] = np.c_[np.linspace(0.03, 0.039, 10), np.ones(10)], 1.0
        return {"actions": chunk, "done": len(asked) > 5}

    with foreign(rise) as address:
        result = deftouch.evaluate(address, "plug", episodes=1, instruction="plug in", chunk_steps=3, record=True)
        assert (asked[0]["prompt"], asked[0]["observation/state"].shape) == ("plug in", (26,))
        assert result.recordings[0].streams["command"].values[:4, 2] == pytest.approx([0.03, 0.031, 0.032, 0.03])
        asked.clear()
        (path := tmp_path / "sim.toml").write_text('driver = "sim"\nreal_time = false')
        with deftouch.connect(path, out=tmp_path / "run") as robot:
            assert robot.run(address, task="plug").cause == "no_contact"
    with foreign(lambda _: {"actions": np.zeros((10, 7))}) as address, pytest.raises(DeftouchError, match="steps, 8"):
        deftouch.evaluate(address, "plug", episodes=1)
