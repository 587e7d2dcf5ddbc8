import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deftouch
from deftouch.core.errors import DeftouchError
from deftouch.data.journal import Journal, write_labels
from deftouch.data.store import finish_journal

WRENCHES = np.arange(600.0).reshape(100, 6)


def write(folder, monkeypatch):
    monkeypatch.setattr("deftouch.data.journal.FLUSH_PERIOD", 0.001)
    write_labels(folder, {"task": "peg"})
    journal = Journal(folder, 10.0)
    for index, wrench in enumerate(WRENCHES):
        journal.append("wrench", 10.0 + index, wrench[None])
        if index % 10 == 0:
            journal.append("camera_a", 10.0 + index, np.full((1, 16, 16, 3), index, np.uint8))
            time.sleep(0.005)
    journal.close()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        write(folder := tmp_path_factory.mktemp("journal"), monkeypatch)
    return folder, (folder / "wrench.arrows").read_bytes()


@given(st.floats(0, 1))
def test_a_journal_cut_anywhere_gives_the_start_of_what_was_written_or_says_that_it_is_empty(written, share):
    folder, whole = written
    (folder / "wrench.arrows").write_bytes(whole[: round(share * len(whole))])
    if share > 0.5:
        wrench = deftouch.read(folder).streams["wrench"]
        assert np.array_equal(wrench.values, WRENCHES[: len(wrench.time)])
        assert wrench.time.tolist() == list(range(len(wrench.time)))
    elif share < 0.02:
        with pytest.raises(DeftouchError, match="before any force"):
            deftouch.read(folder)


def test_a_finished_journal_is_an_ordinary_episode_with_no_result_but_that_which_it_is_given(tmp_path, monkeypatch):
    write(tmp_path, monkeypatch)
    finish_journal(tmp_path, {"behaviour": "firm"})
    episode = deftouch.read(tmp_path)
    assert episode.labels == {"task": "peg", "behaviour": "firm"}
    assert np.array_equal(episode.streams["wrench"].values, WRENCHES)
    assert episode.streams["camera_a"].values[:, 0, 0, 0].tolist() == list(range(0, 100, 10))
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".parquet", ".mp4"}
