"""TFCI_GPU_ENABLE. CI has no GPU, so where one is needed only its name is made up."""

import subprocess
from pathlib import Path

import pytest
from support.gpus import tfci_with
from support.programs import need_program

from tfci.sandbox.docker.engine import connect
from tfci.sandbox.docker.images import assembled_gpu_image
from tfci.sandbox.machine import gpu_models
from tfci.util.folders import Cache


def with_a_gpu(project, *arguments, **env):
    result = project.tfci(*arguments, program=tfci_with("H100"), **env)
    return result.code, result.json, result.err


@pytest.fixture
def no_gpu():
    if gpu_models():
        pytest.skip("this machine has a GPU")


@pytest.mark.parametrize(
    ("switch", "own", "expected"),
    [
        ("auto", "", ["--gpus=all"]),
        ("1", "-m 1g", ["-m", "1g", "--gpus=all"]),
        ("auto", "--gpus=device=1", ["--gpus=device=1"]),
        ("auto", "--device nvidia.com/gpu=1", ["--device", "nvidia.com/gpu=1"]),
        ("auto", "--device=a.org/fpga=1", ["--device=a.org/fpga=1", "--gpus=all"]),
        ("0", "", []),
    ],
)
def test_a_gpu_is_passed_unless_the_options_choose_one(project, switch, own, expected):
    project.env |= {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": "any"}
    variables = {"TFCI_GPU_ENABLE": switch, "TFCI_DOCKER_ARGS": own}
    _, plan, _ = with_a_gpu(project, "run", "--json", "--dry-run", "--", "true", **variables)
    assert plan["sandbox"]["docker_args"] == expected


def test_without_a_gpu_auto_goes_on_and_1_is_an_error(no_gpu, anywhere):
    record = anywhere.run("--", "true", TFCI_GPU_ENABLE="auto")
    assert record["sandbox"]["limits"]["gpus"] is None
    result = anywhere.tfci("run", "--json", "--", "touch", "ran", TFCI_GPU_ENABLE="1")
    assert result.refused(125, "has no NVIDIA GPU", "TFCI_GPU_ENABLE=auto")
    assert (result.json["status"], (anywhere.root / "ran").exists()) == ("error", False)


def test_an_engine_that_cannot_pass_the_gpu_names_the_toolkit(no_gpu, in_docker):
    code, _, err = with_a_gpu(in_docker, "run", "--json", "--", "true", TFCI_GPU_ENABLE="auto")
    assert code == 125
    assert "could not select device driver" in err
    assert "Container Toolkit" in err


def test_docker_is_asked_for_a_cdi_device_and_doctor_says_what_it_lacks(in_docker):
    in_docker.env["TFCI_DOCKER_ARGS"] = "--device nvidia.com/gpu=absent"
    code, record, err = with_a_gpu(in_docker, "run", "--json", "--", "true")
    assert (code, record["status"], "nvidia-ctk cdi generate" in err) == (125, "error", True)
    code, report, _ = with_a_gpu(in_docker, "doctor", "--json")
    (gpu,) = [each for each in report["checks"] if each["name"] == "gpu"]
    assert (code, "cannot get nvidia.com/gpu=absent" in gpu["message"]) == (1, True)


def test_a_run_that_asks_for_a_gpu_does_not_go_on_without_one_on_the_host(no_gpu, project):
    project.env |= {"TFCI_DOCKER_ENABLE": "auto", "TFCI_DOCKER_IMAGE": "any"}
    result = project.tfci("run", "--", "true", TFCI_DOCKER_ARGS="--gpus=all")
    assert result.refused(125, "asks for a GPU", "no GPU on the host")


def test_a_foreign_run_needs_consent_for_a_cdi_device(ci_in_docker, laptop):
    asking = {"TFCI_DOCKER_ARGS": "--device nvidia.com/gpu=all"}
    line = ci_in_docker.tfci("run", "check", program=tfci_with("H100"), **asking)
    assert line.code == 125
    bundle = ci_in_docker.export(laptop.root.parent / "run.zip")
    refused = laptop.tfci("repro", bundle, "--yes", program=tfci_with("H100"))
    assert refused.refused(2, "--allow devices", "nvidia.com/gpu=all")


@pytest.mark.parametrize("switch", ["auto", "1"])
def test_the_replay_of_a_gpus_run_goes_on_without_one_and_has_no_verdict(no_gpu, ci, switch):
    _, record, err = with_a_gpu(ci, "run", "--json", "check", TFCI_GPU_ENABLE=switch)
    word = err.split()[-1]
    for replay in (ci.repro(record["id"]), ci.repro(word, "--yes", "--allow", "host")):
        assert (replay["status"], replay["verdict"]) == ("failed", "unknown")
        assert "a GPU (H100)" in replay["verdict_reasons"][0]


def test_the_replay_of_a_run_without_a_gpu_gets_none(no_gpu, ci_in_docker):
    record = ci_in_docker.run("check", code=1, TFCI_GPU_ENABLE="auto")
    _, replay, _ = with_a_gpu(ci_in_docker, "repro", "--json", record["id"])
    assert (replay["verdict"], replay["sandbox"]["docker_args"]) == ("same", [])


def test_the_assembled_image_has_room_for_nvidias_driver(engine, toolchain_cache, with_toolchain):
    """Its runtime mounts files at these two paths, and so do the options here."""
    with_toolchain.run("--", "true")
    cache = Cache(toolchain_cache / "tfci")
    mounts = engine.api.containers(limit=1)[0]["Mounts"]
    (installed,) = [each["Source"] for each in mounts if each["Destination"] == "/opt/tools"]
    image = assembled_gpu_image(connect(engine.address), cache, Path(installed))

    with_toolchain.write({"smi": "#!/usr/bin/env bash\necho smi", "driver.c": "int answer = 42;"})
    build = [need_program("gcc"), "-shared", "-nostdlib", "driver.c", "-o", "driver.so"]
    subprocess.run(build, cwd=with_toolchain.root, check=True)
    options = "-v ./smi:/usr/bin/nvidia-smi -v ./driver.so:/usr/lib64/libcuda.so.1"
    load = "import ctypes as c; print(c.c_int.in_dll(c.CDLL('libcuda.so.1'), 'answer').value)"
    printed = with_toolchain.output_of(
        f'nvidia-smi; python3 -c "{load}"', TFCI_DOCKER_IMAGE=image.id, TFCI_DOCKER_ARGS=options
    )
    assert printed.split() == ["smi", "42"]
