PYTHON ?= python$(shell cat .python-version)
LEROBOT_PYTHON ?= python3.12
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := OMP_NUM_THREADS=1 DEFTOUCH_CORES=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-slow lint format benchmark check-lerobot check-warp check-xense

demo: .venv/base-installed
	$(BIN)/deftouch demo

test: lint
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m 'not slow'

test-slow: .venv/dev-installed
	$(PYTEST) -m slow

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev-installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

benchmark: .venv/dev-installed .venv-robosuite
	$(BIN)/python -m benchmarks

# robosuite does not run on MuJoCo 4.
.venv-robosuite:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet robosuite==1.5.2 'mujoco==3.3.*' || (rm -r $@; false)

check-warp: .venv/dev-installed
	DEFTOUCH_TEST_ALL_WARP=1 $(BIN)/pytest tests/sim/test_warp.py

# LeRobot needs Python 3.12 and several GB, so it stays out of `make test`. 0.3.3 is its last release for v2.1.
check-lerobot: .venv/dev-installed .venv-lerobot/0.7.1 .venv-lerobot/0.3.3
	$(BIN)/python tests/peers/check_lerobot.py lerobot-v3 .venv-lerobot/0.7.1/bin/python
	$(BIN)/python tests/peers/check_lerobot.py lerobot-v2.1 .venv-lerobot/0.3.3/bin/python

.venv-lerobot/%:
	$(LEROBOT_PYTHON) -m venv $@
	$@/bin/pip install --quiet --no-compile 'lerobot[dataset]==$*' 'av<16' || (rm -r $@; false)

# xensesdk needs an older NumPy than the one that is pinned.
check-xense:
	$(PYTHON) -m venv .venv-xense
	.venv-xense/bin/pip install --quiet --editable '.[xense]'
	.venv-xense/bin/python tests/peers/check_xense.py

$(BIN)/python:
	@$(PYTHON) -c '' || { echo "Cannot run $(PYTHON). deftouch needs Python" \
		"$$(cat .python-version), since ONNX Runtime has no build for a later one yet." \
		"Install it, or say where it is: make $(MAKECMDGOALS) PYTHON=/path/to/python" >&2; false; }
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[formats,vision,step,xarm,ur,marvin,realsense,warp,cluster,dev]'
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps openpi-client  # It pins NumPy 1.
	touch $@
