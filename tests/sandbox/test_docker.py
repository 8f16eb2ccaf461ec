"""Engines, images and warm containers, against a real engine."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support.engine import import_image, push_image, running_registry
from support.programs import need_program
from support.project import WAIT_FOR_GO, finish, wait_until


def containers(engine, project):
    listed = engine.api.containers(all=True, filters={"label": "tfci.slot"})
    cache = project.env["XDG_CACHE_HOME"]
    return [each["Id"] for each in listed if each["Labels"]["tfci.slot"].startswith(cache)]


def test_without_an_engine_1_is_an_error_and_auto_is_the_host(project):
    project.env["TFCI_DOCKER_IMAGE"] = "some-image"
    required = project.tfci("run", "--json", "--", "true", TFCI_DOCKER_ENABLE="1")
    assert required.refused(125, "no Docker engine answers", "no_docker")
    assert required.json["error"]["hint"]
    automatic = project.tfci("run", "--json", "--", "true", TFCI_DOCKER_ENABLE="auto")
    assert (automatic.code, automatic.json["sandbox"]["kind"]) == (0, "host")
    assert "notice: no Docker engine answers" in automatic.err


def test_docker_without_an_image_or_tools_is_refused(project):
    assert project.tfci("run", "--", "true", TFCI_DOCKER_ENABLE="1").refused(2, "there is no image")


def test_the_engine_is_the_one_that_the_docker_command_uses(engine, in_docker):
    in_docker.env["DOCKER_HOST"] = ""

    def docker(*arguments, **env):
        command = [need_program("docker"), *arguments]
        return subprocess.run(command, env=in_docker.env | env, capture_output=True).returncode

    def both_reach_it(**env):
        reached = in_docker.tfci("run", "--", "cat", "/dev/null", **env).code == 0
        assert reached == (docker("version", **env) == 0)
        return reached

    docker("context", "create", "real", "--docker", f"host={engine.address}")
    docker("context", "create", "dead", "--docker", "host=unix:///nonexistent/docker.sock")
    docker("context", "use", "real")
    assert both_reach_it()
    assert not both_reach_it(DOCKER_CONTEXT="dead")
    assert not both_reach_it(DOCKER_HOST="unix:///nonexistent/docker.sock")
    unknown = in_docker.tfci("run", "--", "true", DOCKER_CONTEXT="gone")
    assert unknown.refused(2, "no Docker context 'gone'")


def test_a_container_is_reused_only_while_all_that_shaped_it_is_equal(engine, in_docker):
    def reused(**env):
        return in_docker.run("--pass-env", "N", "--", "env", **env)["sandbox"]["reused"]

    assert not reused(N="old")
    assert reused(TFCI="py311", TFCI_DOCKER_ARGS="-e A=1")
    assert "N=old" not in in_docker.log()
    assert not reused(TFCI_DOCKER_ARGS="--memory 256m")
    assert not reused()
    assert len(containers(engine, in_docker)) == 1

    moved = in_docker.root.rename(in_docker.root.with_name("moved"))
    shutil.copytree(moved, in_docker.root)
    assert not reused()
    assert not in_docker.at(moved).run("--", "env")["sandbox"]["reused"]


def test_an_idle_container_ends_by_itself_but_not_under_a_silent_step(engine, in_docker):
    in_docker.run("--", "sleep", "12", TFCI_IDLE_SECONDS="1")
    assert len(containers(engine, in_docker)) == 1
    wait_until(lambda: not containers(engine, in_docker))


def test_no_idle_time_or_a_declared_secret_leaves_no_container(engine, in_docker):
    in_docker.run("--", "env", TFCI_IDLE_SECONDS="0")
    assert containers(engine, in_docker) == []
    in_docker.jobs(j=[{"run": "true", "secrets": ["PIN"]}]).run("j", PIN="123456")
    assert containers(engine, in_docker) == []


def test_docker_args_take_effect(engine, in_docker, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("mounted\n")
    arguments = f"-v {tmp_path}/data:/data:ro -v ./new:/new -e A=b -e FROM_CALLER --network none"
    arguments += " --memory 128m --cpus 0.5 --shm-size 16m --ulimit nofile=99 --tmpfs /scratch"
    command = "cat /data/file; echo $A $FROM_CALLER $(ulimit -n)"
    command += "; touch /new/x /scratch/x; ! touch /data/x"
    printed = in_docker.output_of(command, TFCI_DOCKER_ARGS=arguments, FROM_CALLER="c")
    assert printed.startswith("mounted\nb c 99\n")
    assert (in_docker.root / "new/x").exists()
    (container,) = containers(engine, in_docker)
    config = engine.api.inspect_container(container)["HostConfig"]
    found = [config[key] for key in ("Memory", "NanoCpus", "ShmSize", "NetworkMode", "Init")]
    assert found == [128 << 20, 500_000_000, 16 << 20, "none", True]
    limits = in_docker.tfci("show", "--json").json["sandbox"]["limits"]
    assert limits == {"memory": 128 << 20, "cpus": 0.5, "shm_size": 16 << 20, "gpus": None}


def test_files_that_options_name_are_read_and_never_written(in_docker):
    no_folders = {"defaultAction": "SCMP_ACT_ALLOW"}
    no_folders["syscalls"] = [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]
    users = f"me:x:{os.getuid()}:0::/:/bin/sh\n"
    in_docker.write({"profile.json": json.dumps(no_folders), "users": users})
    options = "--mount type=bind,src=./users,dst=/etc/passwd --security-opt seccomp=profile.json"
    printed = in_docker.output_of("whoami; ! mkdir /tmp/a", TFCI_DOCKER_ARGS=options)
    assert re.fullmatch("me\nmkdir: .* not permitted\n", printed)
    assert (in_docker.root / "users").read_text() == users


def test_hitting_the_memory_limit_fails_the_step_and_says_so(in_docker):
    limit = "--memory 32m --memory-swap 32m"
    result = in_docker.tfci("run", "--", "tail", "/dev/zero", TFCI_DOCKER_ARGS=limit)
    assert result.code == 1
    assert "ran out of memory (the limit is 32 MiB)" in result.out
    record = in_docker.run("--", "cat", "missing", code=1, TFCI_DOCKER_ARGS=limit)
    assert record["steps"][0]["limit_hit"] is None


def test_a_container_that_dies_under_a_step_is_an_error(engine, in_docker):
    process = in_docker.jobs(j=["touch up; sleep 600"]).start("run", "j")
    wait_until((in_docker.root / "up").exists)
    engine.api.kill(*containers(engine, in_docker))
    assert finish(process).refused(125, "in the middle of the step")


def test_an_option_that_the_engine_refuses_leaves_no_container(engine, in_docker):
    result = in_docker.tfci("run", "--", "env", TFCI_DOCKER_ARGS="--device /dev/nonexistent")
    assert result.refused(125, "/dev/nonexistent", "TFCI_DOCKER_ARGS")
    assert containers(engine, in_docker) == []


def test_an_image_is_pulled_and_recorded_by_digest(engine, in_docker, tmp_path):
    with running_registry(tmp_path) as registry:
        name = in_docker.env["TFCI_DOCKER_IMAGE"] = f"{registry}/base:latest"

        def note_and_digest(**env):
            record = in_docker.run("--", "bash", "-c", "echo $IMAGE_NOTE", **env)
            return in_docker.log().strip(), record["sandbox"]["image_digest"]

        first = push_image(engine, name, "one")
        assert note_and_digest() == ("one", first)
        old = engine.api.inspect_image(name)["Id"]
        second = push_image(engine, name, "two")
        engine.api.tag(old, name)
        assert note_and_digest() == ("one", first)
        assert note_and_digest(TFCI_DOCKER_PULL_ENABLE="1") == ("two", second)
        assert note_and_digest(TFCI_DOCKER_IMAGE=first) == ("one", first)
        missing = in_docker.tfci("run", "--", "true", TFCI_DOCKER_IMAGE=f"{registry}/gone")
        assert missing.refused(125, f"{registry}/gone")
    in_docker.tfci("clean")
    for leftover in (old, name):
        engine.api.remove_image(leftover, force=True)


def test_an_image_that_cannot_run_steps_is_refused(engine, in_docker):
    name = import_image(engine, "tfci-test:no-bash", ["sleep"])
    assert in_docker.tfci("run", "--", "true", TFCI_DOCKER_IMAGE=name).refused(2, "bash")
    engine.api.remove_image(name, force=True)
    assert in_docker.tfci("run", "--", "true", TFCI_DOCKER_IMAGE="A b").refused(2, "not an image")


def test_an_image_and_a_toolchain_work_together(with_toolchain, image):
    printed = with_toolchain.output_of("type -P whoami setsid; python3 -V", TFCI_DOCKER_IMAGE=image)
    assert printed.startswith("/opt/tools/bin/whoami\n/bin/setsid\nPython 3.11")


@pytest.mark.parametrize("name", ["two words", "a:b,c=d", 'it\'s "$é" (1) *'])
def test_a_checkout_path_with_punctuation_works(anywhere, name):
    odd = anywhere.at(anywhere.root.rename(anywhere.root.with_name(name)))
    odd.commit()
    assert odd.output_of('touch made; echo "$PWD"') == f"{odd.root}\n"
    assert (odd.root / "made").stat().st_uid == os.getuid()


def test_clean_removes_only_idle_things_that_tfci_made(engine, image, in_docker):
    stranger = engine.api.create_container(image, ["sleep", "600"], name=f"tfci-{os.getpid()}")
    try:
        live = in_docker.jobs(j=[f"touch up; {WAIT_FOR_GO}"]).start("run", "j")
        wait_until((in_docker.root / "up").exists)
        (busy,) = containers(engine, in_docker)
        in_docker.run("--", "env")
        assert len(containers(engine, in_docker)) == 2

        assert in_docker.tfci("clean", "--caches", "--records").code == 0
        assert containers(engine, in_docker) == [busy]
        (in_docker.root / "go").touch()
        assert finish(live).code == 0
        assert [run["job"] for run in in_docker.tfci("runs", "--json").json] == ["j"]
        assert engine.api.inspect_container(stranger)
        assert engine.api.inspect_image(image)
    finally:
        engine.api.remove_container(stranger, force=True)
