"""The README's table."""

from typing import Any

from timing import table

TASKS = {
    "peg": "`peg`, told a place 3 mm off",
    "gear": "`gear`, likewise",
    "nut": "`nut`, likewise",
    "wipe": "`wipe`, with unseen erasers",
    "turn": "`turn`, on an unseen knob, screw and cube",
    "plug": "`plug`, on unseen USB-A, USB-C and two prongs",
}
FROM_NOTHING = {
    "peg": ["train assembly peg --seed 0 --out peg-0"],
    "gear": ["train assembly gear --out gear-0"],
    "nut": ["train assembly nut --out nut-0"],
    "wipe": ["collect wipe --out wipe-data", "train prompt wipe-data --out wipe-0"],
}


def headlines(rows: dict[str, dict[str, Any]]) -> str:
    """`rows` are by their commands."""

    def successes(*results: dict[str, Any]) -> str:
        return f"{sum(one['successes'] for one in results)}/{sum(one['episodes'] for one in results)}"

    def on_both(policy: str) -> str:
        plain = f"eval {policy} --episodes 200"
        commands = (plain, plain) if plain in rows else (f"eval {policy} --episodes {count}" for count in (144, 72))
        return " | ".join(successes(rows[one + rig]) for one, rig in zip(commands, ("", " --rig arm"), strict=True))

    def minutes(*commands: str) -> str:
        return f"{sum(rows[command]['wall_s'] for command in commands) / 60:.0f} minutes" if commands else ""

    parts = [command for command in rows if command.startswith("train assembly") and ".toml" in command]
    of_parts = " | ".join(successes(*(rows[part]["held_out"][rig] for part in parts)) for rig in ("fine", "arm"))
    lines = [f"{title} | {on_both(task)} | {minutes(*FROM_NOTHING.get(task, ()))}" for task, title in TASKS.items()]
    lines[3:3] = [
        f"A scripted spiral on `peg`, which strikes harder | {on_both('spiral_search:SpiralSearch --task peg')} | ",
        f"{len(parts)} further parts, with default settings | {of_parts} | {minutes(*parts)} for all",
    ]
    lines.append(f"`wipe`, from 400 plain logs | {on_both('my-wipe')} | {minutes('train prompt data --out my-wipe')}")
    return table("Task | On a compliant hand | On a stiff arm | Training on two cores", lines)
