"""Completion, typed into real shells."""

import subprocess

import pytest
from support.programs import need_program
from support.terminal import Terminal

JOBS = """
    jobs:
      wheel: {steps: [{run: "true"}]}
      "w$(touch planted)": {steps: [{run: "true"}]}
    matrices:
      nightly: {jobs: [wheel]}
"""


@pytest.fixture
def typing(project, tfci_on_path):
    return project.write({"ci/jobs.yaml": JOBS, "ci/envs/own": "touch evaluated", "script.sh": ""})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tfci d", ["dashboard", "diff", "doctor"]),
        ("tfci run ", ["wheel"]),
        ("tfci run --dry", ["--dry-run"]),
        ("tfci run --dry-run w", ["wheel"]),
        ("tfci run -e py311,o", ["py311,own"]),
        ("tfci env --envs=own,o", []),
        ("tfci matrix ", ["nightly"]),
        ("tfci init --kind=c", ["--kind=cargo", "--kind=cmake"]),
        ("tfci run -- w", []),
    ],
)
def test_the_words_that_fit(typing, line, words):
    assert typing.tfci("completion", "bash", f"--line={line}").out.split() == words
    assert not (typing.root / "evaluated").exists()


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        (["bash", "--norc"], 'eval "$(tfci completion bash)"'),
        (["zsh", "-f"], 'autoload compinit; compinit -u -D; eval "$(tfci completion zsh)"'),
    ],
    ids=["bash", "zsh"],
)
def test_tab_completes_a_command_envs_and_a_job(typing, shell, setup):
    need_program(shell[0])
    terminal = Terminal(typing, program=shell, TERM="xterm")
    terminal.type(f"{setup}; echo $((40 + 2))")
    terminal.expect("42")
    terminal.type("tfci ru\t --envs=no_d\t,ow\t --dry\t wh\t")
    terminal.expect("Commands")
    terminal.type("tfci run -e no_d\t,ow\t --dry-run scr\t")
    assert "no_docker,own" in terminal.expect("Commands")
    terminal.type("exit")
    assert terminal.exit_code() == 0


def test_fish_offers_the_same(typing):
    ask = "tfci completion fish | source"
    ask += "; complete -C 'tfci run -e py311,ow'; complete -C 'tfci run scr'"
    command = [need_program("fish"), "--no-config", "-c", ask]
    done = subprocess.run(command, cwd=typing.root, env=typing.env, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["py311,own", "script.sh"], "")


def test_an_unknown_shell_is_refused(project):
    assert project.tfci("completion", "csh").refused(2, "invalid choice", "bash")
