"""`tfci why` finds planted causes."""

import json
import shlex
import shutil

import pytest
from support.checkouts import edit
from support.clones import TRUST, another_user, contents, push, push_to_new_remote
from support.engine import import_image
from support.searches import causes, half_of_the_time, job_of, numbered_commits, run_at, why


def two_runs(project, good, bad):
    """Each with its own variables."""
    return project.run("check", **good)["id"], project.run("check", code=1, **bad)["id"]


def test_one_commit_of_64_takes_at_most_10_trials_and_leaves_the_checkout_alone(project):
    commits = numbered_commits(job_of(project, "(($(<number) >= 41))"), 64)
    good, bad = run_at(project, commits[0], 0), run_at(project, "main", 1)
    project.write({"number": "dirty", "untracked": ""})
    before = contents(project.root)

    report = why(project, good, bad)
    assert (causes(report), report["conclusion"]) == ([("commit", commits[41])], "found")
    assert report["trials"] <= 10
    assert contents(project.root) == before
    recorded = [(run["id"], run["trial"]) for run in project.tfci("runs", "--json").json]
    trials = [(run["id"], True) for run in reversed(report["runs"])]
    assert recorded == [*trials, (bad, False), (good, False)]

    shown = project.tfci(*shlex.split(report["command"])[1:], "--json")
    assert (shown.code, shown.json["verdict"]) == (1, "same")
    assert shown.json["source"]["commit"] == commits[41]


def test_one_variable_of_20_takes_at_most_12_trials_and_has_its_line(project):
    envs = {n: "".join(f"TFCI_V{v}={n}\n" for v in range(20)) for n in ("old", "new")}
    project.write({f"ci/envs/{name}": text for name, text in envs.items()})
    job_of(project, "[[ $TFCI_V13 == new ]]").commit()
    report = why(project, *two_runs(project, {"TFCI": "old"}, {"TFCI": "new"}))
    (cause,) = report["causes"]
    assert (cause["kind"], cause["name"]) == ("variable", "TFCI_V13")
    assert (cause["good"], cause["bad"], cause["origin"]) == ("old", "new", "ci/envs/new:14")
    assert report["trials"] <= 12


@pytest.mark.parametrize(
    ("condition", "flag", "good", "origin"),
    [
        ("== *'--config fast'*", "--config fast", None, "ci/envs/new:2"),
        ("== *--jobs=9*", "--jobs=9", "--jobs=2", "ci/envs/new:1"),
        ("!= *--safe*", "--safe", "--safe", "ci/envs/old:1"),
    ],
)
def test_one_flag_is_found_with_the_line_that_brought_it(project, condition, flag, good, origin):
    new = 'TFCI_MY_ARGS="--jobs=9 -k"\nTFCI_MY_ARGS+=" --config fast"\nTFCI_MY_ARGS+=" --color"\n'
    project.write({"ci/envs/old": 'TFCI_MY_ARGS="--safe --jobs=2 -k"', "ci/envs/new": new})
    job_of(project, f"[[ $TFCI_MY_ARGS {condition} ]]").commit()
    (cause,) = why(project, *two_runs(project, {"TFCI": "old"}, {"TFCI": "new"}))["causes"]
    assert (cause["name"], cause["flag"]) == ("TFCI_MY_ARGS", flag)
    assert (cause["good"], cause["origin"]) == (good, origin)


def test_a_pair_of_variables_is_found_and_told_in_words(project):
    job_of(project, "[[ $TFCI_V2 && $TFCI_V5 ]]").commit()
    ends = two_runs(project, {}, {f"TFCI_V{n}": "[red]on" for n in range(8)})
    assert causes(why(project, *ends)) == [("variable", "TFCI_V2"), ("variable", "TFCI_V5")]

    told = project.tfci("why", *ends)
    assert "Causes, which fail only together\n  variable TFCI_V2  (from the caller" in told.out
    assert "BAD   [red]on\n" in told.out
    assert told.out.splitlines()[-1].startswith("  tfci repro ")
    assert "trial 1 (about " in told.err


def test_a_commit_together_with_a_variable_is_found(project):
    commits = numbered_commits(job_of(project, "(($(<number) >= 6)) && [[ $TFCI_B ]]"), 16)
    good = run_at(project, commits[0], 0)
    bad = run_at(project, "main", 1, TFCI_A="1", TFCI_B="1", TFCI_C="1")
    assert causes(why(project, good, bad)) == [("commit", commits[6]), ("variable", "TFCI_B")]


def test_a_commit_that_changes_an_env_is_found_as_the_variable_with_its_line(project):
    job_of(project, "[[ $TFCI_MODE == fast ]]").write({"ci/envs/mine": "TFCI_MODE=safe"})
    good = run_at(project, project.commit(), 0, TFCI="mine")
    project.write({"ci/envs/mine": "# Quicker\nTFCI_MODE=fast"})
    (cause,) = why(project, good, run_at(project, project.commit(), 1, TFCI="mine"))["causes"]
    assert (cause["name"], cause["origin"]) == ("TFCI_MODE", "ci/envs/mine:2")


def test_a_commit_that_changes_the_job_is_found(project):
    commits = numbered_commits(job_of(project, "[[ $1 ]]"), 3)
    culprit = project.jobs(check=["./check.sh --strict"]).commit()
    last = project.commit()
    report = why(project, run_at(project, commits[0], 0), run_at(project, last, 1))
    assert causes(report) == [("commit", culprit)]


def test_a_python_version_is_one_cause_with_its_packages(with_toolchain):
    project = job_of(with_toolchain, "[[ $(python3 -V) == *3.9.* ]]")
    project.commit()
    ends = two_runs(project, {}, {"TFCI": "py39,linux_x86", "TFCI_OTHER": "1"})
    (cause,) = why(project, *ends)["causes"]
    assert (cause["kind"], cause["name"]) == ("tool", "toolchain (python)")
    assert cause["details"][0].startswith("python: 3.11.")
    assert "py39:" in cause["origin"]


def test_a_memory_limit_is_found_among_other_docker_options(in_docker):
    job_of(in_docker, "false").jobs(check=["head -c 100M /dev/zero | tail >/dev/null"]).commit()
    tight = "--cpus 1 --memory 32m --memory-swap 32m --tmpfs /scratch"
    ends = two_runs(in_docker, {"TFCI_DOCKER_ARGS": "--memory 512m"}, {"TFCI_DOCKER_ARGS": tight})
    report = why(in_docker, *ends)
    assert causes(report) == [("limit", "memory")]
    assert "memory limit" in report["symptom"]


def test_a_time_limit_is_found(project):
    job_of(project, "false").jobs(check=["sleep 1.5"]).commit()
    good = project.run("check")["id"]
    bad = project.run("check", "--timeout=1s", code=1, TFCI_OTHER="1")["id"]
    assert causes(why(project, good, bad, "--repeat=1")) == [("limit", "time of 'step 1'")]


def test_an_image_is_found(engine, in_docker, request):
    other = import_image(engine, "tfci-test:without-whoami", ["bash", "env", "sleep"])
    request.addfinalizer(lambda: engine.api.remove_image(other, force=True))
    job_of(in_docker, "! type -P whoami").commit()
    ends = two_runs(in_docker, {}, {"TFCI_DOCKER_IMAGE": other, "TFCI_OTHER": "1"})
    assert causes(why(in_docker, *ends)) == [("image", other)]


def test_an_uncommitted_file_is_found_apart_from_commits_to_the_same_file(project):
    text = "".join(f"line {n}\n" for n in range(20))
    job_of(project, "grep -q wrong notes").write({"notes": text, "gone": ""})
    good = run_at(project, project.commit(), 0)
    edit(project, "notes", "line 1\n", "committed\n").commit()
    edit(project, "notes", "line 18", "wrong").write({"a/new": "", "number": "1"})
    (project.root / "gone").unlink()
    report = why(project, good, project.run("check", code=1)["id"])
    assert causes(report) == [("patch", "notes")]
    assert project.repro(report["failing_run"])["verdict"] == "same"


def test_a_file_that_was_never_added_explains_a_failure_in_ci(project, tmp_path):
    ci = push_to_new_remote(job_of(project, "[[ ! -e data ]]"))
    bundle = ci.export(tmp_path / "ci.zip", ci.run("check", code=1)["id"])
    laptop = another_user(ci, tmp_path / "laptop").write({"data": "", "notes": ""})
    laptop.run("check")

    assert laptop.tfci("why", "last", bundle).refused(2, "--allow host")
    assert len(laptop.tfci("runs", "--json").json) == 1
    (cause,) = why(laptop, "last", bundle, *TRUST)["causes"]
    assert (cause["kind"], cause["name"], cause["bad"]) == ("patch", "data", None)


def test_two_repro_lines_are_enough_in_a_shallow_clone(project, tmp_path):
    ci = push_to_new_remote(job_of(project, "(($(<number) >= 2))"))
    good = ci.tfci("run", "check").word
    commits = [push(ci, {"number": str(n)}) for n in range(6)]
    bad = ci.tfci("run", "check").word
    laptop = another_user(ci, tmp_path / "laptop", "--depth=1")
    assert causes(why(laptop, good, bad, *TRUST)) == [("commit", commits[2])]


def test_foreign_trials_get_no_secret_and_run_in_a_container(in_docker, tmp_path):
    ci = job_of(in_docker, 'echo "key=$KEY"; [[ $TFCI_B ]]')
    push_to_new_remote(ci.jobs(check=[{"run": "./check.sh", "secrets": ["KEY"]}]))
    ends = two_runs(ci, {"KEY": "the-ci-key"}, {"KEY": "the-ci-key", "TFCI_B": "1"})
    bundles = [ci.export(tmp_path / f"{each}.zip", each) for each in ends]
    laptop = another_user(ci, tmp_path / "laptop")
    report = why(laptop, *bundles, "--yes", KEY="the-laptop-key")
    assert causes(report) == [("variable", "TFCI_B")]
    for run in report["runs"]:
        assert "key=\n" in laptop.tfci("show", run["id"], "--log").out
    assert laptop.tfci("repro", report["failing_run"]).refused(2, "--yes")


def test_outside_git_here_searches_all_but_the_files(project):
    ends = two_runs(job_of(project, "[[ $TFCI_B ]]"), {}, {"TFCI_A": "1", "TFCI_B": "1"})
    assert project.tfci("why", *ends).refused(2, "--here")
    report = why(project, *ends, "--here")
    assert causes(report) == [("variable", "TFCI_B")]
    assert project.tfci(*shlex.split(report["command"])[1:]).code == 1


def test_ends_that_behave_alike_point_outside_the_inputs_and_to_the_machines(project, tmp_path):
    job_of(project, f"[[ -e {tmp_path}/outside ]]").commit()
    good = project.run("check")["id"]
    (tmp_path / "outside").touch()
    record = project.run("check", code=1, TFCI_OTHER="1")
    (tmp_path / "outside").unlink()
    copy = shutil.copytree(project.run_folder(record), tmp_path / "elsewhere") / "record.json"
    record["machine"] |= {"kernel": "2.6.32"}
    copy.write_text(json.dumps(record))

    told = project.tfci("why", good, str(copy), *TRUST, "--repeat=1")
    assert told.code == 1
    assert "the cause lies outside the recorded inputs" in told.out
    assert told.out.split("How the machines differ")[1].split()[3:6:2] == ["kernel", "2.6.32"]


def test_a_flake_between_two_equal_runs_has_no_cause(project, tmp_path):
    job_of(project, half_of_the_time(tmp_path, seed=1)).commit()
    repeated = project.run("check", "--repeat=6", code=1)
    runs = {run["status"]: run["id"] for run in project.tfci("runs", "--json").json}
    report = why(project, runs["passed"], repeated["id"], code=1)
    assert (report["conclusion"], report["causes"]) == ("flaky", [])


def test_a_failure_that_good_has_too_is_not_the_one_to_explain(project):
    script = """
        echo "<testsuite><testcase name='old'><failure>always</failure></testcase>
        <testcase name='new'>${TFCI_B:+<failure>no</failure>}</testcase></testsuite>" \\
          >"$TFCI_OUTPUT_DIR/junit.xml"; exit 1
    """
    project.jobs(check={"steps": [script], "reports": ["junit.xml"]}).commit()
    good = project.run("check", code=1)["id"]
    bad = project.run("check", code=1, TFCI_A="1", TFCI_B="1")["id"]
    report = why(project, good, bad)
    assert (causes(report), report["symptom"]) == ([("variable", "TFCI_B")], "new fails")


def test_trials_upload_nothing_and_stop_after_the_failing_step(project, tmp_path):
    job_of(project, f"echo $TFCI_MY_UPLOAD_ENABLE >>{tmp_path}/seen; [[ $TFCI_B ]]")
    project.jobs(check=["./check.sh", f"echo later >>{tmp_path}/seen"]).commit()
    project.env["TFCI_MY_UPLOAD_ENABLE"] = "1"
    ends = two_runs(project, {}, {"TFCI_B": "1"})
    (tmp_path / "seen").unlink()
    report = why(project, *ends)
    assert (tmp_path / "seen").read_text().split() == ["0"] * report["trials"]


def test_last_passes_over_trials_so_that_the_same_command_goes_on(project):
    job_of(project, "[[ $TFCI_V3 ]]").commit()
    good, _ = two_runs(project, {}, {f"TFCI_V{n}": "1" for n in range(8)})
    stopped = why(project, good, "last", "--max-trials=3", code=1)
    assert (stopped["conclusion"], stopped["trials"]) == ("unfinished", 3)
    assert "TFCI_V3" in [each["name"] for each in stopped["suspects"]]
    report = why(project, good, "last")
    assert (causes(report), report["resumed"]) == ([("variable", "TFCI_V3")], 3)


def test_ends_in_the_wrong_order_are_refused(project):
    job_of(project, "[[ $TFCI_B ]]").commit()
    good, bad = two_runs(project, {}, {"TFCI_B": "1"})
    assert project.tfci("why", bad, good).refused(2, "swap them")
    assert project.tfci("why", "-", "-").refused(2, "only one")
    assert project.tfci("why", good, bad, "--repeat=0").refused(2, "--repeat")
