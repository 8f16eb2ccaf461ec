"""docs/reference/options.md is made from the code."""

import pytest
from support.project import REPOSITORY

from tfci.cli.arguments import actions_of, parsers
from tfci.config.keys import FILE, SECTIONS


def table(heading, rows):
    cells = ((f"`{name}`".replace("|", "\\|"), text) for name, text in rows)
    return [f"| {heading} | Meaning |", "|---|---|", *(f"| {a} | {b} |" for a, b in cells), ""]


def spelling(action):
    value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
    if not action.option_strings:
        return f"[{value}]" if action.nargs in ("?", "*") else value
    return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")


def test_the_reference_matches_the_code(assert_matches_file):
    page = REPOSITORY / "docs/reference/options.md"
    lines = ["## ci/jobs.yaml", ""]
    for section in (FILE, *SECTIONS.values()):
        rows = ((n, key.meaning + " Required." * key.required) for n, key in section.keys.items())
        lines += table(section.title, rows)
    for name, parser in parsers()[1].items():
        own = [each for each in actions_of(parser) if each.dest not in ("help", "json")]
        assert all(each.help for each in own)
        lines += [
            f"## tfci {name}",
            "",
            f"{parser.description[0].upper()}{parser.description[1:]}.",
            "",
        ]
        lines += table("Argument", ((spelling(each), each.help) for each in own)) if own else []
    assert_matches_file(page, page.read_text().partition("## ")[0] + "\n".join(lines))


def test_the_page_on_commands_names_each_one():
    text = (REPOSITORY / "docs/reference/commands.md").read_text()
    assert [name for name in parsers()[1] if f"`tfci {name}" not in text] == []


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_need_no_working_folder(project, option):
    project.launcher = ("bash", "-c", 'mkdir gone; cd gone; rmdir ../gone; exec "$@"', "-")
    result = project.tfci(option)
    assert (result.code, "tfci" in result.out) == (0, True), result.err
