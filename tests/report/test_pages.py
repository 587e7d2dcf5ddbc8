"""Every page, in one browser, on a laptop and on a phone."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import LAPTOP, PHONE, browser_page, recording
from jinja2 import Environment, PackageLoader, meta

import deftouch
from deftouch.data.store import save_episode
from deftouch.report.papers.page import write_reproduction

FAULTS = Path(__file__).with_name("faults.js").read_text()
MARKUP = "<img src=x onerror=alert(1)><b>bold&amp;"
PAGES = ("demo", "inspection", "part", "calibration", "comparison", "reproduction", "teleop")
"""Each is the name of a template, and of a fixture that gives the file or the address of a page made from it."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def page(folder):
    with browser_page(folder / "browser") as page:
        yield page


@pytest.fixture(scope="module")
def demo_summary(folder, run_without_torch):
    return json.loads(run_without_torch("demo", "--out", folder / "demo", "--json").stdout)


@pytest.fixture(scope="module")
def missed(folder):
    """Told a place far from the hole, and given no time to find it."""
    return deftouch.evaluate("peg", episodes=2, noise_mm=9, time_limit_s=2, out=folder / "missed")


@pytest.fixture(scope="module")
def demo(demo_summary):
    return demo_summary["report"]


@pytest.fixture(scope="module")
def inspection(folder, missed):
    rows = "".join(f"{step / 10},0,0,{5 * (step > 5)},0,</script>{MARKUP}\n" for step in range(20))
    (log := folder / f"{MARKUP}{'long' * 30}.csv").write_text(f"t,fx,fy,fz,{MARKUP},label\n{rows}")
    stopped = missed.recordings[0]
    stopped.labels["result"] = {"success": False, "cause": "arm_fault", "detail": f"It gave error C31. {MARKUP}"}
    save_episode(stopped, folder / "stopped")
    return deftouch.inspect([log, folder / "missed", folder / "stopped"], folder / "look")["page"]


@pytest.fixture(scope="module")
def part(folder):
    return deftouch.check("peg", folder)["report"]


@pytest.fixture(scope="module")
def calibration(folder, missed):
    return deftouch.calibrate(folder / "missed/episodes/000000", "peg", folder / "found.toml")["report"]


@pytest.fixture(scope="module")
def comparison(folder, missed):
    return deftouch.compare({"long" * 30: missed, MARKUP: missed}, folder / "compared")["files"][0]


@pytest.fixture(scope="module")
def reproduction(folder):
    points = np.random.default_rng(0).normal(size=(20, 2))
    (cells := folder / "paper/cells").mkdir(parents=True)
    cell = {"cell": "figure-5/wipe", "result": {"pca": points.tolist(), "asked": points[:, 0].tolist()}}
    (cells / "figure-5_wipe.json").write_text(json.dumps(cell))
    return write_reproduction("ctp", cells.parent, ["figure-5/wipe", "figure-5/turn"], quick=True)


@pytest.fixture
def teleop(folder):
    with recording(folder) as (_, address):
        yield address


def test_every_template_is_part_of_a_page_that_is_opened():
    environment = Environment(loader=PackageLoader("deftouch.report"))
    reached = [f"{name}.html" for name in PAGES] + ["comparison.svg"]
    for name in reached:
        reached += meta.find_referenced_templates(
            environment.parse(environment.loader.get_source(environment, name)[0])
        )
    assert set(reached) == set(environment.list_templates())


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_on_both_screens_with_no_network(name, page, folder, request):
    address = request.getfixturevalue(name)
    if name != "teleop":  # At one address, the browser compiles Plotly only once.
        address = shutil.copy(address, folder / "page.html").as_uri()
    for screen in (LAPTOP, PHONE):
        page.open(address, screen)
        if name == "teleop":
            page.wait_for("state.poses && !drawing")
        assert page.value(f"({FAULTS})({screen['width']})") == []
        if screen is PHONE and name in USES:  # Here, since opening a page again would take seconds.
            USES[name](page)
        assert (page.errors, page.requests) == ([], [address])


def test_the_demo_needs_no_torch_or_gl_and_presses_as_prompted(demo_summary):
    wipes = demo_summary["wipe"]
    assert list(wipes) == ["light", "medium", "heavy"]
    assert all(row["success"] for row in (*wipes.values(), demo_summary["peg"]))
    assert all(row["executed_force_n"] == pytest.approx(row["prompt_force_n"], rel=0.1) for row in wipes.values())


def wind_a_replay(page):
    page.value("""
        const [choice, slider] = document.querySelectorAll('#wipe-replay :is(select, input)');
        choice.value = 'heavy', choice.onchange();
        slider.value = 0.7 * slider.max, slider.oninput();
        document.querySelector('#peg-replay button').click();
    """)
    shown = page.value("document.querySelector('#wipe-replay .controls').innerText").split()
    assert (shown[0], float(shown[-2])) == ("Play", pytest.approx(27, rel=0.2))


def find_out_why_trials_failed(page):
    about = "document.querySelector('.about:not([hidden])').innerText"
    said = page.value(about)
    assert "never found the opening, and time ran out" in said
    assert "the part met no wall" in said
    assert 5 < float(re.search(r"within ([\d.]+) mm of the axis", said)[1]) < 10
    mouth = page.value("paths.firstChild.data.find(({ name }) => name === 'true mouth')")
    assert np.hypot(*mouth["x"], *mouth["y"]) == pytest.approx(9, abs=1.5)
    force, probe = (f"signals.data.find(({{ name }}) => name === '{name}')" for name in ("magnitude", "closing probe"))
    assert page.value(f"{force}.x.at(-1) - {probe}.base[0]") > 0.3
    assert page.value("signals.layout.dragmode") is False, "A finger on the plots could not scroll the page."

    page.value("document.querySelector('.episodes tr:last-child td:last-child').click()")
    assert f"stopped answering. It gave error C31. {MARKUP}" in page.value(about)
    page.value("document.querySelector('.episodes input').click()")
    assert f"</script>{MARKUP}" in page.value(about)
    assert page.value(f"({FAULTS})({PHONE['width']})") == []


USES = {"demo": wind_a_replay, "inspection": find_out_why_trials_failed}
