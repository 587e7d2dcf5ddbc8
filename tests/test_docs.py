import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_result_tables_are_those_that_the_measurements_give():
    figures = runpy.run_path(str(ROOT / "benchmarks/figures.py"))
    assert figures["page_with_tables"]() == figures["PAGE"].read_text()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
