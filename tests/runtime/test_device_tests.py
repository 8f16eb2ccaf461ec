"""The archive of the job `device_tests`, where there is nothing but bash and glibc."""

import subprocess
import tarfile
from xml.etree import ElementTree

import pytest
from support.checkouts import statuses
from support.engine import import_image
from support.manual import assert_shows
from support.programs import need_program

from tfci.sandbox.machine import gpu_models


@pytest.fixture(scope="module")
def bare_image(engine):
    name = import_image(engine, "tfci-test:bash", ["bash"])
    yield name
    engine.api.remove_image(name, force=True)


@pytest.fixture(scope="module")
def cpu_archive(committed_runtime):
    return build(committed_runtime, "linux_x86")


@pytest.fixture
def run_in_image(engine, bare_image, tmp_path):
    def run(folder, *arguments):
        docker = [need_program("docker"), f"--host={engine.address}", "run", "--rm"]
        docker += [
            "--network=none",
            f"--volume={folder}:/the tests:ro",
            f"--volume={tmp_path}:/out",
        ]
        command = [*docker, "--workdir=/out", bare_image, "/the tests/run.sh", *arguments]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )

    return run


def build(checkout, platform):
    (artifact,) = checkout.run("device_tests", TFCI=f"py311,{platform}")["artifacts"]
    return (checkout.root / "build_output" / artifact["name"]).read_bytes()


def unpack(archive, folder):
    (folder / "tests.tar.gz").write_bytes(archive)
    with tarfile.open(folder / "tests.tar.gz") as tar:
        tar.extractall(folder)
        return folder / tar.getnames()[0]


def failures(report):
    """For each case, the text of its failure or None."""
    cases = ElementTree.parse(report).iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in cases}


def test_the_cpu_archive_passes(cpu_archive, run_in_image, tmp_path):
    result = run_in_image(unpack(cpu_archive, tmp_path))
    assert result.returncode == 0, result.stdout
    cases = failures(tmp_path / "junit.xml")
    assert {"large/int64", "empty/bool", "threads/double", "gradients"} < cases.keys()
    assert {*cases.values()} == {None}
    assert f"{len(cases)} of {len(cases)} tests passed on CPU:0" in result.stdout


def test_a_program_that_crashes_or_is_missing_fails_and_its_output_stays_text(
    cpu_archive, run_in_image, tmp_path
):
    folder = unpack(cpu_archive, tmp_path)
    (folder / "bin/tape_test").write_bytes(
        b"#!/bin/bash\necho ']]> <a> & \"\x1b\xff'\nkill -SEGV $$\n"
    )
    (folder / "bin/parallel_device_test").unlink()
    assert run_in_image(folder, "--junit", "a b.xml").returncode == 1
    failed = {name: text for name, text in failures(tmp_path / "a b.xml").items() if text}
    assert failed.keys() == {"gradients", "parallel_device"}
    assert failed["gradients"] == ']]> <a> & "??'


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--junit"], "Usage"),
        (["--device", "<gpu>"], "not a device such as GPU:0"),
        (["--junit", "/no/such/folder.xml"], "a folder that you can write to"),
    ],
)
def test_wrong_arguments_are_refused(cpu_archive, run_in_image, tmp_path, arguments, said):
    result = run_in_image(unpack(cpu_archive, tmp_path), *arguments)
    assert (result.returncode, said in result.stdout) == (2, True)


def test_the_cuda_archive_and_its_gpu_cell_fail_without_a_driver(checkout, run_in_image, tmp_path):
    result = run_in_image(unpack(build(checkout, "linux_x86_cuda"), tmp_path))
    assert (result.returncode, "no NVIDIA driver" in result.stdout) == (1, True)
    assert_shows("docs/reference/runtime.md", "finds_the_device", result.stdout)
    assert "no NVIDIA driver" in failures(tmp_path / "junit.xml")["finds_the_device"]

    code = 0 if gpu_models() else 1
    record = checkout.run(
        "device_tests_on_gpu",
        code=code,
        TFCI="py311,linux_x86_cuda",
        TFCI_GPU_ENABLE="0" if code else "1",
    )
    assert statuses(record)["GPU:0::finds_the_device"] == ("failed" if code else "passed")
