"""What `tfci repro --dry-run` makes of the log of a GitHub Actions job."""

import re
import sys

import pytest
from support.internet import zipped
from support.project import TFCI, finish
from support.servers import github_api
from support.service_logs import (
    FAIL,
    FAILING,
    Ran,
    actions_log,
    checkout,
    created,
    gitlab_log,
    plan_of,
    saved,
    scripts,
    workflow,
)

COMMIT = "c" * 40
TWO_LINES = "cd sub\necho 'a  b' \"$HOME\" é"
FORMS = {
    "a byte-order mark": lambda log: f"\ufeff{log}",
    "CRLF": lambda log: log.replace("\n", "\r\n"),
    "no colours": lambda log: re.sub(r"\x1b\[[\d;]*m", "", log),
    "gh": lambda log: re.sub(r"(?m)^(?=.)", "test\tUNKNOWN STEP\t", f"\ufeff{log}"),
    "a newer gh": lambda log: re.sub(r"(?m)^(?=.)", "test\tRun\t", log).replace("\x1b", "^["),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log_gives_the_same_plan(plain, form):
    env = {"NOTE": "first\n  second: line", "EMPTY": ""}
    steps = [Ran(TWO_LINES, env=env, shell="/usr/bin/bash --norc -eo pipefail {0}"), FAILING]
    log = actions_log(checkout(COMMIT), *steps)
    clean, other = plan_of(plain, log), plan_of(plain, FORMS[form](log))
    assert (clean["source"]["commit"], scripts(clean)) == (COMMIT, [TWO_LINES, FAIL])
    first = clean["steps"][-2]
    assert (first["env"] | first["inherited"], first["shell"]) == (
        env,
        "bash --norc -eo pipefail {0}",
    )
    assert (clean["recording"]["as_of"], clean["unmatched"]) == ("2025-03-04T05:06:07Z", [])
    assert other == clean


def test_of_a_runs_archive_the_failed_job_is_taken_whole(plain):
    logs = {
        "0_red.txt": actions_log(checkout(COMMIT), Ran("prepare"), FAILING, name="red"),
        "1_green.txt": actions_log(checkout(COMMIT), Ran("true"), name="green"),
        "red/3_Test.txt": "\n".join(FAILING.lines()),
    }
    assert scripts(plan_of(plain, zipped(logs))) == ["prepare", FAIL]
    assert scripts(plan_of(plain, zipped(logs), "--job=green")) == ["true"]
    assert plain.tfci("repro", saved(plain, zipped(logs)), "--job=x").refused(2, "no job 'x'")


def test_a_pull_requests_merge_has_its_parents(plain):
    plan = plan_of(plain, actions_log(checkout(COMMIT, merge_of=("a" * 40, "b" * 40)), FAILING))
    assert plan["source"]["parents"] == ["a" * 40, "b" * 40]
    variables = plan["passed_env"]
    assert (variables["GITHUB_EVENT_NAME"], variables["GITHUB_REF_NAME"]) == (
        "pull_request",
        "5/merge",
    )


@pytest.mark.parametrize(
    ("uses", "inputs", "output", "tool"),
    [
        ("actions/setup-python@v5", {}, "Successfully set up CPython (3.10.15)", "python=3.10.15"),
        ("astral-sh/setup-uv@v5", {}, "Successfully installed uv version 0.6.3", "uv=0.6.3"),
        ("actions/setup-node@v4", {"node-version": 20}, "node: v20.18.3", "nodejs=20.18.3"),
        ("actions/setup-go@v5", {}, "go version go1.23.6 linux/amd64", "go=1.23.6"),
        ("actions-rs/toolchain@v1", {"toolchain": "stable"}, "rustc 1.85.0 (x)", "rust=1.85.0"),
        ("actions/setup-java@v4", {"java-version": 17}, "Resolved Java 17.0.14", "openjdk=17.0.14"),
        ("lukka/get-cmake@v3", {"cmakeVersion": "3.31.5"}, "done", "cmake=3.31.5"),
        ("bazelbuild/setup-bazelisk@v3", {}, "done", "bazel"),
        ("mamba-org/setup-micromamba@v2", {}, "done", "micromamba"),
    ],
)
def test_an_action_that_sets_up_a_tool_becomes_that_tool(plain, uses, inputs, output, tool):
    action = Ran(uses=uses, inputs=inputs, output=output)
    plan = plan_of(plain, actions_log(checkout(COMMIT), action, FAILING))
    assert tool in plan["toolchain"]["specs"]
    assert f"the action {uses}" not in plan["unmatched"]


def test_other_actions_are_dropped_run_or_listed(plain):
    restored = "Cache restored from key: k"
    inner = "/usr/bin/bash --noprofile --norc -e -o pipefail {0}"
    steps = [
        Ran(uses="actions/cache@v4", inputs={"path": "~/.cache/pip"}, output=restored),
        Ran(uses="actions/cache@v4", inputs={"path": "build"}, output=restored),
        Ran(uses="someone/start-a-database@v1", output="started"),
        Ran(uses="./.github/actions/prepare"),
        Ran("echo inner", shell=inner),
        Ran("docker ps"),
        FAILING,
        Ran(uses="actions/upload-artifact@v4", output="uploaded"),
    ]
    plan = plan_of(plain, actions_log(checkout(COMMIT), *steps))
    assert scripts(plan) == ["echo inner", "docker ps", FAIL]
    assert plan["unmatched"] == [
        "of actions/cache@v4, what it restored to build",
        "the action someone/start-a-database@v1",
        "the program docker, which GitHub's image has",
    ]


def test_the_workflow_at_that_commit_gives_what_the_log_lacks(plain):
    steps = [
        {"run": "make ${{ matrix.goal }}"},
        {"run": FAIL, "working-directory": "${{ matrix.goal }}"},
    ]
    job = {"defaults": {"run": {"working-directory": "src"}}, "timeout-minutes": 5}
    commit = plain.write(workflow(*steps, **job)).commit()
    plain.write(workflow({"run": "something newer"})).commit()
    plan = plan_of(plain, actions_log(checkout(commit), Ran("make docs"), FAILING))
    assert [step["working_directory"] for step in plan["steps"][-2:]] == ["src", "docs"]
    assert (plan["timeout"], plan["unmatched"]) == (300, [])
    (lack,) = plan_of(plain, actions_log(checkout(commit), Ran("other"), FAILING))["unmatched"]
    assert "no job in .github/workflows fits" in lack


def test_a_mask_never_becomes_a_value_without_a_warning(plain):
    written = {"URL": "postgres://u:p@localhost/db", "TOKEN": "${{ secrets.TOKEN }}"}
    commit = plain.write(workflow({"run": "login ${{ secrets.KEY }}", "env": written})).commit()
    step = Ran("login ***", code=1, env={"URL": "***localhost/db", "TOKEN": "***"})
    log = actions_log(checkout(commit), step)
    result = plain.tfci("repro", saved(plain, log), "--dry-run", "--json")
    assert result.json["steps"][-1]["env"] == {"URL": written["URL"]}
    warnings = [line for line in result.err.splitlines() if line.startswith("warning")]
    assert len(warnings) == 2 and "--set TOKEN=VALUE" in warnings[0] and "***" in warnings[1]
    assert len(plan_of(plain, log, "--set", "TOKEN=mine-for-the-test")["unmatched"]) == 1


def test_a_container_and_its_services_are_pinned(plain):
    digest = f"sha256:{'d' * 64}"
    lines = ["##[command]/usr/bin/docker pull db:16", f"Digest: {digest}"]
    lines += created("db:16", '-e "USER=u" --health-cmd "is_ready -h x" -p 5432:5432', alias="db")
    lines += created("builder:1", "-v /etc:/theirs --cpus 1")
    plan = plan_of(plain, actions_log(checkout(COMMIT, "/__w/toy/toy"), FAILING, containers=lines))
    (service,) = plan["services"]
    assert (service["pins"], service["ready"]) == ([f"db@{digest}"], "is_ready -h x")
    assert (plan["sandbox"]["image"], plan["toolchain"], plan["needs"]) == ("builder:1", None, [])
    assert "the option -v /etc:/theirs of the job's container" in plan["unmatched"]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (actions_log(FAILING, system="macos-14-arm64"), "macOS"),
        (actions_log(FAILING, system="windows-2022"), "Windows"),
        (actions_log(checkout(COMMIT), Ran(uses="a/b@v1", output="x")), "ran no script"),
        (actions_log(*[Ran("true")] * 1001), "over 1000 steps"),
        (actions_log(FAILING).encode("utf-16"), "UTF-16"),
    ],
    ids=lambda each: each if len(each) < 20 else "",
)
def test_what_cannot_be_replayed_is_refused_with_the_reason(plain, log, words):
    assert plain.tfci("repro", saved(plain, log), "--dry-run").refused(2, words)


def test_nothing_runs_or_is_fetched_before_consent(plain, tmp_path):
    touch = f"touch {tmp_path}/ran"
    step = Ran(f"$({touch})", code=1, env={"BASH_ENV": f"$({touch})"}, shell=f"{touch} {{0}}")
    log = saved(plain, actions_log(checkout(plain.commit()), step, name=f"`{touch}`"))
    for command in (["repro", log], ["shell", log], ["why", log.replace("job", "green"), log]):
        saved(plain, actions_log(checkout(COMMIT), Ran(touch)), "green.log")
        assert plain.tfci(*command).refused(2, "consent" if command[0] != "shell" else "")
    assert not (tmp_path / "ran").exists()
    assert not [*(tmp_path / "cache").glob("tfci/[pr]*/*"), *tmp_path.glob("cache/**/README")]


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_a_log_of_500_mb_is_read_in_bounded_memory(plain, service):
    commit, path = plain.commit(), plain.root.with_name("big.log")
    log = gitlab_log(commit, "builder:1", ("noisy", "HERE"), (FAIL, "error: it is wrong"))
    if service == "github":
        log = actions_log(checkout(commit), Ran("noisy", "HERE"), FAILING)
    before, after = log.encode().split(b"HERE")
    with path.open("wb") as file:
        file.write(before)
        file.writelines([(b"2025-03-04T05:06:07.0Z " + b"output " * 280 + b"\n") * 500] * 300)
        file.writelines([b"no line break " * 75_000] * 200)
        file.write(after)
    assert path.stat().st_size > 500e6
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, *TFCI]
    result = finish(plain.start("repro", str(path), "--dry-run", program=command))
    path.unlink()
    assert FAIL in result.out, result.err
    assert int(result.out.split()[-1]) < 300 << 10


def test_a_url_is_read_while_other_jobs_still_run(plain):
    jobs = [{"id": 7, "conclusion": "success"}, {"id": 8, "conclusion": "failure"}, {"id": 9}]
    pages = {"runs/1": {"status": "in_progress"}, "runs/1/jobs": {"jobs": jobs}}
    pages["jobs/7/logs"] = actions_log(checkout(COMMIT), Ran("true")).encode()
    pages["jobs/8/logs"] = actions_log(checkout(COMMIT), FAILING).encode()
    url = "https://github.com/team/toy/actions/runs/1"
    with github_api(pages) as gh:
        for tail, script in (("", FAIL), ("/job/8?pr=5", FAIL), ("/job/7", "true")):
            assert scripts(plain.repro(url + tail, "--dry-run", code=0, **gh)) == [script]
        assert plain.tfci("repro", f"{url}/job/9", **gh).refused(2, "404")
