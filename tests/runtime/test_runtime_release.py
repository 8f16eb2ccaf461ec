"""This repository's nightly and remote builds, with the real runtime."""

import subprocess
import sys

import pytest
from support.checkouts import statuses
from support.clones import another_user, push_to_new_remote
from support.matrices import DAY, both_servers, matrix
from support.servers import remote_executor

THIS_PYTHON = f"py3{sys.version_info.minor}"


@pytest.fixture(scope="module")
def pushed(committed_runtime):
    return push_to_new_remote(committed_runtime)


def test_the_nightly_is_published_to_both_servers_imports_and_rebuilds(pushed, tmp_path):
    version = f"{(pushed.root / 'runtime/VERSION').read_text().strip()}.dev20260131"
    only = f"--only=wheel,{THIS_PYTHON},py39,linux_x86,linux_x86_cuda"
    with both_servers(tmp_path) as (variables, s3):
        document = matrix(pushed, only, "--partial", "--date", DAY, name="nightly", **variables)
        assert len(document["published"]["files"]) == 8
        assert s3.cat("builds/nightly/latest") == f"{version}\n".encode()
        assert pushed.git("status", "--porcelain") == ""

        for package in ("tfci-runtime-nightly", "tfci-runtime-cuda-nightly"):
            pip = [sys.executable, "-m", "pip", "--isolated", "install", "--pre", "--no-deps"]
            pip += [
                "--no-cache-dir",
                "--disable-pip-version-check",
                f"--target={tmp_path / package}",
            ]
            index = f"--index-url={variables['TWINE_REPOSITORY_URL']}simple"
            subprocess.run([*pip, index, package], check=True, capture_output=True)
            code = "import tfci_runtime as rt; print(rt.__version__, rt.add([1, 2], 3))"
            printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / package)
            assert printed.decode() == f"{version} [4 5]\n"

        # A rebuild compiles everything, and this wheel has the CPU's code too.
        (run,) = (r for r in document["runs"] if {THIS_PYTHON, "linux_x86_cuda"} <= {*r["envs"]})
        record = f"s3://builds/nightly/{version}/records/{run['id']}.zip"
        result = pushed.tfci("verify", "--json", record, **variables)
        assert (result.code, result.json["reproducible"]) == (0, True), result.err
        assert result.json["runs"][1]["actions"]["local"] > 10


def test_pycpp_runs_remotely_and_a_replay_in_another_clone_compiles_nothing(pushed, tmp_path):
    farm = pushed.at(pushed.root)
    farm.env |= {"TFCI": "py39,linux_x86,rbe", "TFCI_DOCKER_ARGS": "", "TFCI_BAZEL_COMMON_ARGS": ""}
    laptop = another_user(pushed, tmp_path / "laptop")
    laptop.env["XDG_CACHE_HOME"] = pushed.env["XDG_CACHE_HOME"]
    with remote_executor(tmp_path, farm.tfci("tools").out.strip()) as executor:
        result = farm.tfci("run", "--json", "pycpp", TFCI_REMOTE_EXECUTOR=executor)
        assert (result.code, result.json["warnings"]) == (0, []), result.err
        remote, tests = result.json["actions"], len(result.json["tests"])
        assert (remote["local"], {*statuses(result.json).values()}) == (0, {"passed"})
        assert remote["remote"] > 4 * tests
        replay = laptop.repro(result.word, "--allow=privileges", code=0)
    assert (replay["verdict"], replay["actions"]["remote"]) == ("same", 0)
    # A replay runs each test again, and Bazel writes each one's report in an action of its own.
    assert tests <= replay["actions"]["local"] <= 2 * tests
    assert replay["actions"]["local"] + replay["actions"]["cached"] == remote["remote"]
