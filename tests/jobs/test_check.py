"""`tfci check`"""

import shutil

import pytest
from support.matrices import with_matrix
from support.project import REPOSITORY


def problems(project):
    result = project.tfci("check", "--json")
    assert result.code == (2 if result.json["problems"] else 0), result.err
    return {each["message"]: each["cells"] for each in result.json["problems"]}


def test_it_finds_each_kind_of_problem_at_once_and_runs_nothing(project):
    jobs = {"j": "touch ran; bazel build --config=$DEVICE", "k": "bash ci/gone.sh"}
    with_matrix(project, jobs, axes={"python": ["old", "nwe", "py311"], "platform": ["cuda"]})
    project.write({".bazelrc": "build:cdua -c opt\n", "ci/envs/py311": "TFCI_TOOLS=cmake\n"})
    assert problems(project) == {
        "step 'main' uses --config=cuda, which .bazelrc does not define": [
            "m/j-old-cuda",
            "m/j-py311-cuda",
        ],
        "unknown env 'nwe' in TFCI=nwe,cuda": ["m/j-nwe-cuda", "m/k-nwe-cuda"],
        "ci/tools.lock is missing or empty, and this run needs a toolchain": [
            "m/j-py311-cuda",
            "m/k-py311-cuda",
        ],
        "step 'main' runs ci/gone.sh, which is missing": ["m/k-old-cuda", "m/k-py311-cuda", "k"],
    }
    assert not (project.root / "ran").exists()


def test_this_repository_passes_until_a_config_or_a_pin_is_taken_away(project):
    shutil.copytree(REPOSITORY / "ci", project.root / "ci", dirs_exist_ok=True)
    rc = (REPOSITORY / ".bazelrc").read_text()
    assert problems(project.write({".bazelrc": rc, "runtime/VERSION": "1.0"})) == {}
    project.write({".bazelrc": rc.replace("build:linux_cuda_pycpp_test", "# ")})
    project.write({"ci/envs/py314": "TFCI_PYTHON_VERSION=3.99\n"})
    missing, stale, *_ = problems(project)
    assert missing.startswith("ci/scripts/pycpp.sh uses --config=linux_cuda_pycpp_test")
    assert stale.startswith("ci/tools.lock is stale")


def test_configs_come_from_variables_imports_and_other_configs(project):
    with_matrix(project, {"j": "true"}).write(
        {
            "ci/envs/cpu": "TFCI_BAZEL_COMMON_ARGS='--config rbe --config=fast'\n",
            ".bazelrc": b"\xef\xbb\xbfimport %workspace%/more.rc\r\n# build:fast\r\n",
            "more.rc": "common:rbe --config=inner\ntry-import %workspace%/.bazelrc\n",
        }
    )
    assert [message.partition(",")[0] for message in problems(project)] == [
        "ci/envs/cpu:1 uses --config=fast",
        "the config 'rbe' uses --config=inner",
    ]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("./plain.sh", "./plain.sh, which is not executable"),
        ("A=b ci/x.sh --flag", "ci/x.sh, which is missing"),
        ("true\nif true; then python3 x.py; fi", "x.py, which is missing"),
        ("bash plain.sh && ruff --config x/y", None),
        ("cd sub && ./x.sh", None),
        ("gcc a.c -o out/a && out/a", None),
        ("python3 -m venv env; env/bin/pip list", None),
        ("$TOOLS/x; bazel-bin/y; cat <<E\n./z\nE", None),
        ("echo 'a/b; c/d' # e/f", None),
        ("bazel build --config=$UNKNOWN --config=a_${UNKNOWN}", None),
    ],
)
def test_scripts_are_reported_only_where_they_surely_cannot_start(project, run, expected):
    found = problems(project.jobs(j=[run]).write({"plain.sh": "true\n"}))
    assert [message.partition(" runs ")[2] for message in found] == [expected] * bool(expected)
