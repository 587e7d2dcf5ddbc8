import json
import re

import pytest


@pytest.fixture(scope="module")
def demo(tmp_path_factory, run_without_torch):
    return json.loads(run_without_torch("demo", "--out", tmp_path_factory.mktemp("demo"), "--json").stdout)


def test_the_demo_needs_no_torch_or_gl_and_presses_as_prompted(demo):
    assert list(demo["wipe"]) == ["light", "medium", "heavy"]
    assert all(row["success"] for row in (*demo["wipe"].values(), demo["peg"]))
    assert all(
        row["executed_force_n"] == pytest.approx(row["prompt_force_n"], rel=0.1) for row in demo["wipe"].values()
    )


def test_the_page_draws_in_a_browser_without_errors_or_outside_files(demo, drawn):
    page = drawn(demo["report"])
    assert page.count('class="plot js-plotly-plot"') == 3
    assert len(re.findall(r"<output>[\d.]+ s, [\d.]+ N</output>", page)) == 2
    assert not re.search(r'(src|href)="(?!data:)', page)
