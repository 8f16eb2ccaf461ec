"""Engines, registries and disks that fail, and runs that crowd each other."""

import json
import re
import signal
import socket
import socketserver
import sys
import tempfile

import pytest
from support.engine import import_image, private_engine, push_image, running_registry
from support.faults import after, relay, small_disk, statuses
from support.project import (
    WAIT_FOR_GO,
    Project,
    base_environment,
    finish,
    remove_sandboxes,
    wait_until,
)


def use_engine(project, engine):
    image = import_image(engine, "tfci-test:faults", ["bash", "sleep", "touch"])
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
    project.env |= {"TFCI_DOCKER_IMAGE": image}
    return project


@pytest.fixture(scope="module")
def slow_run(tmp_path_factory):
    """Its engine is stopped for 70 s, and its step is then silent for 125 s. Other tests go on."""
    top = tmp_path_factory.mktemp("slow")
    project = Project(top / "project", base_environment(top, top / "cache"))
    project.jobs(silent=["sleep 125; echo done"])
    with private_engine() as engine:
        use_engine(project, engine)
        engine.daemon.send_signal(signal.SIGSTOP)
        with after(70, lambda: engine.daemon.send_signal(signal.SIGCONT)):
            process = project.start("run", "--json", "silent")
            yield project, process
            process.kill()
        remove_sandboxes(project)


@pytest.mark.docker
def test_a_run_says_running_while_its_engine_does_not_answer(slow_run):
    project, _ = slow_run
    wait_until(lambda: statuses(project) == ["running"])
    assert project.tfci("show", "--json").json["steps"][0]["started"] is None


def test_a_cut_stream_is_an_error_even_if_the_step_then_passes(engine, in_docker):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        ends = f"{short}/relay", socket.AF_UNIX, engine.address.removeprefix("unix://")
        with relay(socketserver.ThreadingUnixStreamServer, *ends) as (address, cut):
            in_docker.jobs(j=[f"touch up; {WAIT_FOR_GO}"])
            process = in_docker.start("run", "--json", "j", DOCKER_HOST=f"unix://{address}")
            wait_until((in_docker.root / "up").exists)
            cut()
            (in_docker.root / "go").touch()
            assert finish(process).refused(125, "in the middle of the step")
            assert statuses(in_docker) == ["error"]


def test_an_engine_over_tcp_runs_steps_too(engine, in_docker):
    ends = ("127.0.0.1", 0), socket.AF_UNIX, engine.address.removeprefix("unix://")
    with relay(socketserver.ThreadingTCPServer, *ends) as ((host, port), _):
        in_docker.env |= {"DOCKER_HOST": f"tcp://{host}:{port}", "TFCI_IDLE_SECONDS": "0"}
        record = in_docker.jobs(j=["echo one", "echo two; exit 4"]).run("j", code=1)
    assert (in_docker.log(), record["steps"][1]["exit_code"]) == ("one\ntwo\n", 4)


@pytest.mark.docker
def test_an_engine_that_dies_under_a_step_is_an_error_and_the_next_run_works(project):
    with private_engine() as engine:
        use_engine(project, engine).jobs(j=[f"touch up; {WAIT_FOR_GO}"])
        process = project.start("run", "j")
        wait_until((project.root / "up").exists)
        engine.daemon.kill()
        engine.daemon.wait()
        (project.root / "go").touch()
        assert finish(process).refused(125, "in the middle of the step")
        engine.start()
        assert project.run("j", TFCI_IDLE_SECONDS="0")["sandbox"]["reused"] is False
        assert (statuses(project), engine.api.containers(all=True)) == (["passed", "error"], [])


def test_a_registry_that_drops_connections_is_retried_and_a_missing_image_is_not(
    engine, in_docker, tmp_path
):
    record_says_retried = lambda: any(  # noqa: E731
        json.loads(path.read_bytes())["retries"] for path in in_docker.state.rglob("record.json")
    )
    with running_registry(tmp_path) as registry:
        push_image(engine, f"{registry}/base:1", "one")
        ends = ("127.0.0.1", 0), socket.AF_INET, ("127.0.0.1", int(registry.partition(":")[2]))
        with relay(socketserver.ThreadingTCPServer, *ends, record_says_retried) as (
            (host, port),
            _,
        ):
            name = f"{host}:{port}/base:1"
            record = in_docker.run(
                "--", "sleep", "0", TFCI_DOCKER_IMAGE=name, TFCI_IDLE_SECONDS="0"
            )
            engine.api.remove_image(name, force=True)
        assert [f"cannot pull {name}" in each["message"] for each in record["retries"]] == [True]
        missing = in_docker.run("--", "true", code=125, TFCI_DOCKER_IMAGE=f"{registry}/gone")
        assert missing["retries"] == []


def test_a_channel_that_times_out_is_retried_twice_and_is_then_an_error(locked, channel):
    impatient = "from tfci.toolchain import conda; from tfci.run import retries; "
    impatient += (
        "from tfci.cli.main import main; conda.STALL_SECONDS, retries.PAUSES = 1, (0, 0); main()"
    )
    program = [sys.executable, "-I", "-c", impatient]
    channel.open_for_downloads.clear()
    result = finish(locked.start("run", "--json", "--", "true", program=program))
    assert result.refused(125, "timed out")
    assert (result.json["status"], len(result.json["retries"])) == ("error", 2)
    assert "retried" in locked.tfci("show").out
    channel.open_for_downloads.set()
    for channel.outage, retries in ((503, 2), (404, 0)):
        result = finish(locked.start("run", "--json", "--", "true", program=program))
        assert (result.code, len(result.json["retries"])) == (125, retries)
    channel.outage = None
    assert locked.run("--", "hello-tool")["retries"] == []


@pytest.fixture
def disk(project, tmp_path):
    """It has the records and the cache."""
    with small_disk(tmp_path / "disk") as mounted:
        project.env |= {
            f"XDG_{kind}_HOME": f"{mounted.folder}/{kind}" for kind in ("STATE", "CACHE")
        }
        yield mounted


def test_a_disk_that_fills_under_a_run_spoils_no_record(project, disk):
    first = project.run("--", "true")
    process = project.jobs(j=[f"touch up; {WAIT_FOR_GO}; seq 99999"]).start("run", "j")
    wait_until((project.root / "up").exists)
    disk.fill()
    (project.root / "go").touch()
    assert finish(process).refused(125, "No space left", "`tfci clean`")
    assert project.tfci("show", first["id"], "--json").json == first
    assert project.tfci("run", "--", "true").refused(125, "No space left")
    assert project.tfci("clean").code == 0
    disk.free()
    project.run("j")
    last, *between, first = statuses(project)
    assert (last, first) == ("passed", "passed")
    assert between and {*between} <= {"error", "interrupted"}
    assert len(list(disk.folder.glob("STATE/tfci/*/runs/*"))) == len(between) + 2


def test_a_disk_that_fills_at_any_point_of_an_install_is_repaired_by_the_next_run(disk, locked):
    for pages in (4, 9, 14, 22, 30):
        assert locked.tfci("clean", "--caches").code == 0
        disk.fill(but=pages * 4096)
        assert locked.tfci("run", "--", "hello-tool").refused(125, "No space left")
        disk.free()
        assert re.fullmatch(
            r"hello 1 .+\nhelper 1 .+\n", locked.output_of("hello-tool; helper-tool")
        )
        assert list(disk.folder.glob("CACHE/tfci/toolchains/*draft*")) == []
    assert "running" not in statuses(locked)


def test_twenty_runs_at_once_keep_their_logs_and_artifacts_apart(anywhere):
    step = f"touch up/$N; {WAIT_FOR_GO}; for i in {{1..200}}; do echo $N; done"
    step += "; echo $N >$TFCI_OUTPUT_DIR/same; touch $TFCI_OUTPUT_DIR/only-$N"
    anywhere.jobs(j={"steps": [step], "pass_env": ["N"]}).write({"up/.keep": ""}).commit()
    runs = [
        anywhere.start("run", "--json", "j", N=str(n), TFCI_IDLE_SECONDS="0") for n in range(20)
    ]
    wait_until(lambda: len(list(anywhere.root.glob("up/[0-9]*"))) == 20)
    (anywhere.root / "go").touch()
    for number, result in enumerate(map(finish, runs)):
        assert result.code == 0, result.err
        folder = anywhere.run_folder(result.json)
        assert (folder / "script.log").read_text() == f"{number}\n" * 200
        assert {each["name"] for each in result.json["artifacts"]} == {"same", f"only-{number}"}
        assert (folder / "artifacts/same").read_text() == f"{number}\n"
    assert len(set(anywhere.log().split())) == 1


@pytest.mark.docker
def test_a_slow_engine_and_a_silent_step_both_finish(slow_run):
    project, process = slow_run
    result = finish(process)
    assert (result.code, result.json["sandbox"]["kind"]) == (0, "docker"), result.err
    assert project.log() == "done\n"
