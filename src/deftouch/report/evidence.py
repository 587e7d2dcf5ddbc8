"""What a trial's recording holds on why it ended as it did, in words."""

from typing import NamedTuple

from deftouch.core.arrays import norm
from deftouch.core.episode import Episode

DOUBTS = {
    "gives_way": "the part sank further when pressed",
    "forced": "the trial came too near the force limit to tell",
    "no_walls": "pushed sideways, the part met no wall",
    "too_shallow": "the part lies less than its depth below the mouth",
    "too_deep": "the part lies more than its depth below the mouth",
    "stuck": "the part could not be drawn out to feel the rim",
    "not_turned": "the nut was turned by less than half a turn",
    "seized": "the nut took too much torque to turn",
    "lifts_off": "unscrewed by half a turn, the nut did not hold a pull",
    "wrong_lead": "the nut did not rise and sink by its thread's lead",
    "guard_tripped": "the tool was stopped first",
}
SCORES = {
    "time_s": "Took {:.1f} s",
    "peak_force_n": "Peak force over 10 ms: {:.1f} N",
    "depth_mm": "Ended {:.1f} mm below the target",
    "coverage": "Wiped {:.0%} of the region",
    "stroke_mm": "Stroke: {:.0f} mm",
    "prompt_force_n": "Prompted: {:.1f} N",
    "executed_force_n": "Pressed: {:.1f} N",
    "prompt_angle_deg": "Prompted: {:.0f}°",
    "turned_deg": "Turned: {:.0f}°",
    "late_actions": "Late actions: {}",
}


class Evidence(NamedTuple):
    detail: str
    """What a driver or a server said of the stop."""
    doubt: str
    scores: list[str]


def evidence_of(episode: Episode) -> Evidence:
    if not isinstance(result := episode.labels.get("result"), dict):
        return Evidence("", "", [])
    scores = [text.format(result[name]) for name, text in SCORES.items() if isinstance(result.get(name), int | float)]
    if "true_tip" in episode.streams:
        tip = episode.streams["true_tip"].values * 1e3
        nearest, depth = norm(tip[:, :2]).min(), max(0.0, -tip[:, 2].min())
        scores.append(f"In truth, the tip got within {nearest:.1f} mm of the axis, and {depth:.1f} mm below the mouth")
    doubt = str(result.get("doubt") or "")
    return Evidence(str(result.get("detail") or ""), f"{DOUBTS[doubt]} ({doubt})" if doubt in DOUBTS else doubt, scores)
