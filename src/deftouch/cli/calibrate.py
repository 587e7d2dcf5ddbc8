"""`deftouch calibrate`."""

from pathlib import Path

import deftouch
from deftouch.cli.output import print_result, showing_progress

LINES = {
    "latency_ms": "Latency {:g} ms",
    "software_latency_ms": "Software's latency {:g} ms",
    "friction": "Friction {:g}",
    "stiffness_scale": "Gain {:g} times the commanded one",
    "compliance_mm_per_n": "Compliance {:g} mm/N",
    "sensor_noise_n": "Sensor noise {:g} N",
}


def calibrate(
    logs: list[Path],
    /,
    *,
    task: str,
    out: Path,
    rate: float | None = None,
    mapping: Path | None = None,
    json: bool = False,
) -> None:
    """Fit latency, friction, compliance and sensor noise to a robot's logs, and write ranges to train on.

    Example: deftouch calibrate deftouch-runs/first --task peg --out calibration.toml

    Args:
        logs: Five or more trials with pose, force and commands, such as `run` writes.
        task: The task's name, or its part file.
        out: A new TOML file. A page of real against simulated force goes beside it.
        rate: In Hz, for logs without a clock.
        mapping: A TOML file that settles columns, units and conventions.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        summary = deftouch.calibrate(logs, task, out, rate=rate, mapping=mapping, progress=progress)
    lines = [f"Note: {note}" for note in summary["notes"]]
    lines += [line.format(summary[name]) for name, line in LINES.items() if summary[name] is not None]
    if (errors := summary["force_error_n"])["usual"] is not None:
        lines.append(
            f"Replayed, the force is {errors['calibrated']:.1f} N off, and {errors['usual']:.1f} N uncalibrated"
        )
    lines.append(f"Drawn in {summary['report']}")
    lines += [f"Next: deftouch train assembly {task} --calibration {out} --out DIR"] * (
        task not in ("wipe", "turn", "plug")
    )
    print_result(summary, "\n".join(lines), as_json=json)
