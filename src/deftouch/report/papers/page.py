"""A reproduction's page, with its pictures as files of their own too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deftouch.data.staging import replace_text
from deftouch.report.page import render_page, require_replaceable
from deftouch.report.papers import corma, ctp
from deftouch.report.papers.cells import read_results

PAPERS = {"corma": ("CoRMA", corma.tables), "ctp": ("CTP", ctp.tables)}
KEYS = {"corma": corma.KEY, "ctp": ctp.KEY}


def write_reproduction(paper: str, out: Path, cells: Sequence[str], *, quick: bool) -> Path:
    from deftouch.report.papers.pictures import pictures_of

    require_replaceable(path := out / "report.html")
    (title, tables), results = PAPERS[paper], read_results(out)
    pictures = pictures_of(results)
    for name, picture in pictures.items():
        replace_text(out / f"{name}.svg", picture)
    shown: dict[str, Any] = {"tables": tables(results).values(), "pictures": pictures.values()}
    shown |= {"done": len(results.keys() & cells), "total": len(cells), "key": KEYS[paper], "quick": quick}
    replace_text(path, render_page("reproduction.html", paper=title, **shown))
    return path
