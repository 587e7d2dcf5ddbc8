import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("target", ["demo", "test"])
@pytest.mark.parametrize("python", ["./absent", "false"], ids=["absent", "a shim that fails"])
def test_without_the_right_python_make_says_which_to_install(tmp_path, target, python):
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    made = subprocess.run(["make", target, f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True)
    assert made.returncode
    assert f"needs Python {(ROOT / '.python-version').read_text().strip()}" in made.stderr
    assert f"make {target} PYTHON=" in made.stderr
    assert not (tmp_path / ".venv").exists()
