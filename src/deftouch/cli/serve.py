"""`deftouch serve`."""

import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress


def serve(
    policy: str,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    key: str | None = None,
    prompt: Path | None = None,
    prompt_episode: int | None = None,
    rate: float | None = None,
    mapping: Path | None = None,
    cameras: bool = False,
    max_message_mb: float = 32.0,
    json: bool = False,
) -> None:
    """Serve a policy by openpi's websocket protocol, until Ctrl-C.

    Example: deftouch serve wipe --prompt my_demo.csv

    Args:
        policy: A shipped policy, a folder that `train` wrote, or module:factory.
        host: Any address but loopback needs a key.
        port: 0 takes any that is free.
        key: Better given as DEFTOUCH_KEY, which other users cannot see.
        prompt: The recording to follow for clients that send none of their own.
        prompt_episode: Which of the prompt's episodes, from 0, if it has several.
        rate: In Hz, for a prompt without a clock.
        mapping: A TOML file that settles the prompt's columns, units and conventions.
        cameras: Clients must then send images.
        max_message_mb: A larger message ends its connection.
        json: Print one JSON object, once it listens, instead of text.
    """
    with ExitStack() as serving, suppress(KeyboardInterrupt):
        with showing_progress() as progress:
            server = deftouch.serve(
                policy,
                host=host,
                port=port,
                key=key,
                prompt=prompt,
                prompt_episode=prompt_episode,
                rate=rate,
                mapping=mapping,
                cameras=cameras,
                max_message_mb=max_message_mb,
                progress=progress,
            )
            address = serving.enter_context(server)
        print_result({"address": address}, f"Serving at {address}\nTry: deftouch eval {address}", as_json=json)
        sys.stdout.flush()
        threading.Event().wait()
