"""`tfci matrix`: choosing cells, running them side by side, and reporting."""

import json
import os
import signal
from xml.etree import ElementTree

import pytest
from support.matrices import cell_statuses, matrix, ran, with_matrix
from support.project import WAIT_FOR_GO, command_lines, finish, wait_until
from support.terminal import Terminal

ALL = ["j-old-cpu", "j-old-cuda", "j-new-cpu", "j-new-cuda"]
FAILS_ON_OLD_CUDA = "[[ $PY-$DEVICE != old-cuda ]]"


def names(project, *arguments):
    return list(cell_statuses(matrix(project, "--dry-run", *arguments)))


def test_cells_run_side_by_side_and_keep_their_own_files(anywhere):
    step = """
        echo $PY-$DEVICE > $TFCI_OUTPUT_DIR/same-name; echo $PY-$DEVICE > ~/mine
        touch $PY.$DEVICE; until [[ -e $PY.cpu && -e $PY.cuda ]]; do sleep 0.05; done
        cat ~/mine
    """
    document = matrix(with_matrix(anywhere, {"j": step}), "--jobs=2")
    assert (document["status"], ran(document)) == ("passed", ALL)
    assert [run["envs"] for run in document["runs"]] == [name.split("-")[1:] for name in ALL]
    for name in ALL:
        folder = anywhere.root / "build_output/m" / name
        assert (folder / "same-name").read_text() == f"{name[2:]}\n"
        assert (folder / "script.log").read_text().startswith(f"{name[2:]}\n")
    assert len(anywhere.tfci("runs", "--json").json) == 4


@pytest.mark.parametrize(("jobs", "extra"), [("1", ""), ("4", "; : bazel-bin/x")])
def test_cells_take_turns_by_default_and_where_they_share_bazels_links(project, jobs, extra):
    with_matrix(project, {"j": f"mkdir busy; sleep 0.2; rmdir busy{extra}"})
    result = project.tfci("matrix", "m", "-j", jobs)
    assert (result.code, "run one at a time" in result.err) == (0, bool(extra))


def test_a_failure_stops_no_other_cell_and_is_shown_with_its_repro_line(project):
    with_matrix(project, {"j": f"echo sum of $PY; {FAILS_ON_OLD_CUDA}"}).commit()
    result = project.tfci("matrix", "m")
    assert result.code == 1
    assert "| sum of old" in result.out
    assert "failed: m, 3 passed, 1 failed" in result.out
    assert project.repro(result.word)["envs"] == ["old", "cuda"]
    assert project.git("status", "--porcelain") == ""


def test_an_optional_cell_may_fail(project):
    with_matrix(project, {"j": FAILS_ON_OLD_CUDA}, optional=[{"platform": "cuda"}])
    document = matrix(project, "--fail-fast")
    assert document["status"] == "passed"
    assert [*cell_statuses(document).values()] == ["passed", "failed", "passed", "passed"]


def test_fail_fast_ends_running_cells_and_starts_no_more(project):
    step = "if [[ $DEVICE == cpu ]]; then touch go; sleep 600; fi; " + WAIT_FOR_GO + "; false"
    document = matrix(with_matrix(project, {"j": step}), "--fail-fast", "-j2", code=1)
    assert [*cell_statuses(document).values()] == ["interrupted", "failed", "skipped", "skipped"]


def test_resume_runs_what_has_not_passed_with_this_code_and_configuration(project):
    with_matrix(project, {"j": f"{FAILS_ON_OLD_CUDA} || [[ -e ../fixed ]]"}).commit()
    matrix(project, "-j2", code=1)
    document = matrix(project.write({"../fixed": ""}), "--resume")
    assert (ran(document), len(document["runs"])) == (["j-old-cuda"], 4)
    assert ran(matrix(project, "--resume", "--only=j-new-cpu", TFCI_X="1")) == ["j-new-cpu"]
    project.write({"ci/envs/cuda": "DEVICE=cuda # edited\n"})
    assert ran(matrix(project, "--resume", "--only=old")) == ALL[:2]


def test_only_and_dry_run(project):
    with_matrix(project, {"j": "touch ran", "k": "true"}, exclude=[{"job": "k", "python": "old"}])
    assert names(project) == [*ALL, "k-new-cpu", "k-new-cuda"]
    assert names(project, "--only", "j,old,new,cuda") == ["j-old-cuda", "j-new-cuda"]
    assert names(project, "--only", "platform=cpu", "--only", "k") == ["k-new-cpu"]
    assert names(project, "--only", "j-*-cpu") == ["j-old-cpu", "j-new-cpu"]
    assert project.tfci("matrix", "m", "--only", "cdua").refused(2, "did you mean 'cuda'")
    assert project.tfci("matrix", "m", "--only", "k,old").refused(
        2, "no cell of the matrix has all of k, old"
    )
    assert project.tfci("matrix", "n").refused(2, "no matrix 'n'", "it has m")
    assert not (project.root / "ran").exists()
    assert not (project.root / "build_output").exists()


def test_shards_cover_each_cell_once_and_keep_needs_together(project):
    with_matrix(project, {"j": "true", "k": {"run": "true", "needs": ["j"]}})
    shards = [names(project, f"--shard={number}/3") for number in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(names(project))
    assert [len(shard) for shard in shards] == [4, 2, 2]
    assert matrix(project, "--shard=5/5")["runs"] == []
    assert project.tfci("matrix", "m", "--shard=0/2").refused(2, "from 1 to N")


def test_a_cell_that_needs_a_runner_is_never_passed_without_it(project):
    with_matrix(project, {"j": "true"}, runners={"gpu": [{"platform": "cuda"}]})
    document = matrix(project, "--only=old", code=125)
    assert cell_statuses(document) == {"j-old-cpu": "passed", "j-old-cuda": "skipped"}
    assert ran(matrix(project, "--runner=gpu")) == ["j-old-cuda", "j-new-cuda"]
    assert names(project, "--runner=default") == ["j-old-cpu", "j-new-cpu"]
    assert project.tfci("matrix", "m", "--runner=tpu").refused(2, "they ask for default, gpu")


def test_a_cell_that_does_not_compose_is_found_before_any_runs(project):
    with_matrix(project, {"j": "touch ran"}).write({"ci/envs/new": "false\n"})
    assert project.tfci("matrix", "m").refused(2, "ci/envs/new:1")
    assert not (project.root / "ran").exists()


def test_an_engine_that_is_down_is_an_error_and_not_a_failure(project):
    with_matrix(project, {"j": "true"})
    docker = {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": "x"}
    assert matrix(project, "--only=j-old-cpu", code=125, **docker)["status"] == "error"
    junit = ElementTree.parse(project.root / "build_output/m/junit.xml").getroot()
    assert (junit.get("errors"), junit.get("failures")) == ("1", "0")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_stopping_the_matrix_stops_its_cells(project, number):
    nap = f"sleep 601.{os.getpid()}{int(number)}"
    process = with_matrix(project, {"j": nap}).start("matrix", "m", "-j2", "--json")
    wait_until(lambda: command_lines().count(nap) == 2)
    process.send_signal(number)
    result = finish(process)
    assert (command_lines().count(nap), "Traceback" in result.err) == (0, False)
    assert [run["status"] for run in project.tfci("runs", "--json").json] == ["interrupted"] * 2
    if number == signal.SIGTERM:
        assert (result.code, result.json["status"]) == (130, "interrupted")


def test_a_terminal_gets_a_live_table(project):
    with_matrix(project, {"j": WAIT_FOR_GO})
    terminal = Terminal(project, "matrix", "m", "-j2", TERM="xterm")
    assert "j-new-cuda" in terminal.expect("2 running, 2 waiting")
    project.write({"go": ""})
    terminal.expect("4 passed")
    assert terminal.exit_code() == 0


def test_reports_have_the_repro_line_and_keep_output_as_text(project, tmp_path):
    step = r"printf '```\n<b>&\001\033[31m %s\n' $API_TOKEN; " + FAILS_ON_OLD_CUDA
    with_matrix(project, {"j": {"run": step, "pass_env": ["API_TOKEN"]}}).commit()
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "API_TOKEN": "hunter2-hunter2"}
    junit = tmp_path / "new/junit.xml"
    result = project.tfci("matrix", "m", "--only=old", "--logs", f"--junit={junit}", **env)
    assert "j-old-cpu | <b>& <secret:API_TOKEN>" in result.out
    top = ElementTree.parse(junit).getroot()
    assert (top.get("tests"), top.get("failures")) == ("2", "1")
    failure = top.find("testsuite[@name='j-old-cuda']/testcase/failure").text
    assert failure == f"```\n<b>& <secret:API_TOKEN>\n\ntfci repro {result.word}"
    summary = (tmp_path / "summary").read_text()
    assert "\n````text\n```\n<b>&" in summary
    assert f"```sh\ntfci repro {result.word}\n```" in summary

    single = project.tfci("run", "j", "-e", "new,cpu", f"--junit={junit}", **env)
    assert ElementTree.parse(junit).find("testsuite").get("name") == "j-new-cpu"
    assert (tmp_path / "summary").read_text().startswith(summary)
    assert single.word in (tmp_path / "summary").read_text()
    assert "hunter2" not in json.dumps([result.out, result.err, summary])


@pytest.mark.parametrize(
    ("jobs", "more", "complaint"),
    [
        ({"j": {"run": "x", "needs": ["jj"]}}, {}, "needs the unknown job 'jj'"),
        ({"j": {"run": "x", "needs": ["j"]}}, {}, "in a circle"),
        ({"j": "x", "k": {"run": "x", "needs": ["j"]}}, {"exclude": [{"job": "j"}]}, "needs j-old"),
        ({"j": "x"}, {"optional": [{"python": "py2"}]}, "axis 'python' has no 'py2'"),
        ({"j": "x"}, {"runners": {"a b": []}}, "not a runner's label"),
        ({"j": "x"}, {"exclude": [{"job": "j"}]}, "has no cells"),
    ],
)
def test_a_bad_matrix_is_refused(project, jobs, more, complaint):
    assert with_matrix(project, jobs, **more).tfci("matrix", "m").refused(2, complaint)
