"""Headless Chromium, driven through its own debugging protocol."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from processes import PATIENT, command, wait_until
from websockets.sync.client import connect

LAPTOP = {"width": 1366, "height": 768, "deviceScaleFactor": 1, "mobile": False}
PHONE = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")


class Page:
    def __init__(self, socket):
        self._socket, self._ids, self._session, self._events = socket, count(), {}, []
        self._target = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.ask("Target.attachToTarget", targetId=self._target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.ask(f"{domain}.enable")
        self.ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def ask(self, method, **params):
        self._socket.send(
            json.dumps({"id": (number := next(self._ids)), "method": method, "params": params} | self._session)
        )
        while (answer := json.loads(self._socket.recv(60))).get("id") != number:
            self._events.append(answer)
        return answer["result"]

    @property
    def errors(self):
        """All that has reached the console since the page was opened, but for remarks on this machine's graphics."""
        said = (event["params"] for event in self._events if event["method"] in COMPLAINTS)
        return [one for one in said if one.get("entry", {}).get("source") != "rendering"]

    @property
    def requests(self):
        sent = (event["params"] for event in self._events if event["method"] == "Network.requestWillBeSent")
        return [address for one in sent if not (address := one["request"]["url"]).startswith(("data:", "blob:"))]

    def open(self, address, screen=LAPTOP):
        self.ask("Emulation.setDeviceMetricsOverride", **screen)
        self.ask("Emulation.setTouchEmulationEnabled", enabled=screen["mobile"])
        self._events.clear()
        assert "errorText" not in self.ask("Page.navigate", url=address)
        self.wait_for(f"location.href === {json.dumps(address)} && document.readyState === 'complete'")

    def value(self, expression):
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True, userGesture=True)
        return answer["result"].get("value")

    def wait_for(self, expression):
        wait_until(lambda: self.value(f"Boolean({expression})"))

    def key(self, code, down):
        self.ask("Input.dispatchKeyEvent", type="keyDown" if down else "keyUp", code=code)

    def press(self, code, until="true"):
        self.key(code, True)
        self.wait_for(until)
        self.key(code, False)

    def close(self):
        self.ask("Page.close")


@contextmanager
def recording(folder, *words):
    """`deftouch record` on the simulated arm, and its page's address."""
    (folder / "robot.toml").write_text(PATIENT)
    with command(
        folder, "record", "--robot", "robot.toml", "--out", "demos", "--port", "0", "--json", *words
    ) as process:
        yield process, next(line.split()[1] for line in process.stderr if line.startswith("Open "))


@contextmanager
def browser_page(folder):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync no-proxy-server remote-debugging-port=0 user-data-dir={folder}"
    flags += " no-sandbox" * (os.geteuid() == 0)
    with subprocess.Popen([program, *(f"--{flag}" for flag in flags.split())], stderr=subprocess.DEVNULL) as process:
        try:
            written = folder / "DevToolsActivePort"
            wait_until(lambda: written.exists() and len(written.read_text().split()) == 2)
            with connect(
                "ws://127.0.0.1:{}{}".format(*written.read_text().split()), proxy=None, max_size=None
            ) as socket:
                yield Page(socket)
        finally:
            process.terminate()
