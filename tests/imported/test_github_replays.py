"""Replays of GitHub Actions jobs that never used tfci."""

import pytest
from support.clones import TRUST, another_user, push_to_new_remote
from support.internet import BREAKS, CHECK
from support.project import remove_sandboxes
from support.searches import causes, why
from support.service_logs import (
    FAIL,
    FAILING,
    WORKSPACE,
    WRONG,
    Ran,
    actions_log,
    checkout,
    created,
    saved,
    workflow,
)

ON_THE_HOST = ("--set", "TFCI_DOCKER_ENABLE=0", *TRUST)


@pytest.fixture
def logged(with_engine, job_image):
    """Makes the log of a job that has a container."""

    def make(*steps, services=(), name="job.log", **keys):
        commit, lines = with_engine.commit(), [*created(job_image), *services]
        log = actions_log(checkout(commit, "/__w/toy/toy"), *steps, containers=lines, **keys)
        return saved(with_engine, log, name)

    return make


def test_steps_hand_things_on_as_on_github(with_engine, logged):
    first = (
        'printf "A=1\\nB<<END\\nx\\ny\\nEND\\n" >>"$GITHUB_ENV"\n'
        'mkdir ~/own; ln -s /bin/cat ~/own/show; echo ~/own >>"$GITHUB_PATH"\n'
        'echo k=v >>"$GITHUB_OUTPUT"; export LOST=1; cd /'
    )
    second = "echo \"error: $A ${B/$'\\n'/,} ${LOST-} $OWN $PWD $HOME $GITHUB_SHA\" | show; exit 3"
    with_engine.write(
        {
            "sub/file": "",
            **workflow(
                {"run": first}, {"run": second, "env": {"OWN": "o"}, "working-directory": "sub"}
            ),
        }
    )
    path = logged(Ran(first), Ran(second, "SAID", 3, {"A": "1", "B": "x\ny", "OWN": "o"}))
    said = f"error: 1 x,y  o /__w/toy/toy/sub /github/home {with_engine.git('rev-parse', 'HEAD')}"
    path = saved(
        with_engine, with_engine.root.with_name("job.log").read_text().replace("SAID", said)
    )
    replay = with_engine.repro(path, "--yes")
    assert (replay["verdict"], replay["steps"][-1]["tail"]) == ("same", said), replay[
        "verdict_reasons"
    ]


FAILED_TEST = "FAILED tests/test_a.py::test_{} - assert 1 == 2"
UNMATCHED = Ran(uses="someone/start-a-database@v1", output="started")


@pytest.mark.parametrize(
    ("steps", "code", "verdict", "reason"),
    [
        ([Ran("true")], 0, "same", "both passed"),
        ([Ran("true", WRONG, 3)], 0, "different", "the replay passed"),
        ([Ran(FAIL, WRONG, 4)], 1, "different", "exited with 4"),
        ([Ran(FAIL, "error: the disk is full", 3)], 1, "different", "other errors"),
        ([Ran("false"), FAILING], 1, "different", "the replay in 'false'"),
        (
            [Ran(f"echo '{FAILED_TEST.format('b')}'; false", FAILED_TEST.format("a"), 1)],
            1,
            "different",
            "test_a failed only",
        ),
        ([UNMATCHED, FAILING], 1, "same", "exited with 3 in both"),
        ([UNMATCHED, Ran("true", WRONG, 3)], 0, "unknown", "the replay passed"),
        ([Ran("true", "##[error]The operation was canceled.")], 0, "unknown", "canceled"),
        ([Ran("true"), Ran(uses="a/lint@v1", output="##[error]bad")], 1, "unknown", "a/lint@v1"),
    ],
)
def test_the_verdict_compares_with_the_log(
    with_engine, logged, job_image, engine, steps, code, verdict, reason
):
    image_id = engine.api.inspect_image(job_image)["Id"]
    with_engine.write(workflow(*({"uses": s.uses} if s.uses else {"run": s.run} for s in steps)))
    path = logged(*steps)
    # With a digest, nothing about the image is in doubt.
    text = with_engine.root.with_name("job.log").read_text()
    pull = f"##[command]/usr/bin/docker pull {job_image}\nDigest: {image_id}\n##[command]"
    saved(with_engine, text.replace("##[command]", pull, 1))
    replay = with_engine.repro(path, "--yes", "--set", f"TFCI_DOCKER_IMAGE={job_image}", code=code)
    assert (replay["verdict"], reason in replay["verdict_reasons"][0]) == (verdict, True), replay[
        "verdict_reasons"
    ]


def test_the_result_is_an_ordinary_record(with_engine, logged, tmp_path):
    project = push_to_new_remote(with_engine.write({"check.sh": f"#!/bin/bash\n{FAIL}\n"}))
    log = logged(Ran("echo KEPT=yes >>$GITHUB_ENV"), Ran("./check.sh", WRONG, 3, {"KEPT": "yes"}))
    project.git("push", "--quiet", "origin", "HEAD")
    assert project.repro(log, "--yes")["verdict"] == "same"
    laptop = another_user(project, tmp_path / "laptop")
    assert laptop.repro(project.export(tmp_path / "run.zip"), "--yes")["verdict"] == "same"
    remove_sandboxes(laptop)
    shell = project.tfci("shell", log, "--yes", "--at-failure", text='echo "$KEPT in $PWD"\n')
    assert "yes in /__w/toy/toy" in shell.out, shell.err
    project.write({"check.sh": "#!/bin/bash\n"})
    assert project.repro(log, "--yes", "--here", code=0)["status"] == "passed"


def test_a_merge_that_is_gone_is_made_again_from_its_parents(with_engine, job_image):
    project, base = with_engine, with_engine.write({"base": "1"}).commit()
    project.git("checkout", "--quiet", "-b", "change", "HEAD~")
    head = project.write({"head": "2"}).commit()
    step = Ran('echo "error: $(cat base head)"; false', "error: 12", 1)
    first = checkout("e" * 40, "/__w/toy/toy", merge_of=(base, head))
    log = saved(project, actions_log(first, step, containers=created(job_image)))
    assert project.repro(log, "--yes")["verdict"] == "same"


def test_a_service_answers_by_its_name(with_engine, logged):
    lines = created("tfci-test:job sleep 600", '--health-cmd "true"', alias="db")
    step = Ran(
        "echo \"error: $(grep -w db /etc/hosts | grep -o '^[0-9.]*')\"; false",
        "error: 127.0.0.1",
        1,
    )
    replay = with_engine.repro(logged(step, services=lines), "--yes")
    assert (replay["verdict"], [each["name"] for each in replay["services"]]) == ("same", ["db"])


def test_why_names_the_package_that_was_released_between_two_logs(plain, internet):
    internet.trusted_by(plain)
    for name in ("liba", "libb", "libc"):
        internet.release_wheel(name, "1.0", time="2025-01-01T00:00:00Z")
        says = BREAKS if name == "libb" else "fine"
        internet.release_wheel(name, "2.0", says, time="2025-02-01T00:00:00Z")
        internet.release_wheel(name, "3.0", time="2025-04-01T00:00:00Z")
    commit, install = plain.commit(), internet.pip("liba", "libb", "libc")

    def log(name, version, time, *ending):
        got = f"Successfully installed liba-{version} libb-{version} libc-{version}"
        steps = (checkout(commit), Ran(install, got), Ran(CHECK, *ending))
        return saved(plain, actions_log(*steps, containers=created("any:1"), time=time), name)

    green = log("green.log", "1.0", "2025-01-15T00:00:00")
    red = log("red.log", "2.0", "2025-02-15T00:00:00", WRONG, 3)
    report = why(plain, green, red, *ON_THE_HOST)
    assert causes(report) == [("package", "libb")]
    assert (report["causes"][0]["good"], report["causes"][0]["bad"]) == ("1.0", "2.0")

    # This log names versions that its day does not give, so there is no verdict and no culprit.
    odd = log("odd.log", "2.0", "2025-05-01T00:00:00", WRONG, 3)
    replay = plain.repro(odd, *ON_THE_HOST, code=0)
    assert replay["verdict"] == "unknown"
    assert "the log has libb 2.0, and the replay got 3.0" in replay["verdict_reasons"]
    assert plain.tfci("why", green, odd, *ON_THE_HOST).refused(2, "replay of BAD is not known")


def test_a_job_with_no_container_finds_its_python_and_the_usual_programs(
    with_engine, toolchain_cache
):
    with_engine.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    python = Ran(uses="actions/setup-python@v5", output="Successfully set up CPython (3.11.9)")
    script = (
        "echo 'int main() {}' >a.c; cc a.c; g++ a.c; make -v; jq -n 1; git status; sudo true\n"
        "python -m pip --version; python -m venv ~/venv\n"
        'echo "error: $(python -V) in $PWD"\n'
        "bash -c 'a=ap; sudo \"${a}t-get\" install x'"
    )
    step = Ran(script, f"error: Python 3.11.9 in {WORKSPACE}", 1)
    log = saved(with_engine, actions_log(checkout(with_engine.commit()), python, step))
    replay = with_engine.repro(log, "--yes")
    tail = replay["steps"][-1]["tail"]
    assert step.output in tail and "TFCI_DOCKER_IMAGE=ubuntu:24.04" in tail
    assert replay["verdict"] == "unknown"


def test_diff_and_why_name_another_workspace(with_engine, job_image):
    commit, check = with_engine.commit(), f"[[ $PWD == */toy ]] || {{ {FAIL}; }}"
    runs = []
    for name, ending in (("toy", ()), ("renamed", (WRONG, 3))):
        steps = (checkout(commit, f"/__w/{name}/{name}"), Ran(check, *ending))
        log = saved(with_engine, actions_log(*steps, containers=created(job_image)))
        runs.append(with_engine.repro(log, "--yes", code=len(ending) // 2)["id"])
    differences = with_engine.tfci("diff", "--json", *runs).json["differences"]
    assert "the service's workspace" in [each["name"] for each in differences]
    assert causes(why(with_engine, *runs, "--yes", "--repeat=1")) == [
        ("input", "the service's machine")
    ]
