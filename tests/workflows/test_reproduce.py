import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import deftouch
from deftouch.cli.main import main
from deftouch.report.papers.cells import rate

RESULTS = Path(__file__).parents[2] / "results"


def test_a_cell_is_run_once_and_says_how_it_was_made(tmp_path):
    def stop(stage, done, *_):
        if (stage, done) == ("cells", 1):
            raise KeyboardInterrupt

    only = ["table-5/peg+gear/rma", "appendix/peg+gear"]
    with pytest.raises(KeyboardInterrupt):
        deftouch.reproduce("corma", tmp_path, quick=True, only=only, progress=stop)
    found = deftouch.reproduce("corma", tmp_path, quick=True, only=only)
    assert (found["ran"], found["done"]) == (only[1:], 2)
    cell = json.loads((path := tmp_path / "cells/table-5_peg+gear_rma.json").read_text())
    assert cell.keys() >= {"seed", "commit"}
    page = Path(found["report"]).read_text()
    assert (f"{cell['result']['teacher']['r2']:.3f}" in page, page.count("<svg")) == (True, 2)

    path.unlink()
    shutil.rmtree(tmp_path / "work")
    assert main(cell["command"].replace("DIR", str(tmp_path)).split()[1:]) == 0
    assert json.loads(path.read_text())["result"] == cell["result"]
    with pytest.raises(deftouch.DeftouchError, match="another size"):
        deftouch.reproduce("corma", tmp_path)
    path.write_text("{")
    with pytest.raises(deftouch.DeftouchError, match="is damaged"):
        deftouch.reproduce("corma", tmp_path, quick=True)


def test_a_cell_is_left_to_the_process_that_has_it_and_names_the_commands_behind_it(tmp_path):
    other = FileLock(tmp_path / "work/locks/table-1_turn_replay_arm.json")
    found = deftouch.reproduce("ctp", tmp_path, quick=True, only="turn/replay", progress=lambda *_: other.acquire())
    assert (found["ran"], found["to_run"]) == (["table-1/turn/replay/fine"], ["table-1/turn/replay/arm"])
    cell = json.loads((tmp_path / "cells/table-1_turn_replay_fine.json").read_text())
    assert [step["command"].split()[1] for step in cell["steps"]] == ["collect", "train", "eval"]
    assert len(cell["result"]["outcomes"]) == cell["settings"]["episodes"]


def test_a_cell_that_fails_is_named_and_the_report_is_still_written(tmp_path):
    def refuse(stage, *_):
        if stage != "cells":
            raise deftouch.DeftouchError("No.")

    with pytest.raises(deftouch.DeftouchError, match=r"cell table-1/turn/replay/fine failed: No\."):
        deftouch.reproduce("ctp", tmp_path, quick=True, only="turn/replay", progress=refuse)
    assert "0 of " in (tmp_path / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("paper", ["corma", "ctp"])
def test_a_quick_run_finishes_every_cell(paper, tmp_path):
    found = deftouch.reproduce(paper, tmp_path, quick=True)
    assert (found["done"], found["to_run"]) == (found["cells"], [])


def test_only_all_or_no_successes_read_as_all_or_none():
    shown = [rate(np.arange(432) < successes).split("%")[0] for successes in range(433)]
    assert [count for count, text in enumerate(shown) if float(text) in (0, 100)] == [0, 432]


@pytest.mark.parametrize("paper", ["corma", "ctp"])
def test_a_dry_run_writes_nothing_and_the_kept_cells_have_todays_settings(paper, tmp_path):
    found = deftouch.reproduce(paper, tmp_path / "new", dry_run=True)
    assert (len(set(found["to_run"])), list(tmp_path.iterdir())) == (found["cells"], [])
    kept = deftouch.reproduce(paper, RESULTS / paper, dry_run=True)
    assert kept["done"] == len(list(RESULTS.glob(f"{paper}/cells/*.json")))
