"""What recorded trials say of themselves, and what they add up to (CoRMA, Appendix B)."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from deftouch.core.arrays import run_edges
from deftouch.core.episode import Episode
from deftouch.evaluation.causes import CAUSES, GUARD_CAUSES
from deftouch.evaluation.intervals import wilson_interval


def outcome_of(recording: Episode) -> dict[str, Any]:
    """Its result and the guard's part in it, or nothing for a recording that is no trial."""
    if not isinstance(result := recording.labels.get("result"), dict):
        return {}
    outcome = {key: result[key] for key in ("success", "insertion_verified", "cause", "doubt") if key in result}
    if cause := result.get("cause"):
        outcome["explanation"] = CAUSES.get(cause, str(cause)) + ", and time ran out" * bool(result.get("timed_out"))
    events = []
    if (trimmed := recording.streams.get("trimmed")) is not None:
        times = trimmed.time[run_edges(trimmed.values > 0).clip(max=len(trimmed.time) - 1)]
        events = [{"event": "trimmed", "from_s": start, "to_s": stop} for start, stop in times.tolist()]
    if cause in GUARD_CAUSES:
        end = float(recording.labels.get("stop", {}).get("time_s", recording.streams["wrench"].time[-1]))
        events.append({"event": cause, "from_s": end, "to_s": end})
    return outcome | {"guard_events": events, "simulated": bool(recording.labels.get("simulated"))}


def account(outcomes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A trial that ended without a verified insertion counts against the verified rate, whatever the reason."""
    totals: dict[str, Any] = {"trials": len(outcomes), "simulated": any(one["simulated"] for one in outcomes)}
    for key, count, interval in (("success", "successes", "ci95"), ("insertion_verified", "verified", "verified_ci95")):
        if any(key in one for one in outcomes):
            totals[count] = sum(bool(one.get(key)) for one in outcomes)
            totals[interval] = list(wilson_interval(totals[count], len(outcomes)))
    return totals | {"failures": dict(Counter(one["cause"] for one in outcomes if one.get("cause")).most_common())}
