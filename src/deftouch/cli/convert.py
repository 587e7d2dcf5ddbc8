"""`deftouch convert`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import first_few, print_result, showing_progress


def convert(
    sources: list[Path],
    /,
    *,
    out: Path,
    to: str = "deftouch",
    rate: float | None = None,
    mapping: Path | None = None,
    fps: int | None = None,
    no_cameras: bool = False,
    json: bool = False,
) -> None:
    """Write any recordings as one dataset, which appears whole or not at all.

    Example: deftouch convert logs --out runs/data

    Args:
        sources: Logs, spreadsheets, ROS bags, datasets, or folders of these.
        out: A new folder.
        to: deftouch, lerobot-v3 or lerobot-v2.1.
        rate: In Hz, for a recording without a clock.
        mapping: A TOML file that settles columns, units and conventions.
        fps: LeRobot's one rate. By default that of the first episode's commands, else its images, else its force.
        no_cameras: Leave images out.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        made = deftouch.convert(
            sources, out, to=to, rate=rate, mapping=mapping, fps=fps, cameras=not no_cameras, progress=progress
        )
    lines = [*first_few("Note", made["notes"]), *first_few("Warning", made["warnings"])]
    lines.append(
        f"Wrote {made['episodes']} episode{'s' * (made['episodes'] > 1)} to {out}"
        + (f", at {made['fps']} Hz." if made["fps"] else ".")
    )
    lines += [f"Next: deftouch train prompt {out} --out DIR"] * (to == "deftouch" and made["episodes"] > 1)
    print_result(made, "\n".join(lines), as_json=json)
