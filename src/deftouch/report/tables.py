"""A table of text, for a page, a spreadsheet or a paper."""

import csv
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " "}
)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def as_csv(self) -> str:
        """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

        def inert(cell: Any) -> Any:
            return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

        csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in (self.header, *self.rows))
        return text.getvalue()

    def as_latex(self) -> str:
        """A tabular, which needs no package."""
        header, *rows = (
            " & ".join(str(cell).translate(_LATEX) for cell in row) + r" \\" for row in (self.header, *self.rows)
        )
        start = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])
