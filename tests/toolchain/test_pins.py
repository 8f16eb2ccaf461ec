"""Which versions a lock keeps, and which it moves."""

import json

import pytest
from support.manual import assert_shows


def versions(project, spec):
    lock = json.loads((project.root / "ci/tools.lock").read_text())
    (toolchain,) = (each for each in lock["toolchains"] if spec in each["specs"])
    return dict(key.split("=")[:2] for key in toolchain["conda"])


def lock(project, *arguments, **env):
    result = project.tfci("lock", "--json", *arguments, **env)
    assert result.code == 0, result.err
    return [
        (p["name"], p["before"], p["after"])
        for t in result.json["toolchains"]
        for p in t["packages"]
    ]


def test_a_relaxed_spec_keeps_its_version(locked, channel):
    lock(locked, "--prune", TFCI_TOOLS="hello=1")
    for name in ("hello", "helper"):
        channel.add(name, "2", depends=["helper"] * (name == "hello"))
    assert lock(locked, "--prune") == []
    assert (versions(locked, "hello")["hello"], versions(locked, "hello")["helper"]) == ("1", "1")


def test_another_python_moves_only_what_has_to_move(locked, channel):
    channel.add("python", "3.11")
    channel.add("native", "1", depends=["python 3.11.*"])
    locked.env["TFCI_TOOLS"] = "hello native"
    lock(locked, "-e", "py311")
    for name, version in (("python", "3.12"), ("hello", "2"), ("helper", "2"), ("native", "2")):
        channel.add(name, version)
    assert lock(locked, "-e", "py312") == [("native", "1", "2"), ("python", "3.11", "3.12")]


def test_an_upgrade_of_one_package_moves_only_what_that_needs(locked, channel):
    channel.add("bash", "6")
    channel.add("helper", "2")
    channel.add("hello", "2", depends=["helper"])
    result = locked.tfci("lock", "--upgrade", "hello")
    assert_shows("docs/reference/toolchains.md", "updated", result.out)
    assert [" ".join(line.split()[:5]) for line in result.out.splitlines()[:2]] == [
        "updated 1 of 5 packages",
        "hello 1 -> 2",
    ]
    channel.add("new", "1")
    channel.add("hello", "3", depends=["helper >=2", "new"])
    expected = [("hello", "2", "3"), ("helper", "1", "2"), ("new", None, "1")]
    assert lock(locked, "--upgrade=hello") == expected
    assert "no newer helper" in locked.tfci("lock", "--upgrade=helper").err
    assert locked.tfci("lock", "--upgrade=helo").refused(2, "did you mean 'hello'")
    assert lock(locked, "--upgrade") == [("bash", "5", "6")]


@pytest.mark.toolchain
def test_real_pythons_keep_pytest_and_one_is_free_threaded(project, toolchain_cache):
    project.env |= {"XDG_CACHE_HOME": str(toolchain_cache), "TFCI_TOOLS": "pytest=8.4.2"}
    lock(project, "-e", "py314t")
    project.env["TFCI_TOOLS"] = "pytest"
    for env, expected in (("py314t", "False 8.4.2\n"), ("py314", "True 8.4.2\n")):
        lock(project, "-e", env, "--prune")
        code = "import sys, pytest; print(sys._is_gil_enabled(), pytest.__version__)"
        assert project.output_of(f"python -c '{code}'", TFCI=env) == expected
