"""Configurations that compose, but probably not as was meant."""

import itertools
import os
import re

import pytest

from tfci.config.compose import compose
from tfci.config.project import Project
from tfci.util.masking import Secrets

# The shape of upstream's envs: platforms overwrite the flags, and caches append to them.
UPSTREAM_SHAPE = {
    "ci_default": "TFCI_PYTHON_VERSION=\nTFCI_BAZEL_COMMON_ARGS=\nTFCI_WHL_AUDIT_ENABLE=\n",
    "py311": "TFCI_PYTHON_VERSION=3.11\n",
    "py312": "TFCI_PYTHON_VERSION=3.12\n",
    "linux_x86": 'TFCI_BAZEL_COMMON_ARGS="--python=$TFCI_PYTHON_VERSION --config=cpu"\n'
    "TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX=cpu\nTFCI_DOCKER_ENABLE=1\n",
    "cuda": "source ci/official/envs/linux_x86\n"
    'TFCI_BAZEL_COMMON_ARGS="--python=$TFCI_PYTHON_VERSION --config=cuda"\n'
    "TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX=cuda\n",
    "public_cache": 'TFCI_BAZEL_COMMON_ARGS="$TFCI_BAZEL_COMMON_ARGS --config=public"\n',
    "disk_cache": 'TFCI_BAZEL_COMMON_ARGS="$TFCI_BAZEL_COMMON_ARGS --disk_cache=cache"\n',
    "no_docker": "TFCI_DOCKER_ENABLE=0\n",
}


@pytest.fixture
def composed(project):
    project.write({f"ci/official/envs/{name}": text for name, text in UPSTREAM_SHAPE.items()})

    def run(selection, **overrides):
        caller = {"PATH": os.environ["PATH"], **overrides}
        return compose(Project(project.root), selection, caller, Secrets())

    return run


def flags(config):
    return set(config.variables["TFCI_BAZEL_COMMON_ARGS"].split())


def test_each_order_that_loses_a_setting_warns_and_names_one_that_works(composed):
    complete = {"--python=3.11", "--config=cuda", "--config=public", "--disk_cache=cache"}
    losing = 0
    for order in itertools.permutations(["py311", "cuda", "public_cache", "disk_cache"]):
        config = composed(",".join(order))
        assert bool(config.warnings) == (flags(config) != complete), order
        losing += bool(config.warnings)
        for warning in config.warnings:
            repaired = composed(re.search(r"This order works: TFCI=(\S+)", warning)[1])
            assert (flags(repaired), repaired.warnings) == (complete, ())
    assert losing == 22


def test_a_read_before_the_set_names_both_places(composed):
    (warning,) = composed("linux_x86,py311").warnings
    assert "envs/linux_x86:1 reads TFCI_PYTHON_VERSION before 'py311' sets it" in warning
    assert "envs/py311:1" in warning


def test_an_env_with_nothing_left_is_named(composed):
    (warning,) = composed("py311,no_docker,linux_x86").warnings
    assert "'no_docker' has no effect" in warning
    assert warning.endswith("TFCI=py311,linux_x86,no_docker")
    assert composed("py311,linux_x86,no_docker").warnings == ()


def test_an_override_names_the_variable_that_it_leaves_stale(composed):
    config = composed("py311,cuda,disk_cache", TFCI_PYTHON_VERSION="3.12")
    assert "--python=3.11" in flags(config)
    (warning,) = config.warnings
    assert warning.startswith("TFCI_BAZEL_COMMON_ARGS is stale: ci/official/envs/cuda:2")
    assert composed("py311,cuda", TFCI_PYTHON_VERSION="3.11").warnings == ()
    assert composed("py311,cuda", TFCI_PYTHON_VERSION="3", TFCI_BAZEL_COMMON_ARGS="").warnings == ()


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("py311,py312", "envs/py312:1) each select a Python"),
        ("py311,linux_x86,cuda", "envs/cuda:3) each select a platform"),
    ],
)
def test_two_of_a_projects_own_pythons_or_platforms_warn(composed, selection, expected):
    (warning,) = composed(selection).warnings
    assert expected in warning


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "\nTFCI_DOKCER_IMAGE=x",
            "mine:2: unknown variable TFCI_DOKCER_IMAGE; did you mean 'TFCI_DOCKER_IMAGE'",
        ),
        ("TFCI_DOCKER_ENABLE=true", "mine:1: TFCI_DOCKER_ENABLE='true' means off"),
        ("TFCI_WHL_AUDIT_ENABLE=yes", "mine:1: TFCI_WHL_AUDIT_ENABLE='yes' means off"),
    ],
)
def test_a_suspect_name_or_value_warns_with_its_place(project, composed, text, expected):
    project.write({"ci/envs/mine": text})
    (warning,) = composed("mine").warnings
    assert expected in warning


def test_a_projects_ci_default_declares_variables(composed):
    assert composed("", TFCI_WHL_AUDIT_ENABLE="1").warnings == ()
    (warning,) = composed("", TFCI_WHL_AUDIT_ENABLED="1").warnings
    assert "did you mean 'TFCI_WHL_AUDIT_ENABLE'" in warning


def test_adding_to_a_value_before_its_fallback_warns(project):
    project.write({"ci/envs/cmake": 'TFCI_TOOLS="$TFCI_TOOLS cmake"'})
    (warning,) = project.tfci("env", "--json", TFCI="cmake,linux_x86").json["warnings"]
    assert warning.endswith("TFCI=linux_x86,cmake")
