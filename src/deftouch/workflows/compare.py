"""Compare evaluations, each with the first."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deftouch.core.errors import DeftouchError
from deftouch.evaluation.comparison import MEASURES, Evaluation, compare_to
from deftouch.evaluation.results import Result
from deftouch.report.comparison import write_comparison

type Source = Result | str | Path


def compare(results: Sequence[Source] | Mapping[str, Source], out: str | Path | None = None) -> dict[str, Any]:
    """`results` are what `eval` or `run` wrote, or what `evaluate` returned. `out` gets the page and its files."""
    if isinstance(results, str | Path) or len(results) < 2:
        raise DeftouchError(
            "A comparison needs two or more evaluations. The first is what the others are held against."
        )
    if isinstance(results, Mapping):
        named = list(results.items())
    else:
        named = [(f"result {at}" if isinstance(one, Result) else str(one), one) for at, one in enumerate(results, 1)]
    base, *others = (_evaluation(name, source) for name, source in named)
    found = [compare_to(base, other) for other in others]
    comparison = {
        "base": base.name,
        "simulated": all(one.settings.get("simulated") for one in (base, *others)),
        "differences": [row for name in MEASURES for rows, _ in found for row in rows if row["measure"] == name],
        "notes": [note for _, notes in found for note in notes],
    }
    return comparison | {"files": [] if out is None else list(map(str, write_comparison(comparison, Path(out))))}


def _evaluation(name: str, source: Source) -> Evaluation:
    if isinstance(source, Result):
        return Evaluation.of(name, source.summary())
    return Evaluation.read(Path(source))._replace(name=name)
