"""An ordinary user's Podman, and GPUs through CDI. Only the GPUs and their driver are made up."""

import json
import shutil
from pathlib import Path

import pytest
from support.engine import push_image, running_registry
from support.gpus import slurm_job, tfci_with, write_driver
from support.project import REPOSITORY, Project, base_environment, remove_sandboxes
from support.rootless import rootless_user

from tfci.sandbox.docker.engine import connect
from tfci.sandbox.docker.images import named_image
from tfci.sandbox.docker.tar import archive

THREE_GPUS = tfci_with("A100", "H100", "H200")
LIST_GPUS = ("--", "bash", "-c", "echo /dev/nvidia*")


@pytest.fixture(scope="module")
def user(engine, toolchain_cache, tmp_path_factory):
    """They borrow the toolchain that the other tests have installed."""
    top = tmp_path_factory.mktemp("installing")
    first = with_the_lock(Project(top / "project", base_environment(top, toolchain_cache)))
    first.run("--", "true", DOCKER_HOST=engine.address)
    remove_sandboxes(first)
    with rootless_user() as made:
        made.run("mkdir", "-p", made.cache / "tfci/toolchains")
        for each in filter(Path.is_dir, toolchain_cache.glob("tfci/toolchains/*")):
            made.mount("--bind", "--mkdir", each, made.cache / "tfci/toolchains" / each.name)
        write_driver(made.folder / "driver", made.cdi_folder, 3)
        yield made


def with_the_lock(project):
    project.write({"ci/jobs.yaml": ""})
    shutil.copy(REPOSITORY / "ci/tools.lock", project.root / "ci")
    project.env |= {"TFCI": "py311,linux_x86", "TFCI_DOCKER_ENABLE": "1"}
    return project


@pytest.fixture
def theirs(user, request):
    made = with_the_lock(user.project(request.node.originalname))
    made.jobs(j=["mkdir -p made; id -u >made/file; whoami; exit 3"])
    made.write({".gitignore": "made/"}).commit()
    user.own(made.root)
    made.env["TFCI_DOCKER_ARGS"] = "--network=none"
    return made


def checks(project, code, **env):
    result = project.tfci("doctor", "--json", **env)
    assert result.code == code, result.out + result.err
    return {each["name"]: each for each in result.json["checks"]}


def test_doctor_a_run_a_warm_run_a_replay_and_clean(user, theirs):
    del theirs.env["TFCI_DOCKER_ARGS"]
    assert checks(theirs, 0)["engine"]["message"].startswith("Podman (rootless) ")
    first, second = (theirs.run("j", code=1) for _ in range(2))
    assert (first["sandbox"]["reused"], second["sandbox"]["reused"]) == (False, True)
    assert (theirs.log(), first["process"]["is_root"]) == ("someone\n", False)
    file = theirs.root / "made/file"
    assert (file.read_text(), file.stat().st_uid) == (f"{user.uid}\n", user.uid)

    user.run("mkdir", "bin")  # no docker command
    user.run("ln", "-s", *(f"/usr/bin/{name}" for name in ("bash", "git", "podman")), "bin")
    shell = theirs.tfci("shell", text="echo $container", PATH=str(user.home / "bin"))
    assert shell.out == "podman\n", shell.err

    replay = theirs.repro("last")
    assert (replay["verdict"], replay["steps"][0]["exit_code"]) == ("same", 3)
    assert "tfci-assembled" in theirs.tfci("clean").out
    assert user.run("podman", "ps", "--all", "--quiet") == ""
    assert not any(map(Path.is_dir, user.cache.glob("tfci/slots/*")))


def test_only_an_image_that_a_registry_serves_has_a_digest(user, engine, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with running_registry(tmp_path) as registry:
        served, local = f"{registry}/served:1", f"{registry}/local:1"
        digest = push_image(engine, served, "podman")
        user.run("podman", "pull", served)
        user.run("podman", "import", "-", local, input=archive({"file": b""}))
        found = [named_image(connect(user.address), n, False, None, None) for n in (served, local)]
    assert [each.digest for each in found] == [digest, None]


def test_a_limit_is_enforced_or_refused(theirs):
    """No controller is delegated to this user."""
    result = theirs.tfci("run", "j", TFCI_DOCKER_ARGS="--network=none --memory=1g")
    assert result.refused(125, "cannot enforce --memory", "cgroup v2")
    # The cgroup is the whole session's, in which something else was once killed.
    theirs.write({"counters": "oom_kill 1"})
    theirs.env["TFCI_DOCKER_ARGS"] += (
        " --ulimit nofile=321 -v ./counters:/sys/fs/cgroup/memory.events"
    )
    (step,) = theirs.run("--", "bash", "-c", "ulimit -n; exit 1", code=1)["steps"]
    assert (theirs.log(), step["limit_hit"]) == ("321\n", None)


def test_gpus_become_cdi_devices_and_the_driver_loads(theirs):
    theirs.env["TFCI_GPU_ENABLE"] = "auto"
    assert checks(theirs, 0, program=THREE_GPUS)["gpu"]["message"] == "A100, H100, H200"
    load = "import ctypes as c; print(c.c_int.in_dll(c.CDLL('libcuda.so.1'), 'answer').value)"
    printed = theirs.output_of(
        f'echo /dev/nvidia*; nvidia-smi; python3 -c "{load}"', program=THREE_GPUS
    )
    assert printed == "/dev/nvidia0 /dev/nvidia1 /dev/nvidia2\nsmi\n42\n"


def test_a_cdi_device_is_a_gpu_and_the_other_options_still_count(user, theirs):
    options = "--device nvidia.com/gpu=1 --network=none --shm-size=3m --tmpfs /scratch:size=2m"
    options += " -v ./ci:/seen:ro --mount type=volume,src=kept,dst=/kept --add-host db:127.0.0.9"
    options += " --device /dev/zero:/dev/other --security-opt no-new-privileges --group-add 77"
    facts = [
        "echo /dev/nvidia* /dev/other /sys/class/net/*/ /seen/*.yaml $(id -G)",
        "df --output=size /dev/shm /scratch | tail -2; touch /seen/a 2>/dev/null || echo read-only",
        "grep -o 127.0.0.9 /etc/hosts; grep NoNewPrivs /proc/self/status; grep -c kept /etc/mtab",
    ]
    command = ("--", "bash", "-c", "\n".join(facts))
    record = theirs.run(*command, program=THREE_GPUS, TFCI_DOCKER_ARGS=options)
    assert record["sandbox"]["limits"]["gpus"] == "device=1"
    assert theirs.log().split() == [
        *("/dev/nvidia1", "/dev/other", "/sys/class/net/lo/", "/seen/jobs.yaml"),
        *(str(user.uid), "77", "3072", "2048", "read-only", "127.0.0.9", "NoNewPrivs:", "1", "1"),
    ]


def test_a_gpu_that_podman_cannot_give_is_an_error(theirs):
    theirs.env["TFCI_DOCKER_ARGS"] += " --gpus=device=3"
    result = theirs.tfci("run", "--json", *LIST_GPUS, program=THREE_GPUS)
    assert result.refused(125, "nvidia.com/gpu=3", "nvidia-ctk cdi generate")
    assert result.json["status"] == "error"
    gpu = checks(theirs, 1, program=THREE_GPUS)["gpu"]
    assert "nvidia.com/gpu=3: no CDI specification" in gpu["message"]


def test_a_container_gets_only_the_gpus_that_slurm_assigned(theirs):
    theirs.env |= slurm_job("2", visible="0") | {"TFCI_GPU_ENABLE": "1"}
    record = theirs.run(*LIST_GPUS, program=THREE_GPUS)
    assert (theirs.log(), record["machine"]["gpus"]) == ("/dev/nvidia2\n", ["H200"])
    assert record["sandbox"]["docker_args"] == ["--network=none", "--gpus=all"]
    assert "nvidia.com" not in json.dumps(record)


def test_the_replay_of_a_cdi_gpus_run_goes_on_without_one_and_has_no_verdict(theirs):
    theirs.env["TFCI_DOCKER_ARGS"] += " --device nvidia.com/gpu=all"
    record = theirs.run("j", code=1, program=THREE_GPUS)
    replay = theirs.repro(record["id"], program=tfci_with())
    assert (replay["verdict"], replay["sandbox"]["docker_args"]) == ("unknown", ["--network=none"])
    assert "asked for a GPU (A100, H100, H200)" in replay["verdict_reasons"][0]
