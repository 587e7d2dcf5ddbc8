"""The steps that reader.py does not run. test_accounts.py checks as much of each as it can without running it."""

import re
from typing import NamedTuple


class Account(NamedTuple):
    pattern: str
    """Is searched for in 'PAGE: TEXT'."""
    reason: str
    """Why no test can run it, or the test that does."""


ACCOUNTS = [
    Account(r": pip install ", "It installs."),
    Account(r": make ", "It installs."),
    Account(r": python benchmarks/(figures.py (measure|adapter)|robots.py|stops.py)", "It measures for up to hours."),
    Account(r": python benchmarks/figures.py tables", "tests/test_docs.py::test_the_result_tables_are_those_that"),
    Account(r": python -m benchmarks", "tests/test_docs.py::test_the_benchmarks_run"),
    Account(r": deftouch reproduce (?!.*--dry-run)", "tests/workflows/test_reproduce.py::test_a_cell_is_run_once"),
    Account(r": (ray start|deftouch .* --cluster) ", "tests/workflows/test_cluster.py::test_"),
    Account(r": deftouch eval ws.* --instruction ", "tests/policy/test_serve.py::test_another_server_gets"),
    Account(
        r"^extending.md: (# src/deftouch/|\[force\]|deftouch )",
        "tests/data/test_extending.py::test_the_pages_commands_run",
    ),
    Account(r": torchrun ", "tests/learn/test_devices.py::test_a_team_draws_its_own_batches"),
    Account(r'--physics warp|physics="warp"', "tests/sim/test_warp.py::test_steps_agree_in_contact"),
]


def account_for(step):
    return next((account for account in ACCOUNTS if re.search(account.pattern, f"{step.page}: {step.text}")), None)
