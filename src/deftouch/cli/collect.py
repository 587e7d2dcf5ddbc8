"""`deftouch collect`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress


def collect(
    task: str,
    /,
    *,
    out: Path,
    episodes: int = 1500,
    seed: int = 0,
    cameras: bool = False,
    levels_n: tuple[float, ...] = (),
    cluster: str | None = None,
    json: bool = False,
) -> None:
    """Record scripted demonstrations in simulation.

    Example: deftouch collect wipe --out runs/wipe-data

    Args:
        task: wipe, turn or plug.
        out: A new folder for the dataset. An episode takes 0.5 to 2 MB.
        episodes: How many successful demonstrations to keep.
        seed: Chooses the scenes and behaviours.
        cameras: Move the object by up to 4 cm, and record three cameras. Needs the vision extra.
        levels_n: Wipe only at about these forces, such as 5 20, as the paper does. By default, at any from 2 to 35 N.
        cluster: The HOST:PORT of a Ray cluster to share the work among.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        result = deftouch.collect(
            task,
            out,
            episodes=episodes,
            seed=seed,
            cameras=cameras,
            levels_n=levels_n,
            cluster=cluster,
            progress=progress,
        )
    text = f"Wrote {result['episodes']} scripted demonstrations to {out}.\nNext: deftouch train prompt {out} --out DIR"
    print_result(result, text, as_json=json)
