"""Headless Chromium, driven through its own debugging protocol."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from processes import wait_until
from websockets.sync.client import connect


class Page:
    def __init__(self, socket):
        self._socket, self._ids, self._session, self.errors = socket, count(), {}, []
        self._target = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.ask("Target.attachToTarget", targetId=self._target, flatten=True)
        for domain in ("Page", "Runtime"):
            self.ask(f"{domain}.enable")
        self.ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def ask(self, method, **params):
        self._socket.send(
            json.dumps({"id": (number := next(self._ids)), "method": method, "params": params} | self._session)
        )
        while (answer := json.loads(self._socket.recv(60))).get("id") != number:
            self.errors += [answer] * (answer.get("method") == "Runtime.exceptionThrown")
        return answer["result"]

    def open(self, address, before=""):
        self.ask("Page.addScriptToEvaluateOnNewDocument", source=before)
        self.ask("Page.navigate", url=address)
        self.wait_for("document.getElementById('phase')?.textContent.match(/ready|stopped/)")

    def value(self, expression):
        return self.ask("Runtime.evaluate", expression=expression, returnByValue=True, userGesture=True)["result"].get(
            "value"
        )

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
def browser_page(folder):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync no-proxy-server remote-debugging-port=0 window-size=1200,800 user-data-dir={folder}"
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
