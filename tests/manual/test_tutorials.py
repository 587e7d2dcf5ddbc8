"""The tutorials, in an empty folder as a user without the checkout has."""

import re
from pathlib import Path

import pytest
from reader import follow
from steps import ROOT

import deftouch


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def said(printed, start):
    return next(text for name, text in printed.items() if name.startswith(start))


def test_show_it_once():
    printed = follow(ROOT / "docs/show-it-once.md")
    assert "Warning" not in said(printed, "deftouch inspect my_demo.csv")
    forces = re.search(r"Prompted (\S+) N, executed (\S+) N", said(printed, "deftouch eval wipe"))
    assert list(map(float, forces.groups())) == pytest.approx([12, 12], abs=1.2)
    assert Path("write_logs.py").read_text() == (ROOT / "examples/write_logs.py").read_text()
    assert "The task is taken to be wipe" in said(printed, "deftouch train prompt")
    assert deftouch.load("runs/python-wipe").contract.task == "wipe"


def test_give_it_your_part():
    printed = follow(ROOT / "docs/your-part.md")
    assert Path("deftouch-check/my_plug.html").exists()
    for account in (said(printed, "deftouch inspect runs/far"), Path("look/report.html").read_text()):
        assert "never found the opening" in account
    assert "my_plug on sim (simulated)" in said(printed, "deftouch run")
    assert "never found the opening" in printed["python 1"]
