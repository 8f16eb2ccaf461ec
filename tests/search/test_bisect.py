"""`tfci bisect`, and what could mislead it."""

import signal

import pytest
from support import upstream
from support.clones import FAILS, contents
from support.project import finish, wait_until
from support.searches import bisect, causes, half_of_the_time, job_of, numbered_commits


def test_one_commit_of_64_takes_at_most_10_trials_in_one_warm_sandbox(anywhere):
    commits = numbered_commits(job_of(anywhere, "(($(<number) >= 23))"), 64)
    anywhere.write({"number": "0"})
    before = contents(anywhere.root)
    report = bisect(anywhere, commits[0], "--bad", "main")
    assert causes(report) == [("commit", commits[23])]
    assert report["causes"][0]["bad"] == f"{commits[23][:12]} Change 23 (Test)"
    assert report["trials"] <= 10
    assert contents(anywhere.root) == before

    last = anywhere.tfci("show", "--json").json
    assert last["sandbox"]["reused"] == (last["sandbox"]["kind"] == "docker")
    assert anywhere.repro(report["failing_run"])["verdict"] == "same"


def test_a_test_that_fails_half_of_the_time_on_bad_commits(project, tmp_path):
    job_of(project, f"(($(<number) >= 23)) && {half_of_the_time(tmp_path, seed=1)}")
    commits = numbered_commits(project, 64)
    report = bisect(project, commits[0])
    assert (causes(report), report["flaky"]) == ([("commit", commits[23])], True)
    assert report["confidence"] >= 0.99


def test_a_flake_that_every_commit_has_blames_none(project, tmp_path):
    commits = numbered_commits(job_of(project, half_of_the_time(tmp_path, seed=2)), 16)
    told = project.tfci("bisect", "check", "--good", commits[0], "--repeat=5")
    assert (told.code, "none is blamed" in told.out) == (1, True)


def test_a_culprit_on_a_merged_branch_is_found(project):
    first = job_of(project, "[[ -e wrong ]]").commit()
    project.git("checkout", "--quiet", "-b", "side")
    side = [project.write({name: ""}).commit() for name in ("a", "wrong", "b")]
    project.git("checkout", "--quiet", "main")
    project.write({"c": ""}).commit()
    project.git("merge", "--quiet", "--no-edit", "side")
    project.commit()
    assert causes(bisect(project, first)) == [("commit", side[1])]


def test_a_merge_of_two_good_branches_is_found(project):
    first = job_of(project, "[[ -e a && -e b ]]").commit()
    project.write({"a": ""}).commit()
    project.git("checkout", "--quiet", "-b", "side", first)
    project.write({"b": ""}).commit()
    project.git("merge", "--quiet", "--no-edit", "main")
    assert causes(bisect(project, first)) == [("commit", project.git("rev-parse", "HEAD"))]


def test_a_fix_that_only_the_good_branch_has_is_named_as_such(project):
    first = job_of(project, "[[ ! -e fix ]]").commit()
    commits = [project.write({name: ""}).commit() for name in ("a", "fix", "b")]
    project.git("checkout", "--quiet", "-b", "release", first)
    project.write({"c": ""}).commit()
    told = project.tfci("bisect", "check", "--good", "main")
    assert f"commit {commits[1][:12]} A commit (Test), a fix that BAD lacks" in told.out


def test_each_commit_runs_with_its_own_envs_and_jobs(project):
    job_of(project, "[[ $TFCI_MODE == fast ]]").write({"ci/envs/mine": "TFCI_MODE=safe"})
    first = project.commit()
    project.git("mv", "check.sh", "test.sh")
    project.jobs(check=["./test.sh"]).commit()
    culprit = project.write({"ci/envs/mine": "TFCI_MODE=fast"}).commit()
    project.commit()
    assert causes(bisect(project, first, "-e", "mine")) == [("commit", culprit)]


def test_each_commit_runs_with_its_own_toolchain(with_toolchain):
    project = job_of(with_toolchain, "[[ $(python3 -V) == *3.9.* ]]")
    first = project.write({"ci/envs/mine": "TFCI_PYTHON_VERSION=3.11"}).commit()
    culprit = project.write({"ci/envs/mine": "TFCI_PYTHON_VERSION=3.9"}).commit()
    (project.root / "ci/tools.lock").unlink()
    project.commit()
    project.git("revert", "--no-edit", "HEAD")
    project.commit()
    report = bisect(project, first, "--repeat=1", TFCI="mine,linux_x86")
    assert causes(report) == [("commit", culprit)]
    assert any("tools.lock" in run["reason"] for run in report["runs"])


def test_a_needed_job_runs_at_each_commit(project):
    job_of(project, '(($(<"$TFCI_INPUT_DIR"/build/number) >= 3))')
    check = {"steps": ["./check.sh"], "needs": ["build"]}
    project.jobs(build=['cp number "$TFCI_OUTPUT_DIR"'], check=check)
    commits = numbered_commits(project, 4)
    assert causes(bisect(project, commits[0])) == [("commit", commits[3])]


def test_a_command_can_stand_for_a_job(project):
    commits = numbered_commits(project.write({"number": "0"}), 4)
    result = project.tfci("bisect", "--json", "--good=HEAD~4", "--", "grep", "[01]", "number")
    assert causes(result.json) == [("commit", commits[2])]


def test_tensorflows_scripts_are_bisected(project, tmp_path):
    (project.root / "ci/jobs.yaml").unlink()
    first = project.write(upstream.FILES).commit()
    culprit = project.write({"version.txt": "broken"}).commit()
    project.commit()
    tools = project.at(tmp_path / "bin").write({"bazel": upstream.BAZEL})
    project.env |= {"PATH": f"{tools.root}:{project.env['PATH']}", "TFCI_DOCKER_ENABLE": "0"}
    result = project.tfci("bisect", "pycpp", "--json", "--good", first, TFCI="py311,linux_x86")
    assert causes(result.json) == [("commit", culprit)]


BREAKAGES = {
    "another exit code": {"check.sh": "#!/bin/bash\nexit 9\n"},
    "another message": {"check.sh": FAILS.replace("the sum is wrong", "no such header")},
    "a broken jobs file": {"ci/jobs.yaml": "jobs: ["},
    "no engine": {"ci/envs/ci_default": "TFCI_DOCKER_ENABLE=1\nTFCI_DOCKER_IMAGE=none"},
}


@pytest.mark.parametrize("files", BREAKAGES.values(), ids=BREAKAGES)
def test_a_commit_that_is_broken_otherwise_is_skipped(project, files):
    first = job_of(project, "[[ -e wrong ]]").commit()
    project.commit()
    broken = project.write(files).commit()
    project.git("revert", "--no-edit", "HEAD")
    culprit = project.write({"wrong": ""}).commit()
    report = bisect(project, first)
    assert causes(report) == [("commit", culprit)]
    assert {run["result"] for run in report["runs"] if run["commit"] == broken} == {"skip"}


def test_skips_next_to_the_culprit_leave_a_range(project):
    job_of(project, "[[ $(<number) == [45] ]] && exit 9; (($(<number) >= 5))")
    commits = numbered_commits(project, 8)
    report = bisect(project, commits[0])
    assert (report["conclusion"], report["causes"][0]["commits"]) == ("range", commits[4:7])
    assert project.git("rev-list", "--reverse", causes(report)[0][1]).split() == commits[4:7]


def test_messages_that_change_with_each_run_do_not_count(project):
    job_of(project, 'echo "error: seed $RANDOM$RANDOM"; (($(<number) >= 3))')
    commits = numbered_commits(project, 8)
    assert causes(bisect(project, commits[0])) == [("commit", commits[3])]


def test_messages_that_change_with_each_commit_need_any_message(project):
    job_of(project, 'echo "error: version $(<number)"; (($(<number) >= 2))')
    commits = numbered_commits(project, 4)
    assert "add --any-message" in project.tfci("bisect", "check", "--good", commits[0]).out
    assert causes(bisect(project, commits[0], "--any-message")) == [("commit", commits[2])]


@pytest.mark.parametrize(("condition", "failed"), [("true", 8), ("false", 0)])
def test_ends_that_behave_alike_blame_nothing(project, condition, failed):
    commits = numbered_commits(job_of(project, condition), 2)
    report = bisect(project, commits[0], code=1)
    assert (report["conclusion"], report["good"]["failed"]) == ("alike", failed)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_search_resumes(project, tmp_path, stop):
    hold = f"[[ $(<number) == 4 && ! -e {tmp_path}/held ]] && touch {tmp_path}/held && sleep 600"
    commits = numbered_commits(job_of(project, f"{hold}; (($(<number) >= 3))"), 16)
    process = project.start("bisect", "check", "--good", commits[0])
    wait_until((tmp_path / "held").exists)
    process.send_signal(stop)
    assert finish(process).code == (130 if stop == signal.SIGINT else -stop)

    report = bisect(project, commits[0])
    assert (causes(report), report["resumed"]) == ([("commit", commits[3])], 3)
    assert bisect(project, commits[0], "--max-trials=1", code=1)["resumed"] == 0


def test_max_trials_stops_and_names_what_is_left(project):
    commits = numbered_commits(job_of(project, "(($(<number) >= 3))"), 16)
    report = bisect(project, commits[0], "--max-trials=4", code=1)
    assert (report["trials"], report["suspects"][0]["commits"]) == (4, commits[1:5])


def test_an_end_that_cannot_run_is_an_error_and_no_answer(project):
    commits = numbered_commits(job_of(project, "true"), 2)
    docker = {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": "none"}
    assert project.tfci("bisect", "check", "--good", commits[0], **docker).refused(125, "Docker")


def test_bad_input_is_refused(project):
    job_of(project, "true")
    assert project.tfci("bisect", "check", "--good=v1").refused(2, "git checkout")
    numbered_commits(project, 2)
    assert project.tfci("bisect", "check").refused(2, "--good")
    assert project.tfci("bisect", "check", "--good=--all").refused(2, "no commit '--all'")
    assert project.tfci("bisect", "check", "--good=HEAD").refused(2, "two commits")
    assert project.tfci("bisect", "chek", "--good=HEAD~").refused(2, "did you mean 'check'")


def test_ends_in_the_wrong_order_are_told_so(project):
    numbered_commits(job_of(project, "(($(<number) >= 2))"), 2)
    told = project.tfci("bisect", "check", "--good=HEAD", "--bad=HEAD~", "--repeat=1")
    assert (told.code, "Swap them" in told.out) == (1, True)
