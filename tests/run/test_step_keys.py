"""A job's and a step's variables, folders, conditions, retries and time limits."""

import pytest
from support.clones import TRUST, another_user, push_to_new_remote
from support.runners import PYTEST
from support.searches import causes, why

CARRY = '>>"$TFCI_ENV_FILE"'
SECOND_TIME = "{ [[ -e $TFCI_OUTPUT_DIR/tried ]] || ! touch $TFCI_OUTPUT_DIR/tried; }"


def statuses(record):
    return [step["status"] for step in record["steps"]]


def test_each_variable_comes_from_the_nearest_place(anywhere):
    show = 'echo "$A $B $C $D $TFCI_LEVEL"'
    steps = [
        f"{show}; printf '%s\\n' C=carried D=carried {CARRY}",
        {"run": show, "env": {"D": "$(echo text)"}},
        show,
    ]
    env = dict.fromkeys(["B", "C", "D", "TFCI_LEVEL"], "job")
    anywhere.write({"ci/envs/own": "A=env B=env\nLOADS+=1"})
    anywhere.jobs(j={"envs": ["own"], "env": env, "steps": steps})
    record = anywhere.run("j", TFCI_LEVEL="caller")
    assert anywhere.log().splitlines() == [
        "env job job job caller",
        "env job carried $(echo text) caller",
        "env job carried carried caller",
    ]
    assert [each["file"] for each in record["origins"]["B"]] == ["ci/envs/own", "ci/jobs.yaml"]
    assert anywhere.run("j", TFCI="own")["variables"]["LOADS"] == "1"


def test_a_needed_job_has_its_own_envs_and_variables(project):
    build = {"envs": ["py312"], "env": {"A": "build"}}
    build["steps"] = ["echo $A $B $TFCI_PYTHON_VERSION >$TFCI_OUTPUT_DIR/a"]
    test = {"needs": ["build"], "env": {"B": "test"}}
    test["steps"] = ["cat $TFCI_INPUT_DIR/build/a; echo $A $B $TFCI_PYTHON_VERSION"]
    project.jobs(build=build, test=test).run("test")
    assert project.log() == "build 3.12\ntest\n"


def test_a_passed_variable_that_the_job_sets_too_gets_a_warning(project):
    project.jobs(j={"env": {"SUITE": "full"}, "steps": ["echo $SUITE"]})
    (warning,) = project.run("j", "--pass-env=SUITE", SUITE="quick")["warnings"]
    assert (project.log(), "overrides it" in warning) == ("full\n", True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"A=1\nA=x=y", "x=y"),
        (r"\xef\xbb\xbf# a note\r\n\r\nA=x y\r\n", "x y"),
        (r"A<<END\nB=1\n\nEND\n", "B=1\n"),
        (r"A=\xff\n", "\udcff"),
    ],
)
def test_the_forms_of_a_carried_variable(project, text, value):
    project.jobs(j=[f"printf '{text}' {CARRY}", 'printf %s "$A"']).run("j", A="the caller's")
    assert project.log() == value


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"echo A=1 {CARRY}; echo hunter2 {CARRY}", "line 2 is not NAME=VALUE"),
        (f"echo 'A<<END' {CARRY}", "has no end"),
        (f"printf 'A=%200000s' {CARRY}", "more than 100 kB"),
        ('ln -sf /etc/os-release "$TFCI_ENV_FILE"', "no longer a plain file"),
        ('rm "$TFCI_ENV_FILE"; mkfifo "$TFCI_ENV_FILE"', "no longer a plain file"),
    ],
)
def test_a_file_of_variables_that_cannot_be_read_is_no_pass(project, command, cause):
    result = project.jobs(j=[command, "true", {"run": "true", "when": "always"}]).tfci("run", "j")
    assert result.refused(2, "step 'step 1'", cause)
    assert "hunter2" not in result.err
    assert statuses(project.tfci("show", "--json").json) == ["error", "skipped", "passed"]


def test_steps_run_in_their_working_directory(anywhere):
    steps = ["./where.sh", {"run": "pwd", "working_directory": "-odd $x"}, "pwd"]
    anywhere.write({"python/where.sh": "#!/bin/bash\npwd", "-odd $x/a": ""})
    anywhere.jobs(j={"working_directory": "python/", "steps": steps}).run("j")
    folders = [str(anywhere.root / name) for name in ("python", "-odd $x", "python")]
    assert anywhere.log().splitlines() == folders
    assert anywhere.tfci("check").code == 0
    anywhere.jobs(j=[{"run": "echo ran", "working_directory": "absent"}]).run("j", code=1)
    assert ("absent" in anywhere.log(), "ran" in anywhere.log()) == (True, False)


def test_which_steps_run_after_a_pass_and_after_a_failure(project):
    later = [{"run": "true", "when": when} for when in ("failure", "success", "always")]
    record = project.jobs(j=["true", *later]).run("j")
    assert statuses(record) == ["passed", "skipped", "passed", "passed"]
    record = project.jobs(j=["exit 3", *later]).run("j", code=1)
    assert statuses(record) == ["failed", "passed", "skipped", "passed"]
    record = project.jobs(j=[{"run": "exit 3", "continue_on_error": True}, *later]).run("j")
    assert statuses(record) == ["failed", "skipped", "passed", "passed"]
    project.jobs(j=["true", {"run": "exit 3", "when": "always"}]).run("j", code=1)


def test_a_replay_is_not_the_same_if_a_step_that_may_fail_ends_otherwise(project, tmp_path):
    outside = tmp_path / "outside"
    may_fail = {"run": f"cat {outside}; exit $(wc -l <{outside})", "continue_on_error": True}
    outside.write_text("error: one\n")
    project.jobs(j=[may_fail, "true"]).commit()
    record = project.run("j")
    assert project.repro(record["id"], code=0)["verdict"] == "same"
    for text, reason in (("error: two\n", "in another way"), ("", "only in the original")):
        outside.write_text(text)
        replay = project.repro(record["id"], code=0)
        assert (replay["verdict"], reason in replay["verdict_reasons"][0]) == ("different", True)


def test_a_pass_after_a_failure_is_flaky(anywhere):
    run = f"echo N=$((${{N-0}} + 1)) {CARRY}; {SECOND_TIME} || {{ echo 'error: busy'; exit 3; }}"
    record = anywhere.jobs(j=[{"run": run, "retries": 5}, "echo $N"]).run("j")
    first = record["steps"][0]
    assert (first["status"], first["attempts"], first["tail"]) == ("flaky", 2, "error: busy")
    assert (record["status"], anywhere.log()) == ("passed", "error: busy\n1\n")
    record = anywhere.jobs(j=[{"run": "exit 3", "retries": 2}]).run("j", code=1)
    assert (record["steps"][0]["status"], record["steps"][0]["attempts"]) == ("failed", 3)


def test_the_tests_of_all_attempts_are_counted_once(project):
    tests = """
        import os, pathlib
        def test_fine(): pass
        def test_once():
            mark = pathlib.Path(os.environ["TFCI_OUTPUT_DIR"], "tried")
            assert mark.exists() or mark.touch(), "the first time"
    """
    step = {"run": f"{PYTEST} --junitxml=$TFCI_OUTPUT_DIR/r.xml", "retries": 1}
    project.write({"test_a.py": tests}).jobs(j={"steps": [step], "reports": ["r.xml"]})
    fine, once = project.run("j")["tests"]
    assert (fine["status"], once["status"], once["attempts"]) == ("passed", "flaky", 2)
    assert "the first time" in once["log"]["tail"]


def test_a_job_times_out_even_in_a_step_that_may_fail_and_then_collects_its_logs(anywhere):
    hangs = {"run": "sleep 600", "continue_on_error": True, "retries": 3}
    after = [{"run": run, "when": "always"} for run in ("echo logs", "sleep 600", "true")]
    result = anywhere.jobs(j={"timeout": "2s", "steps": [hangs, "true", *after]}).tfci("run", "j")
    record = anywhere.tfci("show", "--json").json
    assert (result.code, "the job timed out after 2s" in result.out) == (1, True)
    assert statuses(record) == ["failed", "skipped", "passed", "failed", "skipped"]
    assert (record["steps"][0]["attempts"], record["steps"][0]["limit_hit"]) == (1, "time")


def test_a_step_that_ignores_signals_is_gone_before_the_next(project):
    deaf = {"run": "trap '' INT TERM; echo $$ >pid; sleep 600", "timeout": "1s"}
    gone = {"run": "! grep -qs . /proc/$(cat pid)/cmdline"}
    project.jobs(j=[deaf | {"continue_on_error": True}, gone]).run("j")


def test_a_job_with_every_key_replays_from_its_bundle_and_its_line(project, tmp_path):
    fail = 'echo "error: $DATABASE_URL $DB_PASSWORD $MODE $ID in ${PWD##*/}"; exit 3'
    job = {
        "envs": ["py312"],
        "timeout": "1h",
        "env": {"DATABASE_URL": "postgres://me:opensesame@localhost", "DB_PASSWORD": "opensesame"},
        "steps": [
            {"run": f"echo ID=7 {CARRY}; exit 1", "continue_on_error": True},
            {"run": fail, "env": {"MODE": "fast"}, "working_directory": "ci", "retries": 1},
            {"run": "true", "when": "failure"},
        ],
    }
    result = push_to_new_remote(project.jobs(j=job)).tfci("run", "j")
    laptop = another_user(project, tmp_path / "laptop")
    for source in (project.export(tmp_path / "run.zip"), result.word):
        replay = laptop.repro(source, *TRUST)
        assert (replay["verdict"], replay["differences"], replay["timeout"]) == ("same", [], 3600)
        assert replay["steps"][1]["tail"].endswith("@localhost opensesame fast 7 in ci")


@pytest.mark.parametrize(
    ("good", "bad", "name"),
    [
        ({"env": {"A": "1"}}, {"env": {"A": "2"}}, "$A of 'main'"),
        ({"env": {"A": "1"}}, {"env": {"A": "1"}, "working_directory": "ci"}, "working_directory"),
        ({"continue_on_error": True}, {}, "continue_on_error of 'main'"),
    ],
)
def test_a_changed_key_is_named_and_its_commit_is_found(project, good, bad, name):
    step = {"name": "main", "run": "[[ $A == 1 && -d ci ]] || { echo 'error: no'; exit 3; }"}
    project.jobs(j=[step | good]).commit()
    first = project.run("j")["id"]
    project.commit("Innocent")
    culprit = project.jobs(j=[step | bad]).commit()
    project.commit("Innocent too")
    second = project.run("j", code=1)["id"]
    differences = project.tfci("diff", "--json", first, second).json["differences"]
    assert any(name in each["name"] for each in differences)
    assert causes(why(project, first, second, "--repeat=1")) == [("commit", culprit)]
