import pytest

import deftouch
from deftouch.core import errors, machine
from deftouch.core.errors import DeftouchError, needing_extra


@pytest.mark.parametrize("stated", ["0", "-2", "1.5", "all"])
def test_a_count_of_cores_that_is_none_is_refused(monkeypatch, stated):
    monkeypatch.setenv("DEFTOUCH_CORES", stated)
    with pytest.raises(DeftouchError, match="DEFTOUCH_CORES must be a whole number"):
        machine.core_count()


def test_a_checkout_on_a_machine_without_git_has_no_commit(monkeypatch, tmp_path):
    (tmp_path / ".git").mkdir()
    monkeypatch.setattr(machine, "CHECKOUT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine.commit.__wrapped__() is None


@pytest.mark.parametrize(("file", "words"), [("constraints.txt", "-e '.[train]'"), ("os.py", "'deftouch[train]'")])
def test_a_missing_extra_names_a_command_that_suits_the_install(monkeypatch, tmp_path, file, words):
    (tmp_path / file).touch()
    monkeypatch.setattr(errors, "CHECKOUT", tmp_path)
    with pytest.raises(DeftouchError) as refusal, needing_extra("train", "Training"):
        raise ModuleNotFoundError(name="torch")
    assert str(refusal.value).endswith(words)


def test_every_public_name_is_listed_and_can_be_had():
    assert {"evaluate", "read", "Pose"} < set(dir(deftouch))
    assert [getattr(deftouch, name).__name__ for name in dir(deftouch)] == dir(deftouch)
