import shutil

import pytest

from deftouch.workflows.cell.takes import REDONE, Takes


def record_one(takes, words):
    (path := takes.next_path()).mkdir()
    (path / "words").write_text(words)
    takes.saved[path] = True


@pytest.mark.parametrize("deleted", range(3))
def test_a_demonstration_is_taken_back_whichever_earlier_one_has_been_deleted(tmp_path, deleted):
    takes = Takes(tmp_path)
    for words in "abcd":
        if words == "d":
            shutil.rmtree(tmp_path / REDONE / f"{deleted:06d}")
        record_one(takes, words)
        takes.take_back()
    kept = [path.read_text() for path in sorted(tmp_path.glob(f"{REDONE}/*/words"))]
    assert (kept, takes.saved) == ([words for words in "abcd" if words != "abc"[deleted]], {})
