import itertools

import pytest

from deftouch.cli.output import LONGEST_SILENCE_S, showing_progress


def logged(capsys, step_s, first=1):
    ticks = itertools.count(0, step_s)
    with showing_progress(asking=True, now=lambda: next(ticks)) as progress:
        for done in range(first, 1001):
            progress("policy", done, 1000)
    return capsys.readouterr().err.splitlines()


def test_a_quick_stage_logs_each_tenth(capsys):
    assert logged(capsys, 0.01) == [f"policy {done}/1000" for done in (1, *range(100, 1001, 100))]


@pytest.mark.parametrize("step_s", [0.5, 1.5, 60])
@pytest.mark.parametrize("first", [1, 501])
def test_a_slow_stage_is_never_silent_for_long_and_says_what_is_left(capsys, step_s, first):
    lines = logged(capsys, step_s, first)
    counts = [int(line.split()[1].split("/")[0]) for line in lines]
    assert max(b - a for a, b in itertools.pairwise(counts)) * step_s <= max(LONGEST_SILENCE_S, step_s)
    assert lines[1].endswith(f"(about {(1000 - counts[1]) * step_s / 60:.1f} minutes left)")
    assert lines[-1] == "policy 1000/1000"
