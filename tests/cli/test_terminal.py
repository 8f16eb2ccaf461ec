"""What a person sees on a terminal, and what a log keeps."""

import re

import pytest
from support.terminal import Terminal

from tfci.cli.arguments import COMMANDS

FAILS = "echo 'error: the sum is 3'; seq -f 'cleaning up %g' 40; exit 1"


def on_a_terminal(project, *arguments, **env):
    """Its lines, without colours."""
    shown = Terminal(project, *arguments, **env).to_the_end()
    return re.sub(r"\x1b\[[\d;?]*\w", "", shown).splitlines()


def repro_lines(lines):
    return [line for line in lines if "tfci repro tfci1." in line]


@pytest.mark.parametrize("term", ["xterm", "dumb"])
@pytest.mark.parametrize("command", [("run", "j"), ("repro", "last"), ("show",)])
def test_a_terminal_gets_the_repro_line_once_as_its_last_line(project, command, term):
    project.jobs(j=[FAILS]).commit()
    project.run("j", code=1)
    lines = on_a_terminal(project, *command, TERM=term)
    assert repro_lines(lines) == lines[-1:]


def test_an_error_comes_before_the_repro_line_on_a_terminal(project):
    project.jobs(j=["true"]).commit()
    *_, error, hint, last = on_a_terminal(
        project, "run", "j", TFCI_DOCKER_ENABLE="1", TFCI_DOCKER_IMAGE="none"
    )
    assert (error[:6], hint[:5], repro_lines([last])) == ("error:", "hint:", [last])


def test_a_terminal_gets_a_failed_cells_repro_line_once(project):
    project.write(
        {"ci/jobs.yaml": "jobs: {j: {steps: [run: 'false']}}\nmatrices: {m: {jobs: [j]}}"}
    )
    assert len(repro_lines(on_a_terminal(project, "matrix", "m", "--logs"))) == 1


def test_a_pipe_gets_the_repro_line_before_the_steps_too(project):
    project.jobs(j=[FAILS]).commit()
    lines = project.tfci("run", "j").out.splitlines()
    before_the_steps = lines[: lines.index("error: the sum is 3")]
    assert len(repro_lines(before_the_steps)) == 1
    assert repro_lines(lines)[1:] == lines[-1:]


@pytest.mark.parametrize("command", [("show",), ("matrix", "m")])
def test_the_failures_message_comes_before_the_end_of_the_log(project, command):
    jobs = f'jobs: {{j: {{steps: [run: "{FAILS}"]}}}}\nmatrices: {{m: {{jobs: [j]}}}}'
    project.write({"ci/jobs.yaml": jobs}).run("j", code=1)
    failure, _, end = project.tfci(*command).out.partition("End of the log")
    assert ("| error: the sum is 3" in failure, "| cleaning up 40" in end) == (True, True)


def test_the_help_has_each_command_in_one_group_and_fits_a_terminal(project):
    text = project.tfci("--help").out
    groups = dict(re.findall(r"(?m)^([A-Z].*):\n((?:  .*\n)+)", text))
    listed = [line.split()[0] for group in groups.values() for line in group.splitlines()]
    assert listed == list(COMMANDS)
    assert "  repro " in groups["Find the cause of a failure"]
    assert max(map(len, text.splitlines())) <= 80
