"""Servers beside a job's steps."""

import json
import signal
import socket

import docker
import pytest
from support.clones import TRUST, another_user, push_to_new_remote
from support.engine import RealEngine, import_image, podman_service, running_registry
from support.manual import assert_shows
from support.project import WAIT_FOR_GO, command_lines, finish, wait_until
from support.searches import causes, why
from support.servers import free_port
from support.services import ASK, SERVE

WITH_AN_ENGINE = ("tools in Docker", "image on the host", "image in Docker")


@pytest.fixture(
    params=[
        "tools on the host",
        *(pytest.param(each, marks=pytest.mark.docker) for each in WITH_AN_ENGINE),
    ]
)
def service(request, project):
    """Its first keys. The project is set up to go with them."""
    project.write({"serve": SERVE})
    if request.param != "tools on the host":
        image = request.getfixturevalue("server_image")
        project.env["DOCKER_HOST"] = request.getfixturevalue("engine").address
    if "Docker" in request.param:
        project.env |= {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": image}
    return {"image": image, "run": "serve"} if "image" in request.param else {"run": "./serve"}


def with_service(project, service, *steps, word="one", port=None, **keys):
    env = {"PORT": port or free_port()}
    db = {"env": env | {"WORD": word}, "ready": ASK} | service | keys
    return project.jobs(j={"env": env, "services": {"db": db}, "steps": list(steps)})


def servers():
    return [line for line in command_lines() if line.startswith("tfci-test-server")]


def test_steps_reach_it_once_it_is_ready_and_it_ends_with_the_run(project, service, tmp_path):
    with_service(project, service, ASK, "sleep 0.2", ASK).commit()
    for _ in range(2):  # the second time in a warm sandbox
        record = project.run("j")
        assert (project.log(), servers()) == ("one\none\n", [])
    (db,) = record["services"]
    assert (project.run_folder(record) / db["log"]["file"]).read_text() == "serving one\n"
    assert project.tfci("shell", "last", text=ASK).out == "one\n"
    assert project.tfci("dashboard", "-o", str(tmp_path / "site")).code == 0
    assert "Service db" in (tmp_path / f"site/runs/{record['id']}.html").read_text()
    assert servers() == []


def test_one_that_never_gets_ready_is_an_error_with_the_end_of_its_log(project, service):
    with_service(project, service, "true", ready="echo not yet; false", timeout="2s")
    result = project.tfci("run", "j", "--json")
    assert result.refused(125, "'db' was not ready within 2s", "| serving one", "| not yet")
    assert_shows("docs/reference/services.md", "was not ready", result.err)
    assert (result.json["status"], result.json["steps"][0]["status"]) == ("error", "skipped")
    assert (result.json["services"][0]["log"]["tail"], servers()) == ("serving one", [])


def test_one_that_ends_is_an_error_at_once(project, service):
    with_service(project, service, "true", run="bash die", timeout="1h")
    assert project.tfci("run", "j").refused(125, "exit code 127 before it was ready", "| bash: die")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_after_a_kill(project, service, stop):
    process = with_service(project, service, "touch started; sleep 600").start("run", "j")
    wait_until((project.root / "started").exists)
    assert servers()
    process.send_signal(stop)
    finish(process)
    wait_until(lambda: not servers(), seconds=60)


def test_two_runs_at_once_each_meet_their_own(project, service, tmp_path):
    port, other = free_port(), project.at(tmp_path / "other").write({"serve": SERVE})
    steps = f"touch started; {WAIT_FOR_GO}; {ASK}"
    first = with_service(project, service, steps, port=port).start("run", "j")
    wait_until((project.root / "started").exists)
    second = with_service(other, service, ASK, port=port, word="two").start("run", "j")
    if "TFCI_DOCKER_ENABLE" in project.env:
        second.wait()
    else:
        assert b"this one waits for it" in second.stderr.readline()
    project.write({"go": ""})
    assert (finish(first).code, finish(second).code) == (0, 0)
    assert (project.log(), other.log()) == ("one\n", "two\n")


def test_a_pass_against_a_service_that_has_crashed_is_no_pass(project):
    crashes = "until [[ -e go ]]; do sleep 0.05; done; echo 'the port is taken'; exit 1"
    with_service(project, {"run": crashes}, "touch go; sleep 1", ready="true")
    assert project.tfci("run", "j").refused(125, "while the steps ran", "| the port is taken")


def test_another_server_on_its_port_gets_a_warning(project):
    with socket.create_server(("127.0.0.1", 0)) as other:
        keys = {"port": other.getsockname()[1], "ready": ": </dev/tcp/127.0.0.1/$PORT"}
        (warning,) = with_service(project, {"run": "sleep 600"}, "true", **keys).run("j")[
            "warnings"
        ]
    assert "may meet another server" in warning


def test_one_that_goes_into_the_background_ends_too(project):
    project.write({"serve": SERVE})
    with_service(project, {"run": "setsid ./serve >/dev/null 2>&1 &"}, ASK).run("j")
    assert (project.log(), servers()) == ("one\n", [])


def test_its_log_is_masked(project):
    with_service(
        project, {"run": "echo $API_TOKEN; touch up; sleep 600"}, "true", ready="[[ -e up ]]"
    )
    record = project.run("j", "--pass-env=API_TOKEN", API_TOKEN="s3cret-s3cret")
    assert record["services"][0]["log"]["tail"] == "<secret:API_TOKEN>"


def test_an_image_needs_an_engine(project):
    with_service(project, {"image": "postgres"}, "true")
    assert project.tfci("run", "j").refused(125, "service 'db': no Docker engine", "with `run`")


def test_a_replay_takes_the_image_by_its_digest_and_why_finds_a_new_one(
    in_docker, engine, tmp_path
):
    def push(name, version):
        script = SERVE.replace('"$@"', version)
        import_image(engine, name, ["bash", "cat", "perl", "sleep"], scripts={"serve": script})
        events = list(engine.api.push(name, stream=True, decode=True))
        return events[-1]["aux"]["Digest"]

    check = f"[[ $({ASK}) == one1 ]] || {{ echo 'error: another server'; exit 3; }}"
    with running_registry(tmp_path) as registry:
        name = f"{registry}/db:latest"
        project = push_to_new_remote(
            with_service(in_docker, {"image": name, "run": "serve"}, check)
        )
        push(name, "1")
        good = project.run("j")
        digest = push(name, "2")
        result = project.tfci("run", "j", "--json")
        assert result.json["services"][0]["image_digest"] == f"{registry}/db@{digest}"
        bundle = project.export(tmp_path / "run.zip")
        engine.api.remove_image(name)
        push(name, "1")
        laptop = another_user(project, tmp_path / "laptop")
        for source in (bundle, result.word):
            assert laptop.repro(source, "--yes")["verdict"] == "same"
        assert causes(why(project, good["id"], result.json["id"], "--repeat=1")) == [
            ("service", "db")
        ]
        assert laptop.tfci("clean").code == 0


@pytest.mark.docker
def test_with_podman(project):
    with podman_service() as address:
        podman = RealEngine(address, docker.APIClient(address, version="auto"))
        import_image(
            podman, "unnamed:yet", ["bash", "cat", "perl", "sleep"], scripts={"serve": SERVE}
        )
        (image,) = podman.api.images(quiet=True)
        podman.api.tag(image, "localhost/server", "1")
        project.env |= {"DOCKER_HOST": address, "TFCI_DOCKER_ENABLE": "1"}
        project.env |= {
            "TFCI_DOCKER_IMAGE": "localhost/server:1",
            "TFCI_DOCKER_ARGS": "--network=none",
        }
        record = with_service(project, {"image": "localhost/server:1", "run": "serve"}, ASK).run(
            "j"
        )
        assert (project.log(), record["services"][0]["log"]["tail"]) == ("one\n", "serving one")
        assert servers() == []


def test_a_password_that_the_job_gives_its_service_is_no_secret(project, tmp_path):
    service = {"run": "echo $DB_PASSWORD >~/known; sleep 600", "ready": "[[ -s ~/known ]]"}
    service["env"] = {"DB_PASSWORD": "postgres"}
    step = "PGPASSWORD=postgres bash -c '[[ $PGPASSWORD == $(<~/known) ]]'"
    push_to_new_remote(project.jobs(j={"services": {"postgres": service}, "steps": [step]}))
    assert "<secret" not in json.dumps(project.run("j"))
    laptop = another_user(project, tmp_path / "laptop")
    assert laptop.repro(project.export(tmp_path / "run.zip"), *TRUST, code=0)["verdict"] == "same"
    assert project.run("j", PGPASSWORD="postgres")["services"][0]["name"] == "postgres"
