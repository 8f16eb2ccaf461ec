"""The manual's links, its commands and its length."""

import re
import shlex

from support.manual import blocks
from support.project import REPOSITORY

from tfci.cli.arguments import parse

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
MOST_WORDS = 12_000


def test_every_link_leads_to_a_file_and_a_heading():
    dead = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {file}#{anchor}")
    assert dead == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\((docs/[\w./-]+)", PAGES[0].read_text())
    assert {*PAGES[1:]} - {REPOSITORY / each for each in linked} == set()


def test_each_page_that_the_code_names_exists():
    files = [*REPOSITORY.glob("tfci/**/*.py"), *REPOSITORY.glob("benchmarks/*.py")]
    named = {name for each in files for name in re.findall(r"docs/[\w/-]+\.md", each.read_text())}
    assert named and {REPOSITORY / name for name in named} <= {*PAGES}


def test_every_command_has_options_that_exist():
    lines = [line for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()]
    commands = [
        found[1] for line in lines if (found := re.match(r"(?:\S+=\S+ )*(?:ci/)?tfci (.*)", line))
    ]
    assert len(commands) > 50
    for command in commands:
        parse(shlex.split(command.partition(" -- ")[0], comments=True), None)


def test_the_pages_that_are_read_through_are_short():
    read_through = [page for page in PAGES if page.parent.name != "reference"]
    assert sum(len(page.read_text().split()) for page in read_through) <= MOST_WORDS
