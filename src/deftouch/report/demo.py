"""The page that `deftouch demo` writes."""

from collections.abc import Mapping
from pathlib import Path

from deftouch.core.arrays import Array
from deftouch.core.episode import Episode
from deftouch.report import plots
from deftouch.report.page import write_page
from deftouch.report.replay import replay_data


def write_demo(
    path: Path, wipes: Mapping[str, Episode], profiles: Mapping[str, tuple[Array, Array]], peg: Episode
) -> None:
    """`profiles` holds the prompted and the executed force of each of `wipes`."""
    wipe_replays = {
        name: replay_data(episode, centre=[-0.03, 0.0, 0.05], span=0.19, cutaway=False)
        for name, episode in wipes.items()
    }
    write_page(
        "demo.html",
        path,
        wipes={name: episode.labels["result"] for name, episode in wipes.items()},
        peg=peg.labels["result"],
        figures={
            "wipe-force": plots.prompted_against_executed(profiles),
            "peg-force": plots.insertion_force(peg),
            "peg-context": plots.inferred_context(peg),
        },
        replays={
            "wipe-replay": wipe_replays,
            "peg-replay": {"peg": replay_data(peg, centre=[0.0, 0.0, 0.012], span=0.095, cutaway=True)},
        },
    )
