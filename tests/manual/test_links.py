import re

import pytest
from steps import PAGES, ROOT


def anchors_of(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_to_one_heading(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchors_of(target).count(anchor) == 1, f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text())
    assert sorted(ROOT / name for name in listed) == sorted(ROOT.glob("docs/*.md"))


def test_the_pages_that_messages_and_comments_name_exist():
    sources = [path for folder in ("src", "examples", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert {name for name in named if not (ROOT / name).exists()} == set()
