"""`tfci shell` and `--shell-on-failure`."""

from support.clones import TRUST, another_user, push_to_new_remote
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


def test_a_shell_at_the_failure_has_what_the_earlier_steps_left(anywhere):
    steps = [
        'echo built >$TFCI_OUTPUT_DIR/a; echo ID=7 >>"$TFCI_ENV_FILE"',
        {
            "run": "touch $TFCI_OUTPUT_DIR/b; exit 5",
            "env": {"MODE": "x"},
            "working_directory": "ci",
        },
    ]
    anywhere.jobs(j=steps).commit()
    anywhere.run("j", code=1)
    typed = (
        'echo "got $(cat $TFCI_OUTPUT_DIR/*) $ID $MODE ${PWD##*/}"; [[ ! -e $TFCI_OUTPUT_DIR/b ]]'
    )
    result = anywhere.tfci("shell", "last", "--at-failure", text=typed)
    assert (result.code, result.out.splitlines()[-1]) == (0, "got built 7 x ci")
    assert anywhere.tfci("shell", "last", text=typed).out == "got   x ci\n"
    assert len(anywhere.tfci("runs", "--json").json) == 1


def test_a_shell_at_the_failure_says_if_there_is_none_or_an_earlier_one(project, tmp_path):
    project.jobs(j=[f"[[ ! -e {tmp_path}/broken ]]", "exit 5"], fine=["true"]).commit()
    project.run("j", code=1)
    (tmp_path / "broken").touch()
    assert "'step 1' fails here" in project.tfci("shell", "last", "--at-failure", text="").err
    project.run("fine")
    assert project.tfci("shell", "last", "--at-failure").refused(2, "no step of that run")


def test_added_tools_are_for_that_shell_alone_also_with_anothers_bundle(locked, channel, tmp_path):
    channel.add("helper", "2")
    channel.add("debugger", "1", depends=["helper >=2"])
    push_to_new_remote(locked.jobs(j=["exit 5"])).run("j", code=1)
    bundle, laptop = locked.export(tmp_path / "run.zip"), another_user(locked, tmp_path / "laptop")
    laptop.env["TFCI_TOOLS_CHANNEL"] = channel.url
    typed = "debugger-tool; helper-tool"
    result = laptop.tfci("shell", bundle, *TRUST, "--with=debugger", text=typed)
    assert [line.split()[:2] for line in result.out.splitlines()] == [
        ["debugger", "1"],
        ["helper", "1"],
    ]
    assert laptop.git("status", "--short") == ""
    assert (
        "debugger-tool: command not found" in laptop.tfci("shell", bundle, *TRUST, text=typed).err
    )
    assert locked.tfci("shell", "--with=helper", text="helper-tool").out.startswith("helper 2")
    assert locked.tfci("shell", "--with=debugger,absent").refused(2, "--with", "absent")


def test_an_added_tool_runs_in_the_assembled_image(with_toolchain):
    result = with_toolchain.tfci("shell", "--with=jq,less", text="jq -n 1+2; less --version")
    assert (result.code, result.out.split()[:2]) == (0, ["3", "less"]), result.err
    assert "in Docker" in result.err
