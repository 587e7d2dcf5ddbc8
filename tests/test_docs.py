import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def figures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks/figures.py"))


def test_the_shipped_policies_are_those_that_were_measured(figures):
    groups = [ROOT / f"results/{name}.json" for name in ("assembly", "spoiled", "prompted", "wipe")]
    for path in [*groups, *ROOT.glob("results/robot_*.json")]:
        assert {row["shipped"] for row in json.loads(path.read_text())["rows"]} == {figures["shipped_digest"]()}, path


def test_the_result_tables_are_those_that_the_measurements_give(figures):
    for page in figures["PAGES"]:
        assert figures["page_with_tables"](page) == page.read_text()


@pytest.mark.parametrize("groups", [["simulation"], pytest.param(["networks", "latency"], marks=pytest.mark.slow)])
def test_the_benchmarks_run_and_print_their_rows(groups):
    words = [sys.executable, "-m", "benchmarks", "--quick", "--json", "--only", *groups]
    found = json.loads(subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    assert {row["group"] for row in found["rows"] + found["reports"]} == set(groups)
    for row in found["rows"]:
        better = row["ours"] < row["baseline"] if row["unit"] == "ms" else row["ours"] > row["baseline"]
        assert (row["ratio"] > 1) == better
        assert row.keys() >= {"name", "target"}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
