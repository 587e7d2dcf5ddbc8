"""Write a small sample of each stored format, as a new set beside the old ones: python tests/stored/write.py [NAME]

Run it for each release that changes what is written. NAME is deftouch's version unless given. A set is never rewritten,
since later versions must open it as it is. It needs the `dev` install, and takes a few minutes.
"""

import json
import shutil
import sys
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import trimesh
from readings import READERS, described, plain, reading

import deftouch
from deftouch import Episode, Stream
from deftouch.cli.main import main
from deftouch.data.journal import Journal, write_labels
from deftouch.data.staging import staged_folder
from deftouch.data.store import save_episode
from deftouch.learn.corma import config as corma
from deftouch.learn.ctp import config as ctp

PEG = [[0, 0], [4.5, 0], [5, 0.5], [5, 40], [0, 40]]
SOCKET = [[0, -4], [12, -4], [12, 10], [6.3, 10], [5.3, 9], [5.3, 0], [0, 0]]
PART = 'kind = "insert"\nheld_mesh = "peg.stl"\nfixed_mesh = "socket.stl"\nmesh_units = "mm"\n'


def write_recordings():
    deftouch.collect("wipe", "demonstrations", episodes=4, cameras=True)
    shown = deftouch.read("demonstrations", episode=0)
    thinned = {name: _middle(one, 2) if one.values.ndim > 3 else one for name, one in shown.streams.items()}
    save_episode(episode := Episode(thinned, shown.labels), Path("dataset/000000"))
    assert reading(Path("dataset")) == [plain(described(episode))]

    brief = {name: _middle(shown.streams[name], 3) for name in ("pose", "wrench", "opening", "tactile_mm")}
    image = next(one for name, one in shown.streams.items() if name.startswith("camera_")).values[0, ::7, ::7]
    brief["camera_wrist"] = Stream(brief["pose"].time, np.stack([image, image // 2, image // 3]))
    (folder := Path("journal")).mkdir()
    write_labels(folder, {"task": "wipe", "wrench_frame": "tool", "stop": {"cause": "over_force"}})
    journal = Journal(folder, 0.0)
    for name, stream in brief.items():
        journal.append(name, stream.time, stream.values)
    journal.close()
    assert reading(folder)[0]["streams"] == plain(described(Episode(brief))["streams"])
    for layout in ("lerobot-v3", "lerobot-v2.1"):
        deftouch.convert(folder, layout, to=layout)


def write_trials():
    deftouch.evaluate("peg", episodes=2, time_limit_s=0.3, out="eval")
    with Path("eval.json").open("w") as file, redirect_stdout(file):
        main(["eval", "peg", "--episodes", "2", "--json"])
    Path("robot.toml").write_text('driver = "sim"\nreal_time = false\n')
    deftouch.teach("socket", "robot.toml", seated_mm=5)
    deftouch.teach("table", "robot.toml", surface=True)
    deftouch.run("peg", "robot.toml", trials=2, out="run")
    deftouch.calibrate("run", "peg", "calibration.toml")
    # A whole trial at the servo's rate would be half of the set.
    trial = deftouch.read("run", episode=0)
    thinned = {name: Stream(one.time[::40], one.values[::40]) for name, one in trial.streams.items()}
    for bulk in ("run/episodes", "eval/episodes/000001"):
        shutil.rmtree(bulk)
    save_episode(Episode(thinned, trial.labels), Path("run/episodes/000000"))


def write_trainings():
    assembly, prompted = corma.PRESETS["smoke"], ctp.PRESETS["smoke"]
    adapter = replace(assembly.adapter, width=8, layers=1, heads=1, head_size=4, window=8)
    sizes = {"encoder_width": 8, "width": 8, "layers": 1, "heads": 1, "feed_forward": 8, "head_widths": (8,)}
    with (
        patch.dict(corma.PRESETS, smoke=replace(assembly, hidden=(8,), adapter=adapter)),
        patch.dict(ctp.PRESETS, smoke=replace(prompted, locator=replace(prompted.locator, width=4), **sizes)),
    ):
        for name, profile in (("peg", PEG), ("socket", SOCKET)):
            trimesh.creation.revolve(profile, sections=16).export(f"{name}.stl")
        Path("part.toml").write_text(PART)
        deftouch.train_assembly("part.toml", "assembly", preset="smoke", trials=0)
        deftouch.train_prompt("demonstrations", "prompted", preset="smoke", trials=0)
        deftouch.reproduce("corma", "reproduction", quick=True, only="table-1/peg/corma/fine")
    # Only the code that wrote a checkpoint resumes from it. Any other reads the settings, and goes no further.
    Path("training/training").mkdir(parents=True)
    shutil.copy("assembly/training/settings.json", "training/training")
    for bulk in ("assembly/training", "prompted/training", "reproduction/work"):
        shutil.rmtree(bulk)
    for drawn in [*Path("reproduction").glob("*.html"), *Path("reproduction").glob("*.svg")]:
        drawn.unlink()


def _middle(stream, count):
    kept = slice(len(stream.time) // 2, len(stream.time) // 2 + count)
    return Stream(stream.time[kept], stream.values[kept])


if __name__ == "__main__":
    out = Path(__file__).resolve().parent / (sys.argv[1] if sys.argv[1:] else version("deftouch"))
    # Relative paths keep this machine's folders out of the files.
    with staged_folder(out) as draft, TemporaryDirectory() as scratch, chdir(scratch):
        write_recordings()
        write_trials()
        write_trainings()
        for name in (*READERS, "robot.toml"):
            shutil.move(name, draft)
        lines = (f" {json.dumps(name)}: {json.dumps(reading(draft / name))}" for name in READERS)
        (draft / "known.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
