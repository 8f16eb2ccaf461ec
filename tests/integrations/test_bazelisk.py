"""The real bazelisk, with a mirror on loopback."""

import os
import shutil
from pathlib import Path

import pytest
from support.clones import push, push_to_new_remote
from support.engine import import_image
from support.programs import install_bazelisk
from support.project import REPOSITORY
from support.servers import web_folder

pytestmark = pytest.mark.toolchain

# Only one real Bazel is locked, so releases that say which they are stand in for others.
RELEASE = """#!/bin/sh
echo "Bazel VERSION"
for word; do
  case $word in --build_event_json_file=*)
    started='{"command": "build", "buildToolVersion": "VERSION"}'
    echo '{"id": {"started": {}}, "started":' "$started}" >"${word#*=}"
  esac
done
"""


@pytest.fixture(scope="module")
def bazelisk(tmp_path_factory):
    return install_bazelisk(tmp_path_factory.mktemp("bazelisk"))


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "mirror"
    for version in ("5.0.0", "6.0.0", "8.0.0"):
        add_release(folder, version, RELEASE.replace("VERSION", version))
    with web_folder(folder) as (url, _):
        yield folder, url


def add_release(mirror, version, text):
    (mirror / version).mkdir(parents=True)
    (mirror / version / f"bazel-{version}-linux-x86_64").write_text(text)


@pytest.fixture
def workspace(engine, project, bazelisk, mirror):
    """In an image without bazelisk, so that the caller's is used."""
    image = import_image(engine, "tfci-test:no-bazel", ["bash", "mkdir", "sh", "sleep"])
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
    project.env |= {"TFCI_DOCKER_IMAGE": image, "TFCI_DOCKER_ARGS": "--network=host"}
    project.env |= {"PATH": f"{bazelisk}:{os.environ['PATH']}", "BAZELISK_BASE_URL": mirror[1]}
    project.write({"MODULE.bazel": "", ".bazelversion": "5.0.0\n# a comment\n"})
    return push_to_new_remote(project.jobs(j=["bazel build //..."]))


def version_that_ran(record):
    (call,) = record["bazel_calls"]
    return call["version"]


def test_each_way_to_choose_a_version_wins_over_the_one_before(workspace):
    assert version_that_ran(workspace.run("j")) == "5.0.0"
    workspace.write({".bazeliskrc": "USE_BAZEL_VERSION=6.0.0\n"})
    assert version_that_ran(workspace.run("j")) == "6.0.0"
    assert version_that_ran(workspace.run("j", USE_BAZEL_VERSION="8.0.0")) == "8.0.0"
    workspace.write({"tools/bazel": '#!/bin/sh\necho wrapped\nexec "$BAZEL_REAL" "$@"\n'})
    assert version_that_ran(workspace.run("j")) == "6.0.0"
    assert "wrapped" in workspace.log()
    assert "BAZELISK_HOME=" in workspace.output_of("bazelisk --print_env")


def test_downloads_outlive_the_container_and_the_mirror_is_not_recorded(workspace, mirror):
    workspace.run("j")
    assert workspace.tfci("clean").code == 0
    shutil.rmtree(mirror[0])
    record = workspace.run("j")
    assert (version_that_ran(record), record["sandbox"]["reused"]) == ("5.0.0", False)
    assert mirror[1] not in str(record)


def test_a_replay_takes_the_version_that_ran(workspace):
    push(workspace, {".gitignore": ".bazeliskrc"})
    workspace.write({".bazeliskrc": "USE_BAZEL_VERSION=6.0.0\n"})
    word = workspace.tfci("run", "j").word
    assert version_that_ran(workspace.repro(word, code=0)) == "6.0.0"
    assert version_that_ran(workspace.repro(word, "--here", code=0)) == "5.0.0"
    chosen = workspace.repro(word, "--set=USE_BAZEL_VERSION=8.0.0", code=0)
    assert version_that_ran(chosen) == "8.0.0"


def test_the_real_bazel_is_recorded_through_bazelisk(repository_copy, bazelisk, mirror):
    copy = repository_copy
    tools = Path(copy.output_of("echo $TFCI_TOOLS_DIR").strip(), "bin")
    add_release(mirror[0], "7.7.1", (tools / "bazel").read_text())
    given = {"PATH": f"{bazelisk}:{tools}:{os.environ['PATH']}", "BAZELISK_BASE_URL": mirror[1]}
    record = copy.run("--", "bazel", "test", "//runtime/math:sum_test", TFCI_TOOLS="", **given)
    assert f"Downloading {mirror[1]}/7.7.1/" in copy.log()
    assert version_that_ran(record).startswith("7.7.1")
    assert [test["status"] for test in record["tests"]] == ["passed"]


@pytest.mark.parametrize(
    ("file", "text", "agrees"),
    [
        (".bazelversion", "7.4.1\n", False),
        (".bazelversion", "8.x", False),
        (".bazeliskrc", "USE_BAZEL_VERSION=fork/7.7.1", False),
        (".bazelversion", "\ufeff7.7.1\r\n# why\r\n", True),
        (".bazelversion", "7.x", True),
        (".bazelversion", "latest", True),
    ],
)
def test_a_locked_bazel_has_to_be_the_one_that_the_project_asks_for(project, file, text, agrees):
    shutil.copy(REPOSITORY / "ci/tools.lock", project.root / "ci")
    project.write({file: text.encode()})
    result = project.tfci("run", "--dry-run", "--", "true", TFCI="py311,linux_x86")
    assert result.code == 0 if agrees else result.refused(2, file, "has 7.7.1", "tfci lock")
