"""`tfci doctor`, and machines that are not the usual one."""

import platform
import shutil

import pytest
from support.engine import podman_service
from support.project import REPOSITORY

from tfci.doctor.machine import check_platform
from tfci.sandbox.machine import gpu_models


def checks(project, code, **env):
    result = project.tfci("doctor", "--json", **env)
    assert result.code == code, result.err
    found = result.json["checks"]
    assert all(each["hint"] for each in found if each["status"] != "ok")
    return {each["name"]: each for each in found}


def test_a_working_set_up_has_no_problem(with_toolchain, engine):
    found = checks(with_toolchain, 0)
    assert {"engine", "gpu", "bash", "git", "disk", "lock", "cache"} <= found.keys()
    assert {found[name]["status"] for name in ("engine", "lock", "config", "cache")} == {"ok"}
    assert engine.api.containers(all=True, filters={"status": "created"}) == []


def test_a_missing_engine_is_a_problem_only_where_the_envs_need_one(project):
    assert checks(project, 0)["engine"]["status"] == "warning"
    engine = checks(project, 1, TFCI_DOCKER_ENABLE="1", TFCI_DOCKER_IMAGE="any")["engine"]
    assert (engine["status"], "start Docker" in engine["hint"]) == ("problem", True)


def test_a_gpu_that_the_envs_ask_for_has_to_be_there(project):
    assert checks(project, int(not gpu_models()), TFCI_GPU_ENABLE="1")["gpu"]["message"]


def test_each_fault_is_named_and_the_other_checks_go_on(project, tmp_path):
    tools = project.at(tmp_path / "bin").write({"git": "#!/bin/sh\necho git version 2.20.1"})
    (tools.root / "bash").symlink_to(shutil.which("bash"))
    (tmp_path / "file").touch()
    shutil.copy(REPOSITORY / "ci/tools.lock", project.root / "ci")
    broken = {"PATH": str(tools.root), "XDG_CACHE_HOME": str(tmp_path / "file")}
    found = checks(project, 1, **broken, TFCI="py311,linux_x86", TFCI_TOOLS="other")
    problems = {
        name: each["message"] for name, each in found.items() if each["status"] == "problem"
    }
    assert problems.keys() == {"git", "cache", "lock"}
    assert (problems["git"], "is stale" in problems["lock"]) == ("2.20.1 is too old", True)
    assert "unknown env" in checks(project, 1, TFCI="nothing")["config"]["message"]


def test_it_works_outside_a_project(project):
    shutil.rmtree(project.root / "ci")
    result = project.tfci("doctor")
    assert (result.code, "fix: start Docker" in result.out, "lock" in result.out.split()) == (
        0,
        True,
        False,
    )


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_another_platform_is_told_what_does_not_work(monkeypatch, system, machine):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    finding = check_platform()
    assert (finding.status, f"untested on {machine} {system}" in finding.message) == (
        "warning",
        True,
    )
    assert ("leaves running" in finding.message) == (system == "Darwin")


def test_podmans_socket_serves_a_run_a_warm_run_and_a_replay(with_toolchain):
    project = with_toolchain.jobs(j=["python -c 'print(6 * 7)'; exit 3"])
    project.commit()
    with podman_service() as address:
        project.env |= {"DOCKER_HOST": address, "TFCI_DOCKER_ARGS": "--network=none"}
        assert checks(project, 0)["engine"]["message"].startswith("Podman ")
        first, second = (project.run("j", code=1)["sandbox"] for _ in range(2))
        assert (first["kind"], second["reused"], project.log()) == ("docker", True, "42\n")
        replay = project.repro("last")
        assert (replay["verdict"], replay["steps"][0]["exit_code"]) == ("same", 3)
        assert "tfci-assembled" in project.tfci("clean").out
