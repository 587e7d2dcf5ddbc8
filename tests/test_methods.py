import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/methods.md").read_text()
ROWS = re.findall(r"^\| (\w+ [\w.-]+) \|[^|]+\| `(\S+\.py)` \| `(\S+)` \|$", PAGE, re.MULTILINE)


def test_each_papers_equations_are_all_listed():
    assert [int(place.split()[1]) for place, *_ in ROWS if place.startswith("Equation")] == [1, *range(1, 9)]


@pytest.mark.parametrize(("place", "file", "name"), ROWS)
def test_the_named_function_says_which_part_of_its_paper_it_is(place, file, name):
    node = ast.parse((ROOT / "src/deftouch" / file).read_text())
    for part in name.split("."):
        (node,) = (child for child in node.body if getattr(child, "name", None) == part)
    assert re.search(rf"{re.escape(place)}\b", ast.get_docstring(node), re.IGNORECASE)


@pytest.mark.parametrize("page", ["methods", "architecture"])
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", (ROOT / f"docs/{page}.md").read_text())
    in_a_bundle, source = {"part/", "training/", "src/deftouch/"}, ROOT / "src/deftouch"
    assert named
    assert [path for path in set(named) - in_a_bundle if not any(source.rglob(path.rstrip("/")))] == []
