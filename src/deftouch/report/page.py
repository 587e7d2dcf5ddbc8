"""Fills a template in, and writes it as one file that needs no network."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from deftouch.core.errors import DeftouchError
from deftouch.data.staging import replace_text

SIGNATURE = '<meta name="generator" content="deftouch">'


def require_replaceable(path: Path) -> None:
    """A page of our own may be written again; any other file is the user's."""
    if path.parent.is_file():
        raise DeftouchError(f"{path.parent} is a file. Choose a folder.")
    if path.exists() and SIGNATURE.encode() not in path.read_bytes():
        raise DeftouchError(f"{path} exists and is not a page that deftouch wrote. Choose another folder.")


def render_page(template: str, plotly: str = "", **values: Any) -> str:
    environment = Environment(loader=PackageLoader("deftouch.report"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(signature=SIGNATURE, plotly=plotly, **values)


def write_page(template: str, path: Path, **values: Any) -> None:
    require_replaceable(path)
    html = render_page(template, plotly=get_plotlyjs(), **values)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        replace_text(path, html)
    except OSError as error:
        raise DeftouchError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
