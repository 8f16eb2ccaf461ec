"""`tfci shell` and `--shell-on-failure`."""

from support.project import files_containing
from support.terminal import Terminal

PROMPT = "tfci:"


def test_a_shell_has_the_variables_that_a_step_would(anywhere):
    typed = 'echo "$TFCI_PYTHON_VERSION|$UNDECLARED|$PWD"; exit 7'
    result = anywhere.tfci("shell", "-e", "py312", text=typed, UNDECLARED="x")
    assert (result.code, result.out) == (7, f"3.12||{anywhere.root}\n")
    assert anywhere.tfci("runs", "--json").json == []


def test_a_runs_shell_has_its_tree_its_variables_and_its_failed_command(anywhere):
    anywhere.jobs(j=["true", "cat note; echo $TFCI_LEVEL; exit 5", "true"]).commit()
    anywhere.write({"note": "then\n"}).run("j", code=1, TFCI_LEVEL="recorded")
    anywhere.write({"note": "now\n"})
    result = anywhere.tfci("shell", "last", text="touch made; cd /; again; echo $?", TFCI_LEVEL="x")
    assert (result.code, result.out) == (0, "then\nrecorded\n5\n")
    assert "command of step 'step 2'" in result.err
    assert not (anywhere.root / "made").exists()


def test_a_failure_opens_a_shell_where_it_happened(anywhere):
    run = "echo left > $TFCI_OUTPUT_DIR/a; echo ran-$((1 + ${#SIGNER})); exit 5"
    anywhere.jobs(j=[{"run": run, "secrets": ["SIGNER"]}])
    terminal = Terminal(anywhere, "run", "j", "--shell-on-failure", SIGNER="s3cret-s")
    terminal.expect("runs the command of step")
    terminal.expect(PROMPT)
    assert anywhere.tfci("show", "--json").json["status"] == "failed"
    terminal.type("[[ -t 0 ]] && cat $TFCI_OUTPUT_DIR/a; touch $TFCI_OUTPUT_DIR/b; again")
    terminal.expect("left")
    terminal.expect("ran-9")
    terminal.type("bash -c 'echo asleep-$((1)); exec sleep 600'")
    terminal.expect("asleep-1")
    terminal.type("\x03")
    terminal.expect(PROMPT)
    terminal.type("history | head -1")
    terminal.expect(run)
    terminal.type("exit 0")
    terminal.expect("tfci repro tfci1.")
    assert terminal.exit_code() == 1
    assert [each["name"] for each in anywhere.tfci("show", "--json").json["artifacts"]] == ["a"]
    assert files_containing("s3cret-s", anywhere.env["XDG_CACHE_HOME"]) == []


def test_without_a_terminal_or_a_failure_no_shell_opens(project):
    result = project.tfci("run", "--shell-on-failure", "--", "false")
    assert (result.code, "does nothing without a terminal" in result.err) == (1, True)
    assert Terminal(project, "run", "--shell-on-failure", "--", "true").exit_code() == 0
