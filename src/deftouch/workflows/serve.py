"""Serve a policy to robots and simulators that speak openpi's protocol."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from deftouch.core.episode import Episode
from deftouch.core.errors import DeftouchError, require_range
from deftouch.core.gate import LOOPBACK, open_server, serve_in_background
from deftouch.core.progress import Progress, silent
from deftouch.core.protocols import Policy
from deftouch.data.mapping import MappingSource
from deftouch.policy.base import BundlePolicy, Prompted
from deftouch.policy.server import PolicyService
from deftouch.policy.wire import MAX_MESSAGE_BYTES
from deftouch.workflows.backbone import seeing
from deftouch.workflows.load import as_policy, load
from deftouch.workflows.prepare import read_prompt


@contextmanager
def serve(
    policy: BundlePolicy | str | Path,
    *,
    host: str = LOOPBACK,
    port: int = 8000,
    key: str | None = None,
    prompt: Episode | str | Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: MappingSource = None,
    cameras: bool = False,
    max_message_mb: float = MAX_MESSAGE_BYTES / 2**20,
    progress: Progress = silent,
) -> Iterator[str]:
    """Serves for as long as the block lasts, and gives the ws:// address. Port 0 takes any that is free."""
    require_range("max_message_mb", max_message_mb, 0.01, 1024)
    runner = as_policy(policy)
    demonstration = read_prompt(prompt, prompt_episode, rate, mapping)
    if (cameras or demonstration is not None) and not isinstance(runner, Prompted):
        raise DeftouchError("--prompt and --cameras are for prompted policies, such as wipe.")
    if isinstance(runner, Prompted):
        runner = seeing(runner, progress) if cameras else runner
        runner = runner if demonstration is None else runner.prompted(demonstration)
    elif not isinstance(runner, BundlePolicy) and not isinstance(policy, str):
        raise DeftouchError("Each connection needs a policy of its own, so give yours as module:factory.")

    def new_policy() -> Policy:
        return copy(runner) if isinstance(runner, BundlePolicy) else load(str(policy))

    service = PolicyService(new_policy, demonstration, cameras=cameras)
    with open_server(service, host, port, key, round(max_message_mb * 2**20)) as server:
        yield f"ws://{host}:{serve_in_background(server)}"
