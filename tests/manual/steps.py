"""The commands, code and files that a page shows, in its order."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SHELLS = ("", "sh", "bash")


@dataclass(frozen=True)
class Step:
    page: str
    kind: str
    """'command', or a fenced block's language."""
    text: str
    saved_as: str | None = None
    """The file that the paragraph above names last, before its closing colon."""

    @property
    def words(self):
        return shlex.split(self.text, comments=True)


def steps_of(page):
    steps, paragraph = [], ""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "inline":
            paragraph = token.content
        elif token.type == "fence" and token.info not in SHELLS:
            named = re.search(r"\sas `([\w.-]+)`:$", paragraph)
            steps.append(Step(page.name, token.info, token.content, named and named[1]))
        elif token.type in ("code_block", "fence") and not _is_diagram_or_header(token.content):
            lines = token.content.replace("\\\n", " ").splitlines()
            steps += [Step(page.name, "command", line) for line in lines if shlex.split(line, comments=True)]
    return [step for step in steps if step.kind != "text"]


def mentions_of(page):
    """Each span of code within prose or a table."""
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    return [span.content for token in tokens for span in token.children or () if span.type == "code_inline"]


def _is_diagram_or_header(block):
    return " -> " in block or re.fullmatch(r"\w+(,\w+)+\n", block)
