"""GitLab jobs that never used tfci."""

import json
import re

import pytest
from support.service_logs import BUILDS, FAIL, WRONG, gitlab_log, plan_of, saved

COLLAPSED = " # collapsed multi-line command"
PIPELINE = """\
    include: [{local: /ci/*.yml}]
    variables: {GREETING: "hello $WHO", WHO: all, PYTHON: 3.10}
    default:
      before_script: [!reference [.tools, script]]
    lint: {script: [lint]}
    test:
      extends: .base
      variables: {WHO: "$CI_COMMIT_REF_NAME", PRICE: $$5}
      script:
        - |
          cd sub
          export KEPT=yes
        - 'echo "error: $GREETING $PYTHON $PRICE $KEPT $TOOL $PWD $CI_JOB_NAME"; exit 3'
      after_script: [exit 1]
"""
SHARED = ".tools: {script: [export TOOL=t]}\n.base: {variables: {WHO: nobody}}\n"
SAID = f"error: hello main 3.10 $5 yes t {BUILDS}/sub test"
SCRIPT = [
    ("export TOOL=t", ""),
    (f"cd sub{COLLAPSED}", ""),
    ('echo "error: $GREETING $PYTHON $PRICE $KEPT $TOOL $PWD $CI_JOB_NAME"; exit 3', SAID),
]


def with_times(log):
    """A mark of a section is then a line of its own, with which the next goes on."""
    lines = re.sub(r"\r(?=\x1b\[0K)", "\r\n+", log).split("\n")[:-1]
    return "".join(f"2025-03-04T05:06:07.123456Z 00O{' ' * (x[:1] != '+')}{x}\n" for x in lines)


def from_the_page(log):
    log = re.sub(r"section_\w+:\d+:\w+\r|\x1b\[[\d;]*[mK]", "", log)
    return log.replace("the job script\n", "the job script\n00:12\n")


FORMS = {
    "times": with_times,
    "CRLF": lambda log: with_times(log).replace("\r\n", "\n").replace("\n", "\r\n"),
    "a byte-order mark": lambda log: f"\ufeff{log}",
    "no colours": lambda log: re.sub(r"\x1b\[[\d;]*[mK]", "", log),
}


@pytest.fixture
def commit(plain):
    return plain.write({".gitlab-ci.yml": PIPELINE, "ci/shared.yml": SHARED, "sub/f": ""}).commit()


@pytest.mark.parametrize("form", FORMS)
def test_the_yaml_completes_each_form_of_a_log(plain, commit, form):
    log = gitlab_log(commit, "builder:1", *SCRIPT)
    plain.write({".gitlab-ci.yml": "newer: {script: [other]}"}).commit()
    plan = plan_of(plain, log)
    assert (plan["job"], plan["source"]["commit"]) == ("test", commit)
    assert "cd sub\nexport KEPT=yes\n" in plan["steps"][0]["run"]
    assert plan["passed_env"]["GREETING"] == "hello main"
    assert plan["unmatched"] == ["the digest of builder:1, which the log lacks"]
    assert plan_of(plain, FORMS[form](log)) == plan


@pytest.fixture
def pinned(engine, job_image):
    return [f"Using docker image {engine.api.inspect_image(job_image)['Id']} for gone:1 ..."]


@pytest.mark.parametrize("form", [str, with_times, from_the_page])
def test_a_red_job_replays_as_same_in_the_very_image(with_engine, commit, pinned, form):
    log = gitlab_log(commit, "gone:1", *SCRIPT, after=[("exit 1", "")], said=pinned)
    replay = with_engine.repro(saved(with_engine, form(log)), "--yes")
    assert replay["verdict"] == "same", replay["verdict_reasons"]
    assert replay["steps"][0]["tail"].endswith(SAID)


def test_the_same_failure_at_another_command_is_different(with_engine, pinned):
    commit = with_engine.write(
        {".gitlab-ci.yml": json.dumps({"j": {"script": [FAIL, FAIL]}})}
    ).commit()
    log = gitlab_log(commit, "gone:1", (FAIL, ""), (FAIL, WRONG), said=pinned)
    replay = with_engine.repro(saved(with_engine, log), "--yes")
    assert (replay["verdict"], "command 2" in replay["verdict_reasons"][0]) == ("different", True)
    ended = log.replace("exit code 3", "execution took longer than 1h0m0s seconds")
    assert with_engine.repro(saved(with_engine, ended), "--yes")["verdict"] == "unknown"


def test_jobs_that_look_alike_are_told_apart_by_image_or_name(plain):
    matrix = [{"PY": ["3.9", "3.10"], "DB": ["a", "b"]}]
    job = {"image": "python:$PY", "script": "check $DB $TOKEN", "parallel": {"matrix": matrix}}
    job["services"] = [{"name": "team/db:1", "alias": "store", "variables": {"NAME": "$DB"}}]
    commit = plain.write({".gitlab-ci.yml": json.dumps({"t": job})}).commit()
    said = ["Starting service team/db:1 ...", "Downloading artifacts for build (4)..."]
    log = gitlab_log(commit, "python:3.10", ("check $DB $TOKEN", ""), said=said)
    refusal = plain.tfci("repro", saved(plain, log), "--dry-run")
    assert refusal.refused(2, "'t: [3.10, a]', 't: [3.10, b]'", "--job")
    plan = plan_of(plain, log, "--job", "t: [3.10, b]")
    (service,) = plan["services"]
    assert (service["name"], service["env"]["NAME"]) == ("store", "b")
    assert plan["imported"]["aliases"] == ["team-db", "team__db"]
    assert "the artifacts of job 'build'" in plan["unmatched"]
    assert "--set TOKEN=VALUE" in plan["unmatched"][-1]


def test_a_job_from_another_projects_yaml_runs_as_logged_if_that_is_whole(plain):
    commit = plain.write({".gitlab-ci.yml": "include: [{template: Lint.yml}]"}).commit()
    plan = plan_of(plain, gitlab_log(commit, "builder:1", ("lint --key [MASKED]", "")))
    assert plan["steps"][0]["run"].endswith("\nlint --key [MASKED]")
    assert (
        "no job in .gitlab-ci.yml fits" in plan["unmatched"][0]
        and "[MASKED]" in plan["unmatched"][1]
    )
    cut = saved(plain, gitlab_log(commit, "builder:1", (f"if true{COLLAPSED}", "")))
    assert plain.tfci("repro", cut, "--dry-run").refused(2, "only the start of a command")


def test_yaml_that_would_grow_without_end_is_given_up(plain):
    lists = "".join(f".l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(20))
    text = f".l0: &l0 [x]\n{lists}j: {{script: *l20}}\nk: {{script: !reference [k, script]}}\n"
    log = gitlab_log(plain.write({".gitlab-ci.yml": text}).commit(), "builder:1", ("x", ""))
    assert "no job in .gitlab-ci.yml fits" in plan_of(plain, log)["unmatched"][0]


@pytest.mark.parametrize(
    ("keys", "script", "words"),
    [
        ({"executor": "shell"}, SCRIPT, "the shell executor"),
        ({"executor": "docker-windows"}, SCRIPT, "Windows"),
        ({}, [], "ran no script: ERROR: Job failed"),
        ({}, SCRIPT, "only the start of its commit, 01234567"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_the_reason(plain, keys, script, words):
    log = saved(plain, gitlab_log("0123456789", "builder:1", *script, **keys))
    assert plain.tfci("repro", log, "--dry-run").refused(2, words)


def test_a_url_needs_no_checkout_and_a_token_goes_only_to_its_server(
    with_engine, commit, pinned, internet, tmp_path
):
    """The server is a stand-in with GitLab's documented paths, and real git behind them."""
    repository = internet.folder / "git/toy.git"
    with_engine.git("clone", "--quiet", "--bare", ".", str(repository))
    log, logins = gitlab_log(commit, "gone:1", *SCRIPT, said=pinned), []

    def page(body):
        def answer(handler):
            logins.append(handler.headers["Authorization"])
            handler.answer(body.encode())

        return answer

    api = "/api/v4/projects/git/toy"
    internet.routes["/git/toy/-/jobs/4/raw"] = page(log)
    internet.routes[f"{api}/repository/commits/{commit[:8]}"] = page(json.dumps({"id": commit}))
    nowhere = with_engine.at(tmp_path / "empty").write({"note": ""})
    internet.trusted_by(nowhere)
    url, token = f"{internet.plain_url}/git/toy/-/jobs/4", {"GITLAB_TOKEN": "for-the-test"}
    replay = nowhere.repro(url, "--yes", **token)
    assert (replay["verdict"], replay["job"], {*logins}) == ("same", "test", {None})

    token["GITLAB_HOST"] = internet.plain_url
    assert nowhere.tfci("repro", url, **token).refused(2, "404", "GITLAB_TOKEN")
    about = {"name": "test", "commit": {"id": commit}, "pipeline": {"id": 3}}
    internet.routes |= {f"{api}/jobs/4/trace": page(log), f"{api}/jobs/4": page(json.dumps(about))}
    plan = nowhere.repro(url, "--dry-run", code=0, **token)
    assert (plan["passed_env"]["CI_PIPELINE_ID"], logins[-1]) == ("3", "Bearer for-the-test")
