import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import jinja2
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import deftouch
from deftouch.cli.main import main
from deftouch.evaluation.intervals import mean_difference, rate_difference


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, forces, **settings):
    trials = [{"success": bool(force < 20), "peak_force_n": force, "time_s": 5.0} for force in forces]
    Path(name).write_text(json.dumps({"seed": 0, "task": "peg", "simulated": True, "trials": trials} | settings))
    return name


def test_rates_have_newcombes_published_intervals():
    assert_allclose(
        rate_difference(np.arange(70) < 56, np.arange(80) < 48, paired=False)[1:], [0.0524, 0.3339], atol=1e-4
    )
    for counts, interval in (([36, 12, 2, 0], [0.0569, 0.3404]), ([20, 12, 2, 16], [0.0562, 0.3292])):
        flags = np.repeat([[True, True], [True, False], [False, True], [False, False]], counts, axis=0)
        assert_allclose(rate_difference(*flags.T, paired=True)[1:], interval, atol=1e-4)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=40), st.booleans())
def test_a_rates_interval_holds_its_value_and_turns_over_with_the_order(pairs, paired):
    one, other = np.transpose(pairs)
    value, low, high = rate_difference(one, other, paired=paired)
    assert -1 - 1e-9 <= low <= value <= high <= 1 + 1e-9
    assert low < high
    assert_allclose(rate_difference(other, one, paired=paired), [-value, -high, -low], atol=1e-9)


def test_means_have_scipys_intervals():
    one, other = np.random.default_rng(0).normal([[1], [0]], [[1], [3]], (2, 15))
    assert_allclose(
        mean_difference(one, other, paired=True)[1:], scipy.stats.ttest_rel(one, other).confidence_interval()
    )
    welch = scipy.stats.ttest_ind(one, other[:9], equal_var=False)
    assert_allclose(mean_difference(one, other[:9], paired=False)[1:], welch.confidence_interval())


def test_only_the_same_scenes_are_paired():
    forces = np.arange(5.0, 17.0)
    others = saved("same", forces[:10] + 1), saved("other", forces + 1, seed=1, rig="arm")
    found = deftouch.compare([saved("base", forces), *others])
    same, other = (row for row in found["differences"] if row["measure"] == "peak_force_n")
    assert (same["paired"], same["trials"], same["ci95"], same["clear"]) == (True, 10, [1, 1], True)
    assert (other["paired"], other["difference"], other["clear"]) == (False, 1, False)
    assert all(words in " ".join(found["notes"]) for words in ("first 10 trials", "not paired", "rig (arm against"))


def test_what_eval_wrote_is_compared(capsys):
    for name, limit in (("whole", []), ("hurried", ["--time-limit-s", "1"])):
        main(["eval", "peg", "--episodes", "6", "--rig", "fast", "--out", name, *limit])
    capsys.readouterr()
    assert main(["compare", "whole", "hurried", "--json"]) == 0
    success = json.loads(capsys.readouterr().out)["differences"][0]
    assert (success["paired"], success["difference"], success["clear"]) == (True, -success["base"], True)


def test_only_an_interval_that_leaves_out_zero_is_blue():
    found = deftouch.compare([saved("base", [5, 6, 7]), saved("above", [6, 7, 8]), saved("mixed", [4, 8, 7])], "out")
    dots = ElementTree.parse("out/compare.svg").findall("{*}circle")
    blue = sum(dot.get("fill") == "#0072b2" for dot in dots)
    assert 0 < blue == sum(row["clear"] for row in found["differences"]) < len(dots)


def test_no_template_reads_a_dictionarys_method_where_it_means_a_key():
    for path in Path(deftouch.__file__).parent.glob("report/templates/*.*"):
        tree = jinja2.Environment().parse(path.read_text())
        called = {id(call.node) for call in tree.find_all(jinja2.nodes.Call)}
        read = {node.attr for node in tree.find_all(jinja2.nodes.Getattr) if id(node) not in called}
        assert read.isdisjoint(dir(dict)), path.name


def test_names_stay_text_in_every_file():
    name = "=1+<b>&_%{"
    deftouch.compare([saved("base", [5, 30, 7]), saved(name, [6, 8, 9])], "out")
    rows = list(csv.DictReader(Path("out/compare.csv").read_text().splitlines()))
    assert (rows[0]["name"], float(rows[0]["difference"])) == (f"'{name}", pytest.approx(1 / 3))
    assert r"=1+\textless{}b\textgreater{}\&\_\%\{" in Path("out/compare.tex").read_text()
    assert name in [*ElementTree.parse("out/compare.svg").getroot().itertext()]
    page = Path("out/compare.html").read_text()
    assert ("<b>" in page, "<circle" in page) == (False, True)


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["base"], "two or more"),
        (["base", "gone"], "not a folder"),
        (["base", "one"], "fewer than two"),
        (["base", "base"], "already holds"),
    ],
)
def test_a_mistake_is_named(names, reason):
    saved("base", [5, 6]), saved("one", [5])
    with pytest.raises(deftouch.DeftouchError, match=reason):
        deftouch.compare(names, ".")
