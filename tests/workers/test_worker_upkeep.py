"""workers.yaml, installing tfci on a worker, and `doctor` and `clean` there."""

import platform
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement
from support.project import REPOSITORY, finish, wait_until

from tfci.workers.near.install import LIBRARIES, Target, library_files

BOX = ("--on", "box")


def configure(project, text):
    path = Path(project.env["HOME"], ".config/tfci/workers.yaml")
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    project.commit()
    return project


@pytest.mark.parametrize(
    ("text", "on", "fragments"),
    [
        ("", "gpu", ("has no worker 'gpu'", "ssh://USER@HOST")),
        ("gpu: {ssh: box}", "gpus", ("did you mean 'gpu'",)),
        ("gpu:\n  host: box", "gpu", ("workers.yaml:2", "unknown key 'host'")),
        ("gpu: me@box", "gpu", ("must be a mapping",)),
        ("gpu: {ssh: }", "gpu", ("'ssh' is empty",)),
        ('gpu: {ssh: "\'box"}', "gpu", ("open quote",)),
        (
            "gpu: {slurm: --array=1-4}",
            "gpu",
            ("cannot keep track of a Slurm job with --array=1-4",),
        ),
        ("a=b: {}", "a=b", ("cannot name a worker",)),
        ("", "ssh://-oProxyCommand=x", ("is not a host",)),
        ("", "ssh://", ("is not a host",)),
    ],
)
def test_a_mistake_is_named(project, text, on, fragments):
    assert configure(project, text).tfci("run", "--on", on, "--", "true").refused(2, *fragments)


def test_without_ssh_the_worker_is_this_machine_and_gets_no_secret(project):
    configure(project, "\ufeffhere: {}  # as Notepad saves it\r\n")
    # The step's parent is the worker's tfci.
    printed = project.output_of("cat /proc/$PPID/environ", "--on", "here", API_TOKEN="a-secret")
    assert ("HOME=" in printed, "API_TOKEN" in printed) == (True, False)


def test_a_dry_run_asks_no_worker(ci):
    configure(ci, "gpu: {ssh: -o ProxyCommand=false box}").run("check", code=1)
    assert ci.tfci("run", "check", "--dry-run", "--on", "gpu").code == 0
    assert ci.tfci("repro", "last", "--dry-run", "--on", "gpu").code == 0


def test_a_worker_gets_every_library_that_a_run_can_need():
    own = tomli.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    for_sites_and_releases = {"jinja2", "markupsafe", "twine"}
    assert {Requirement(each).name for each in own} - {*LIBRARIES} == for_sites_and_releases


@pytest.mark.toolchain
def test_a_worker_with_another_python_gets_libraries_that_are_built_for_it(tmp_path):
    machine = platform.machine()
    target = Target("3.10.4", f"cpython-310-{machine}-linux-gnu", "Linux", machine, "2.36", [])
    names = [*dict(library_files(target, tmp_path))]
    assert {name.split(".")[-2].split("-")[1] for name in names if ".cpython-" in name} == {"310"}
    assert "typing_extensions.py" in names  # which only that Python needs


def test_tfci_is_installed_once_whatever_the_login_prints(near, cluster):
    cache, rc = cluster.own_folder("cache"), cluster.home / ".bashrc"
    cluster.set_up(near, box={"env": {"XDG_CACHE_HOME": cache}})
    rc.write_text("printf 'Welcome'; echo 'quota: 3%' >&2\n")
    try:
        first, second = (near.tfci("run", *BOX, "--", "true") for _ in range(2))
    finally:
        rc.unlink()
    assert (first.code, second.code) == (0, 0), first.err
    assert ("Installing tfci" in first.err, "Installing tfci" in second.err) == (True, False)


def test_a_host_needs_no_entry(near):
    assert (
        near.run("--on", "ssh://worker@box", "--", "true")["machine"]["worker"]
        == "ssh://worker@box"
    )


def test_doctor_checks_the_worker_for_these_envs(near, cluster, on):
    def checks(**env):
        result = near.tfci("doctor", "--json", *on, **env)
        return result.code, {each["name"]: each for each in result.json["checks"]}

    _, found = checks()
    assert (found["worker"]["status"], "slurm" in found) == ("ok", "hpc" in on)
    assert str(cluster.home) in found["cache"]["message"]
    code, found = checks(TFCI_GPU_ENABLE="1")
    assert (code, found["gpu"]["status"]) == (1, "problem")


def test_clean_spares_a_run_that_is_going_on_and_a_result_that_waits(near, cluster, far, gate):
    def clean(*options):
        result = near.tfci("clean", "--json", *BOX, *options)
        assert result.code == 0, result.err
        return result.json

    process = near.jobs(job=[gate.step]).start("run", "job", *BOX)
    gate.wait()
    process.kill()
    finish(process)
    (task,) = far.glob("tfci/tasks/*-*")
    assert str(task) in clean("--caches", "--records")["in_use"]
    gate.open()
    wait_until((task / "ending.json").exists)
    clean("--caches")
    assert [p for p in cluster.home.glob(".cache/tfci/[rcs]*/*") if p.is_dir()] == []
    assert str(task) in clean("--records", "--dry-run")["removed"]
    assert near.tfci("fetch").code == 0
