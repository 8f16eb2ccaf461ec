"""This repository's jobs on the real runtime: each platform, in Docker with no network."""

import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from support.checkouts import edit, statuses
from support.searches import causes, why

from tfci.sandbox.machine import gpu_models

GPU_TEST = "//runtime/cuda:gpu_device_test"
LIBTPU_TEST = "//runtime/tpu:compiler_test"
PJRT_TEST = "//runtime/tpu:pjrt_device_test"
ON_EVERY_PLATFORM = {
    "//runtime/c:c_api_test",
    "//runtime/c/tests:exports_test",
    "//runtime/c/tests:null_test",
    "//runtime/c/tests:parallel_device_test",
    "//runtime/c/tests:tape_test",
    "//runtime/cpu:cpu_device_test",
    "//runtime/python:eager_test",
}


def only_artifact(checkout, record):
    (artifact,) = record["artifacts"]
    return checkout.root / "build_output" / artifact["name"]


def not_passed(record):
    tests = record["tests"]
    return {t["label"]: (t["status"], t["reason"]) for t in tests if t["status"] != "passed"}


@pytest.mark.parametrize("envs", ["linux_x86", "linux_x86,asan"])
def test_pycpp_passes(checkout, envs):
    record = checkout.run("pycpp", TFCI=f"py311,{envs}")
    assert statuses(record).keys() >= ON_EVERY_PLATFORM
    assert not_passed(record) == {}


def test_why_finds_the_commit_that_broke_a_kernel(checkout):
    del checkout.env["TFCI_IDLE_SECONDS"]
    checkout.env["TFCI"] = "py311,linux_x86"
    good = checkout.run("pycpp")
    checkout.write({"notes": "before"}).commit()
    culprit = edit(checkout, "runtime/kernels/kernels.h", "return x - y;", "return y - x;").commit()
    checkout.write({"notes": "after"}).commit()
    bad = checkout.run("pycpp", code=1, TFCI_OTHER="1")

    report = why(checkout, good["id"], bad["id"])
    assert causes(report) == [("commit", culprit)]
    trial = checkout.tfci("show", "--json", report["passing_run"]).json
    assert statuses(trial) == dict.fromkeys(not_passed(bad), "passed")
    assert len(trial["tests"]) < len(bad["tests"])
    assert (trial["sandbox"]["kind"], trial["sandbox"]["reused"]) == ("docker", True)


@pytest.mark.libtpu
def test_pycpp_and_wheel_pass_with_libtpu(checkout):
    checkout.env["TFCI"] = "py311,linux_x86_tpu"
    result = checkout.tfci("run", "--json", "pycpp")
    if refusal := re.search(r"cannot download libtpu\S+ the package index refuses.*", result.err):
        pytest.skip(refusal[0])
    assert result.code == 0, result.err
    assert {*ON_EVERY_PLATFORM, LIBTPU_TEST, PJRT_TEST} <= statuses(result.json).keys()
    assert not_passed(result.json) == {}
    assert only_artifact(checkout, checkout.run("wheel")).name.startswith("tfci_runtime_tpu-")


def test_pycpp_without_libtpu_runs_the_pjrt_device_and_says_what_it_skips(checkout):
    record = checkout.run("pycpp", TFCI="py311,linux_x86_tpu,no_libtpu")
    assert {*ON_EVERY_PLATFORM, PJRT_TEST} <= statuses(record).keys()
    assert not_passed(record) == {LIBTPU_TEST: ("skipped", "the toolchain has no libtpu")}
    assert "PASSED" not in checkout.log()


def test_pycpp_with_cuda_passes_and_says_why_it_skips_a_gpus_tests(checkout):
    record = checkout.run("pycpp", TFCI="py311,linux_x86_cuda")
    assert {*ON_EVERY_PLATFORM, GPU_TEST, "//runtime/cuda:no_gpu_test"} <= statuses(record).keys()
    reason = "there is no device GPU:0: no NVIDIA driver is installed"
    assert not_passed(record) == ({} if gpu_models() else {GPU_TEST: ("skipped", reason)})
    assert "PASSED" not in checkout.log()


def test_a_gpu_worker_whose_tests_cannot_see_the_gpu_fails(checkout):
    options = "--test_env=TFCI_GPU_ENABLE=1 --test_env=CUDA_VISIBLE_DEVICES="
    record = checkout.run(
        "any", code=1, TFCI="py311,linux_x86_cuda", TF_ANY_TARGETS=f"{options} {GPU_TEST}"
    )
    assert statuses(record) == {GPU_TEST: "failed"}
    assert "needs its device" in record["tests"][0]["log"]["tail"]


@pytest.mark.parametrize(
    ("python", "platform", "name"),
    [
        ("311", "linux_x86_tpu,no_libtpu", "tfci_runtime_tpu"),
        ("39", "linux_x86", "tfci_runtime"),
        ("314", "linux_x86", "tfci_runtime"),
    ],
)
def test_wheel_passes(checkout, python, platform, name):
    wheel = only_artifact(checkout, checkout.run("wheel", TFCI=f"py{python},{platform}"))
    version = (checkout.root / "runtime/VERSION").read_text().strip()
    assert wheel.name == f"{name}-{version}-cp{python}-cp{python}-manylinux_2_28_x86_64.whl"
    libraries = [each for each in zipfile.ZipFile(wheel).namelist() if ".so" in each]
    assert libraries == ["tfci_runtime/_c_api.so"]
    assert ("XLA_CPU" in checkout.log()) == (name == "tfci_runtime_tpu")


def test_a_wheel_that_is_too_large_or_sanitized_fails(checkout):
    checkout.run("wheel", code=1, TFCI_WHL_SIZE_LIMIT="1K")
    assert "TFCI_WHL_SIZE_LIMIT allows 1K" in checkout.log()
    assert checkout.run("wheel", code=1, TFCI="py311,linux_x86,asan")["bazel_calls"] == []
    assert "drop asan" in checkout.log()


def test_the_cuda_library_is_the_same_from_another_path_umask_and_sandbox(checkout, tmp_path):
    checkout.env["TFCI"] = "py311,linux_x86_cuda"
    other = checkout.at(shutil.copytree(checkout.root, tmp_path / "other"))
    subprocess.run(["chmod", "-R", "go=", other.root], check=True)
    other.env |= {"TFCI_DOCKER_ENABLE": "0", "TFCI_BAZEL_COMMON_ARGS": ""}
    first, second = checkout.run("libtensorflow"), other.run("libtensorflow")
    assert first["artifacts"][0]["name"].startswith("libtensorflow-cuda-")
    assert (second["artifacts"], second["actions"]["cached"]) == (first["artifacts"], 0)


def test_libtensorflow_has_tensorflows_layout(checkout):
    archive = only_artifact(checkout, checkout.run("libtensorflow"))
    assert archive.name == "libtensorflow-cpu-linux-x86_64.tar.gz"
    with tarfile.open(archive) as tar:
        assert {"include/tensorflow/c/eager/c_api.h", "lib/libtensorflow.so"} < {*tar.getnames()}
    assert "checks against the archive" in checkout.log()


def test_code_checks_pass_and_find_each_kind_of_fault(checkout):
    checkout.run("code_check_full")
    edit(checkout, "runtime/core/shape.h", "using Shape =", "using  Shape =").commit()
    checkout.git("update-ref", "refs/remotes/origin/main", "HEAD")
    checkout.run("code_check_changed_files")
    checkout.run("code_check_full", code=1)
    assert "runtime/core/shape.h" in checkout.log()

    edit(checkout, "runtime/cpu/BUILD", 'name = "cpu"', 'name="cpu"').commit()
    checkout.write({"new one.py": "import os\n", "-x.sh": "#!/bin/sh\necho $1\n"})
    checkout.git("rm", "--quiet", "runtime/cpu/cpu_device.h")
    checkout.run("code_check_changed_files", code=1)
    assert "what buildifier ruff shellcheck found" in checkout.log()
    checkout.run("code_check_changed_files", code=1, CODE_CHECK_BASE="no-such-branch")
    assert "shares no commit with 'no-such-branch'" in checkout.log()

    checkout.git("clean", "--quiet", "--force")
    checkout.run("code_check_changed_files", CODE_CHECK_BASE="HEAD~2", CODE_CHECK_FIX="1")
    assert checkout.git("diff", "--name-only", "--diff-filter=M", "HEAD~2") == ""
    checkout.git("update-ref", "-d", "refs/remotes/origin/main")
