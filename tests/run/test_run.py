"""Running jobs, scripts and commands, the same in Docker and on the host."""

import hashlib
import os
import pty
import subprocess

import pytest
from support.project import TFCI, WAIT_FOR_GO, finish, wait_until


def test_steps_run_in_order_and_stop_at_a_failure(anywhere):
    anywhere.jobs(j=["echo one; echo two >&2", {"name": "bad", "run": "exit 7"}, "echo never"])
    record = anywhere.run("j", code=1)
    assert (record["job"], record["status"]) == ("j", "failed")
    steps = [(step["name"], step["status"], step["exit_code"]) for step in record["steps"]]
    assert steps == [("step 1", "passed", 0), ("bad", "failed", 7), ("step 3", "skipped", None)]
    assert anywhere.log() == "one\ntwo\n"


@pytest.mark.parametrize(
    "command", ["exit 125", "exit 130", "false | true", "false\ntrue", "kill -9 $$"]
)
def test_any_failure_of_a_step_exits_1(anywhere, command):
    assert anywhere.jobs(j=[command]).run("j", code=1)["status"] == "failed"


def test_a_command_keeps_its_words_and_runs_in_the_root(project):
    inside = project.write({"sub/file": ""}).at(project.root / "sub")
    inside.run("--", "bash", "-c", 'printf "%s|" "$PWD" "$@"', "-", "a b", "$HOME", "*", "--json")
    assert project.log() == f"{project.root}|a b|$HOME|*|--json|"


def test_a_script_runs_with_or_without_its_run_bit(project):
    project.write({"my scripts/a.sh": "#!/bin/sh\necho a\n", "b.sh": "echo b\n"})
    assert project.run("my scripts/a.sh")["job"] == "my scripts/a.sh"
    assert project.log() == "a\n"
    project.at(project.root / "my scripts").run("../b.sh")
    assert project.log() == "b\n"


def test_a_script_with_crlf_is_refused_by_name(project):
    project.write({"a.sh": b"#!/bin/sh\r\necho a\r\n"})
    assert project.tfci("run", "a.sh").refused(2, "a.sh:1", "CRLF")


def test_a_dry_run_changes_nothing(project):
    project.jobs(j=["touch ran"]).commit()
    plan = project.write({"new": "untracked"}).run("--dry-run", "j", TFCI="py311")
    assert (plan["job"], plan["envs"], plan["steps"][0]["name"]) == ("j", ["py311"], "step 1")
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "ci", "new"]
    assert not project.state.exists()


def test_artifacts_are_this_runs_files_with_their_hashes(anywhere):
    make = 'cd "$TFCI_OUTPUT_DIR"; mkdir d; echo $N >$N.whl; echo x >d/$N.txt; echo y >other'
    anywhere.jobs(j={"steps": [make], "artifacts": ["*.whl", "d"], "pass_env": ["N"]})
    anywhere.run("j", N="1")
    record = anywhere.run("j", N="2")
    assert [each["name"] for each in record["artifacts"]] == ["2.whl", "d/2.txt"]
    assert record["artifacts"][0]["sha256"] == hashlib.sha256(b"2\n").hexdigest()
    assert record["variables"]["TFCI_OUTPUT_DIR"] == "build_output"
    assert (anywhere.root / "build_output/2.whl").read_text() == "2\n"
    assert (anywhere.run_folder(record) / "artifacts/2.whl").read_text() == "2\n"


def test_a_link_out_of_the_output_folder_or_a_glob_without_a_match_warns(project):
    make = 'cd "$TFCI_OUTPUT_DIR"; ln -s /etc/passwd out.so; echo x >a.so.1; ln -s a.so.1 a.so'
    make += "; ln -s loop.so loop.so"
    record = project.jobs(j={"steps": [make], "artifacts": ["*.so", "*.whl"]}).run("j")
    assert [each["name"] for each in record["artifacts"]] == ["a.so"]
    assert "out.so links to outside" in record["warnings"][0]
    assert "'*.whl'" in record["warnings"][1]


def test_git_status_does_not_see_the_output_folder(project):
    project.commit()
    record = project.run("--", "bash", "-c", "touch $TFCI_OUTPUT_DIR/a", TFCI_OUTPUT_DIR="o/ut")
    assert (record["artifacts"][0]["name"], record["warnings"]) == ("a", [])
    assert (project.root / "o/ut/script.log").exists()
    assert project.git("status", "--porcelain") == ""


def test_the_root_cannot_be_the_output_folder(project):
    assert project.tfci("run", "--", "true", TFCI_OUTPUT_DIR=".").refused(2, "output folder")


def test_concurrent_runs_keep_their_outputs_apart(anywhere):
    step = f'touch "$TFCI_OUTPUT_DIR/$N" $N.up; {WAIT_FOR_GO}; echo $N'
    anywhere.jobs(j={"steps": [step], "pass_env": ["N"]})
    runs = {name: anywhere.start("run", "--json", "j", N=name) for name in "abc"}
    wait_until(lambda: len(list(anywhere.root.glob("*.up"))) == 3)
    assert [each["status"] for each in anywhere.tfci("runs", "--json").json] == ["running"] * 3
    (anywhere.root / "go").touch()
    for name, process in runs.items():
        record = finish(process).json
        assert [each["name"] for each in record["artifacts"]] == [name]
        assert (anywhere.run_folder(record) / "script.log").read_text() == f"{name}\n"


def test_all_output_arrives_byte_for_byte(anywhere):
    data = os.urandom(3 << 20)
    anywhere.write({"data": data}).run("--", "cat", "data")
    assert os.fsencode(anywhere.log()) == data


def test_output_is_live_and_plain_in_a_pipe(anywhere):
    process = anywhere.jobs(j=[f"echo early; {WAIT_FOR_GO}"]).start("run", "j")
    seen = b""
    while not seen.endswith(b"early\n"):
        seen += process.stdout.readline()
    (anywhere.root / "go").touch()
    result = finish(process)
    assert "passed in" in result.out
    assert "\x1b" not in seen.decode() + result.out


def test_a_reader_that_leaves_does_not_spoil_the_run(project):
    process = project.start("run", "--", "seq", "200000")
    process.stdout.close()
    assert process.wait() == 0
    assert process.stderr.read() == b""
    assert project.log().endswith("200000\n")


def test_a_terminal_gets_colour_and_users_text_stays_text(project):
    project.jobs(j=[{"name": "[/red]x", "run": "echo '[bold]a[/]'; printf unfinished"}])
    ours, theirs = pty.openpty()
    terminal = {"stdout": theirs, "stderr": theirs, "env": project.env | {"TERM": "xterm"}}
    process = subprocess.Popen([*TFCI, "run", "j"], cwd=project.root, **terminal)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError, match="Input/output"):  # noqa: PTH123
        while True:
            shown += screen.read(4096)
    assert process.wait() == 0
    for text in (b"\x1b[1;32mpassed", b"[/red]x", b"[bold]a[/]\r\n", b"unfinished\r\n"):
        assert text in shown
