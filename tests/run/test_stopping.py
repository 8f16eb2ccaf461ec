"""Time-outs, signals and killed runs leave nothing running."""

import itertools
import os
import signal

import pytest
from support.project import WAIT_FOR_GO, command_lines, finish, wait_until

_numbers = itertools.count()


@pytest.fixture
def nap():
    """A command line that no other process has."""
    return f"sleep 600.{os.getpid()}{next(_numbers):03}"


def stubborn(nap):
    """Ignores signals, and leaves its group, its session and its variables behind."""
    return f"trap '' INT TERM HUP; setsid {nap} & (env -i {nap} &); {nap}"


def count(nap):
    return command_lines().count(nap)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name
)
def test_a_signal_lets_the_step_clean_up_and_records_the_interruption(anywhere, nap, number):
    step = f"trap 'echo cleaning; exit 0' INT; touch $TFCI_OUTPUT_DIR/partial; setsid {nap} & {nap}"
    process = anywhere.jobs(j=[step, "echo never"]).start("run", "--json", "j")
    wait_until(lambda: count(nap) == 2)
    process.send_signal(number)
    result = finish(process)
    assert (result.code, result.json["status"], count(nap)) == (130, "interrupted", 0)
    assert [step["status"] for step in result.json["steps"]] == ["interrupted", "skipped"]
    assert [each["name"] for each in result.json["artifacts"]] == ["partial"]
    assert anywhere.log() == "cleaning\n"


def test_a_step_that_ignores_signals_is_killed_however_many_arrive(anywhere, nap):
    process = anywhere.jobs(j=[stubborn(nap)]).start("run", "j")
    wait_until(lambda: count(nap) == 3)
    wait_until(lambda: process.terminate() or process.poll() is not None)
    assert (finish(process).code, count(nap)) == (130, 0)
    assert anywhere.tfci("show", "--json").json["status"] == "interrupted"


def test_a_time_limit_fails_the_step(anywhere, nap):
    result = anywhere.jobs(j=[{"run": f"setsid {nap} & {nap}", "timeout": "1s"}]).tfci("run", "j")
    assert (result.code, count(nap)) == (1, 0)
    assert "timed out after 1s" in result.out
    assert anywhere.tfci("show", "--json").json["steps"][0]["limit_hit"] == "time"


def test_a_step_can_signal_its_group_and_list_processes(in_docker):
    script = "#!/bin/bash\ntrap '' TERM; kill 0; cat /proc/[0-9]*/cmdline; exit 7"
    record = in_docker.write({"a.sh": script}).run("a.sh", code=1)
    assert record["steps"][0]["exit_code"] == 7
    assert "bazel" not in in_docker.log()


def test_a_background_process_lives_until_the_run_ends(anywhere, nap):
    anywhere.jobs(j=[f"{nap} & echo $! >pid; setsid {nap} & env -i {nap} &", "kill -0 $(<pid)"])
    assert anywhere.run("j")["status"] == "passed"
    assert count(nap) == 0


def test_the_next_command_ends_a_killed_run_and_leaves_a_live_one_alone(anywhere, nap):
    anywhere.jobs(killed=[stubborn(nap)], live=[f"touch up; {WAIT_FOR_GO}"])
    killed, live = anywhere.start("run", "killed"), anywhere.start("run", "live")
    wait_until(lambda: count(nap) == 3 and (anywhere.root / "up").exists())
    killed.kill()
    finish(killed)
    assert count(nap) == 3

    runs = anywhere.tfci("runs", "--json").json
    assert {run["job"]: run["status"] for run in runs} == {
        "killed": "interrupted",
        "live": "running",
    }
    assert count(nap) == 0
    (anywhere.root / "go").touch()
    assert finish(live).code == 0


def test_an_interrupt_ends_a_hanging_env(project, nap):
    process = project.write({"ci/envs/slow": nap}).start("env", TFCI="slow")
    wait_until(lambda: count(nap) == 1)
    process.terminate()
    assert finish(process).refused(130, "interrupted")
    wait_until(lambda: count(nap) == 0)
