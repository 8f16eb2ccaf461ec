"""Env files in, variables and their origins out."""

import pytest


def env(project, selection, **variables):
    result = project.tfci("env", "--json", TFCI=selection, **variables)
    assert result.code == 0, result.err
    return result.json


def test_envs_load_left_to_right_and_the_caller_wins_even_with_nothing(project):
    project.write({"ci/envs/a": "X=a\nTFCI_TOOLS=a\n", "ci/envs/b": 'X="$X b"\n'})
    found = env(project, " a,,b\tb\n", TFCI_TOOLS="", UNRELATED="1")
    assert found["envs"] == ["a", "b", "b"]
    assert found["variables"]["X"] == "a b b"
    assert found["variables"]["TFCI_TOOLS"] == ""
    assert not {"UNRELATED", "TFCI", "TFCI_GIT_DIR", "PATH", "IFS"} & found["variables"].keys()


def test_selection_is_the_flag_then_the_variable_then_the_default(project):
    project.write({"ci/jobs.yaml": "default: py39\n"})
    assert project.tfci("env", "--json", "-e", "py311", TFCI="py310").json["envs"] == ["py311"]
    assert project.tfci("env", "--json", TFCI="py310").json["envs"] == ["py310"]
    assert project.tfci("env", "--json").json["envs"] == ["py39"]


def test_lookup_prefers_the_project_then_upstream_then_the_shipped_envs(project):
    own = {"ci/envs/py311": "A=own", "elsewhere/extra": "C=path"}
    upstream = {"ci/official/envs/py311": "A=upstream", "ci/official/envs/ci_default": "B=upstream"}
    variables = env(project.write(own | upstream), "py311,no_docker,elsewhere/extra")["variables"]
    assert variables == {"A": "own", "B": "upstream", "C": "path", "TFCI_DOCKER_ENABLE": "0"}


def test_envs_run_in_the_root_and_see_the_caller(project):
    project.write({"ci/envs/a": 'SEEN="$PWD|$TFCI_GIT_DIR|$TFCI|$KOKORO_X|$#"', "sub/file": ""})
    variables = env(project.at(project.root / "sub"), "a", KOKORO_X="k")["variables"]
    assert variables["SEEN"] == f"{project.root}|{project.root}|a|k|0"


def test_what_an_env_prints_stays_out_of_the_json(project):
    result = project.write({"ci/envs/a": "echo hello"}).tfci("env", "--json", TFCI="a")
    assert result.json["envs"] == ["a"]
    assert "hello" in result.err


def test_explain_lists_every_assignment_with_its_place(project):
    project.write(
        {
            "ci/envs/base": "# base\nTFCI_DOCKER_ARGS=--init\n",
            "ci/envs/a": 'source ci/envs/base\n\nTFCI_DOCKER_ARGS="$TFCI_DOCKER_ARGS\n--rm"\n',
        }
    )
    result = project.tfci("env", "--explain", "TFCI_DOCKER_ARGS", TFCI="a", TFCI_DOCKER_ARGS="x")
    rows = [line.split()[0] for line in result.out.splitlines() if line.startswith("  ")]
    assert rows == ["tfci/envs/ci_default:4", "ci/envs/base:2", "ci/envs/a:3", "the"]
    assert r"$'--init\n--rm'" in result.out


def test_explain_suggests_a_name(project):
    assert project.tfci("env", "--explain", "TFCI_TOLS").refused(2, "did you mean 'TFCI_TOOLS'")


def test_list_shows_envs_jobs_and_matrices(project):
    jobs = "jobs: {unit: {steps: [{run: x}]}}\nmatrices: {all: {jobs: [unit], axes: {p: [a, b]}}}"
    project.write({"ci/jobs.yaml": jobs, "ci/envs/mine": "# My own.\nX=1"})
    listed = project.tfci("list").out
    assert all(text in listed for text in ("My own.", "py314", "2 cell(s) of unit"))
    assert project.tfci("list", "--json").json["matrices"][0]["selections"] == ["a", "b"]


def test_it_does_not_matter_which_descriptors_tfci_has_open(project):
    taken = " ".join(f"{number}</dev/null" for number in range(3, 19))
    project.launcher = ("bash", "-c", f'exec "$@" {taken}', "-")
    assert project.tfci("env", "--json").json["variables"]["TFCI_OUTPUT_DIR"] == "build_output"


SAVED_ON_WINDOWS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "all": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("save", SAVED_ON_WINDOWS.values(), ids=SAVED_ON_WINDOWS)
def test_files_saved_on_windows_give_the_same_plan(project, save):
    files = {
        "ci/envs/outer": 'A=1\n. "$(dirname "${BASH_SOURCE[0]}")/inner"\ndeclare -x C="$B é"\n',
        "ci/envs/inner": "if [[ $A ]]; then\nB=$(cat <<END\ntwo\nlines\nEND\n)\nfi\nD=a\\\nb\n",
        "ci/jobs.yaml": "default: outer\njobs:\n  j:\n    steps:\n"
        "    - run: |\n        a\n        b\n      name: last\n",
    }
    clean = project.write(files).run("--dry-run", "j")
    assert clean["variables"]["C"] == "two\nlines é"
    project.write({name: save(text) for name, text in files.items()})
    assert project.run("--dry-run", "j") | {"date": clean["date"]} == clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A=1\necho why >&2\nexit 3\n", ["ci/envs/bad:3", "exit code 3", "| why"]),
        ("A=1\nfalse | true\nB=2\n", ["ci/envs/bad:2", "exit code 1"]),
        ("A=1\nexit 0\n", ["ci/envs/bad:2", "called exit"]),
        ("A=1\nB = 2\n", ["ci/envs/bad:2", "command not found"]),
        ("A=1\n\nif then\n", ["ci/envs/bad:3", "syntax error"]),
        (b"A=1\r\n\r\nif then\r\n", ["ci/envs/bad:3", "syntax error"]),
        ("A=1\nsource ci/envs/gone\n", ["ci/envs/bad:2", "ci/envs/gone"]),
        ("yes\n", ["ci/envs/bad:1", "more than 16 MB"]),
        ("source ci/envs/bad\n", ["ci/envs/bad:1", "100 deep"]),
        ("A=1\n".encode("utf-16"), ["ci/envs/bad", "UTF-16"]),
        ("TFCI_IDLE_SECONDS=soon\n", ["ci/envs/bad:1", "number of seconds"]),
    ],
)
def test_a_bad_env_gets_one_error_with_its_place(project, text, expected):
    project.write({"ci/envs/bad": text})
    assert project.tfci("env", TFCI="py311,bad").refused(2, *expected)


def test_a_hanging_env_is_stopped_and_its_line_named(project):
    project.write({"ci/envs/slow": "A=1\nsleep 600\n"})
    result = project.tfci("env", TFCI="slow", TFCI_ENV_TIMEOUT_SECONDS="2")
    assert result.refused(2, "ci/envs/slow:2", "within 2 s")


def test_an_unknown_env_gets_a_suggestion_also_as_json(project):
    result = project.tfci("env", "--json", TFCI="py311,linux_x68")
    assert result.refused(2, "unknown env 'linux_x68' in TFCI=py311,linux_x68")
    assert result.json["error"]["hint"].startswith("did you mean 'linux_x86'?")
