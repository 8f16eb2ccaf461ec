"""`tfci workflow github`"""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.clones import FAILS, PASSES, another_user, push, push_to_new_remote
from support.dashboards import text_of
from support.matrices import (
    DAY,
    ONE_CELL,
    VERSION,
    matrix,
    with_matrix,
    with_release,
    with_submodule,
)
from support.programs import ACTIONLINT, install
from support.project import REPOSITORY, TFCI, WAIT_FOR_GO, files_containing, finish, wait_until
from support.servers import github_api

TESTED = {"test": {"run": "ls $TFCI_INPUT_DIR/wheel/*.whl", "needs": ["wheel"]}}
ONE_PYTHON = {"python": ["old"], "platform": ["cpu", "cuda"]}


def test_this_repositorys_workflows_have_not_drifted(project):
    result = project.at(REPOSITORY).tfci("workflow", "github", "--check")
    assert (result.code, result.out.count("unchanged")) == (0, 3), result.out + result.err


@pytest.mark.toolchain
def test_actionlint_accepts_them_and_those_of_another_project(project, tmp_path):
    actionlint = install(ACTIONLINT, tmp_path / "actionlint") / "actionlint"
    jobs = TESTED | {"start": "true", "3 odd: $name": "true"}
    settings = {
        "setup": "pip install tfci\ntfci --version",
        "triggers": {"m": ["push", "0 1 * * 1-5", "pull_request", "merge_group"]},
        "environment": "pypi",
        "why": "30m",
    }
    with_release(project, jobs=jobs, optional=[{"python": "old"}], workflows=settings)
    assert project.tfci("workflow", "github").code == 0
    with_shellcheck = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for root in (REPOSITORY, project.root):
        done = subprocess.run([actionlint], cwd=root, env=with_shellcheck, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_workflows_commands_publish_from_what_its_workers_hand_on(project, tmp_path):
    """Each cell has a fresh clone, and only the files that the workflow keeps and fetches."""
    settings = {"command": " ".join(TFCI), "secrets": ["TWINE_PASSWORD"]}
    runners = {"gpu": [{"job": "test", "platform": "cuda"}]}
    with_release(project, jobs=TESTED, axes=ONE_PYTHON, runners=runners, workflows=settings)
    project.tfci("workflow", "github")
    push_to_new_remote(project)
    jobs = yaml.safe_load((project.root / ".github/workflows/tfci-m.yml").read_text())["jobs"]
    assert jobs["test-gpu"]["runs-on"] == ["self-hosted", "gpu"]
    assert [name for name, job in jobs.items() if "secrets." in str(job)] == ["publish"]
    assert jobs["publish"]["needs"] == ["start", "wheel", "test", "test-gpu"]

    kept = {}
    for name in ("wheel", "test", "test-gpu", "publish"):
        for entry in jobs[name].get("strategy", {}).get("matrix", {}).get("include", [{}]):
            cell = entry.get("cell", name)
            worker, staging = another_user(project, tmp_path / cell), tmp_path / cell / "staging"
            for earlier, folder in kept.items():
                if name == "publish" or earlier in entry.get("inputs", ""):
                    shutil.copytree(folder, staging / Path(*folder.parts[-3:]))
            (command,) = [step["run"] for step in jobs[name]["steps"] if "run" in step]
            env = {"CELL": cell, "DATE": DAY, "RESPIN": "0", "RUNNER_TEMP": str(staging.parent)}
            result = finish(worker.start(command, program=["bash", "-c"], **env))
            assert result.code == 0, result.err
            if entry:
                assert len(worker.tfci("runs", "--json").json) == 1
                (kept[cell],) = staging.glob(f"*/*/{entry['runs']}")
                assert len([*kept[cell].glob("*/run.zip")]) == 1
    assert f"published nightly {VERSION}" in result.out


def test_the_dashboard_job_adds_a_red_night_to_the_site_of_the_night_before(project, tmp_path):
    optional = {"optional": [{"platform": "cuda"}], "runners": {"gpu": [{"platform": "cuda"}]}}
    settings = {"command": " ".join(TFCI)}
    with_release(project, run="false", axes=ONE_PYTHON, workflows=settings, **optional)
    assert "GitHub Pages" in project.tfci("workflow", "github").err
    jobs = yaml.safe_load((project.root / ".github/workflows/tfci-m.yml").read_text())["jobs"]
    assert jobs["dashboard"]["needs"] == ["wheel"]
    assert jobs["dashboard-again"]["needs"] == ["dashboard", "wheel-gpu-optional"]
    assert "always()" in jobs["dashboard"]["if"]
    find, build, _ = [step["run"] for step in jobs["dashboard"]["steps"] if "run" in step]

    def artifact(run, day, expired=False, repository=1, branch="main"):
        source = {"repository_id": 1, "head_repository_id": repository, "head_branch": branch}
        return {"created_at": day, "expired": expired, "workflow_run": {"id": run, **source}}

    others = [artifact(3, "3", True), artifact(4, "4", repository=2), artifact(5, "5", branch="x")]
    pages, output = {}, tmp_path / "output"
    env = {"GITHUB_REPOSITORY": "o/r", "GITHUB_REF_NAME": "main", "GITHUB_OUTPUT": str(output)}
    with github_api(pages) as gh:
        for listed in (others, [artifact(1, "1"), artifact(2, "2"), *others]):
            pages["artifacts"] = {"artifacts": listed}
            assert finish(project.start(find, program=["bash", "-ec"], **env, **gh)).code == 0
    assert output.read_text() == "run=\nrun=2\n"

    for night in ("first", "second"):
        worker = tmp_path / night
        matrix(project, "--only", "cpu", "--staging", worker / "staging", code=1)
        if night == "second":  # an artifact keeps no hidden file, empty folder or time
            for path in (tmp_path / "first/site").rglob("[!.]*.*"):
                copy = worker / path.relative_to(tmp_path / "first")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        result = finish(project.start(build, program=["bash", "-ec"], RUNNER_TEMP=str(worker)))
    assert "2 run(s) (1 new)" in result.out, result.err


def test_the_nightly_searches_a_new_failure_and_its_site_gets_the_cause(project, tmp_path):
    """Each job has a shallow clone, and only the files that the workflow hands on."""
    settings = {"command": " ".join(TFCI), "dashboard": ["m"], "why": "10m", "diff_lines": 0}
    project.write({"check.sh": PASSES, ".gitignore": "build_output\n"})
    jobs = written(with_matrix(project, {"j": "./check.sh"}, settings, **ONE_CELL))["jobs"]
    assert "permissions" not in jobs["dashboard-why"]
    matrix(push_to_new_remote(project), "--staging", tmp_path / "first/staging")
    culprit = push(project, {"check.sh": FAILS})
    push(project, {"later": ""})
    matrix(project, "--staging", tmp_path / "first/staging", code=1)

    def run(job, script, temp):
        worker = another_user(project, tmp_path / job, "--depth=1")
        words = scripts_of(jobs[job])[script]
        result = finish(worker.start(words, program=["bash", "-ec"], RUNNER_TEMP=str(temp)))
        assert result.code == 0, result.err

    run("dashboard", 1, tmp_path / "first")
    for each in ("second", "third"):
        shutil.copytree(tmp_path / "first/site", tmp_path / each / "site")
    run("dashboard-why", 0, tmp_path / "second")
    shutil.copytree(tmp_path / "second/reports", tmp_path / "third/staging")
    run("dashboard-causes", 1, tmp_path / "third")
    assert f"Cause: commit {culprit[:7]}" in text_of(tmp_path / "third/site/index.html")
    assert not files_containing("<ins>", tmp_path / "third/site/runs")


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({}, None),
        ({"triggers": {"m": ["0 1 * * *"]}}, "pages"),
        ({"triggers": {"m": ["0 1 * * *"]}, "dashboard": []}, None),
        ({"dashboard": ["m"], "pages": False}, "artifact"),
    ],
)
def test_which_workflows_have_a_dashboard_and_where_it_goes(project, settings, place):
    assert with_matrix(project, {"j": "true"}, settings).tfci("workflow", "github").code == 0
    jobs = yaml.safe_load((project.root / ".github/workflows/tfci-m.yml").read_text())["jobs"]
    last = jobs["dashboard"]["steps"][-1] if "dashboard" in jobs else None
    assert (last and last.get("id", "artifact")) == place


def test_bad_dashboard_settings_are_refused(project):
    for settings, words in (
        ({"dashboard": ["n"]}, "unknown matrix 'n'"),
        ({"pages": 2}, "true or"),
        ({"why": "soon"}, "is not a time"),
        ({"diff_lines": "1; true"}, "is not a number"),
    ):
        assert with_matrix(project, {"j": "true"}, settings).tfci("list").refused(2, words)


def test_drift_is_found_and_only_tfcis_own_files_are_replaced(project):
    with_matrix(project, {"j": "true"})
    assert project.tfci("workflow", "github", "--check").refused(1, "do not match")
    assert project.tfci("workflow", "github").code == 0
    path = project.root / ".github/workflows/tfci-m.yml"
    text = path.read_text()
    path.write_bytes(text.replace("\n", "\r\n").encode())
    assert project.tfci("workflow", "github", "--check", TFCI_RELEASE_CHANNEL="x").code == 0
    gone = path.rename(path.with_name("tfci-gone.yml"))
    path.write_text("name: mine\n")
    assert project.tfci("workflow", "github").refused(2, "tfci did not write")
    path.unlink()
    assert project.tfci("workflow", "github").code == 0
    assert (path.read_text(), gone.exists()) == (text, False)


def written(project):
    result = project.tfci("workflow", "github")
    assert result.code == 0, result.err
    return yaml.safe_load((project.root / ".github/workflows/tfci-m.yml").read_text())


def scripts_of(job):
    return [step["run"] for step in job["steps"] if "run" in step]


def test_a_cancelled_cell_gets_the_signal_and_reaches_the_dashboard(project, tmp_path):
    settings = {"command": f"true && A=1 {' '.join(TFCI)}"}
    with_matrix(project, {"j": f"touch began; {WAIT_FOR_GO}"}, settings).commit()
    (tmp_path / "step.sh").write_text(scripts_of(written(project)["jobs"]["j"])[0] + "\n")
    env = {"CELL": "j-old-cpu", "RUNNER_TEMP": str(tmp_path)}
    step = project.start(str(tmp_path / "step.sh"), program=["bash", "-e"], **env)
    wait_until((project.root / "began").exists)
    step.send_signal(signal.SIGINT)  # as the runner does, to that process alone
    result = finish(step)
    assert (result.code, bool(result.word)) == (130, True)
    site = project.tfci("dashboard", str(tmp_path / "staging"), "-o", str(tmp_path / "site"))
    assert "1 run(s) (1 new)" in site.out


@pytest.mark.parametrize(("status", "code"), [("succeed", 0), ("deployment_failed", 1)])
def test_each_deploy_to_pages_has_a_commit_of_its_own(project, tmp_path, status, code):
    job = written(with_matrix(project, {"j": "true"}, {"dashboard": ["m"]}))["jobs"]["dashboard"]
    refs, deploys = [], []
    pages = {
        "git/trees": lambda sent: {"sha": sent["tree"][0]["content"][-1]},
        "git/commits": lambda sent: {"sha": f"commit{sent['tree']}"},
        "git/refs": lambda sent: refs.append(sent["sha"]) or {"ref": sent["ref"]},
        "git/refs/heads/tfci-pages": lambda sent: (
            refs.append(sent["sha"]) or sent if refs else None
        ),
        "identity": {"value": "signed"},
        "pages/deployments": lambda sent: deploys.append(sent) or {"page_url": "there"},
        **{f"pages/deployments/commit{n}": {"status": status} for n in (1, 2)},
    }
    env = {"GITHUB_REPOSITORY": "o/r", "GITHUB_RUN_ID": "9", "GITHUB_OUTPUT": f"{tmp_path}/output"}
    env |= {"ACTIONS_ID_TOKEN_REQUEST_URL": "https://tokens.test/identity"}
    env |= {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "t", "RUNNER_TEMP": str(tmp_path)}
    with github_api(pages) as gh:
        for artifact in "12":
            step = project.start(
                scripts_of(job)[-1], program=["bash", "-c"], ARTIFACT=artifact, **env, **gh
            )
            result = finish(step)
            assert result.code == code, result.err
    assert refs == ["commit1", "commit2"]
    assert deploys == [
        {"artifact_id": n, "pages_build_version": f"commit{n}", "oidc_token": "signed"}
        for n in (1, 2)
    ]


def test_a_presubmit_is_cached_superseded_and_queued_and_has_the_whole_source(project):
    settings = {"triggers": {"m": ["pull_request", "merge_group"]}}
    with_matrix(project, {"j": {"run": "true", "paths": ["ci"]}}, settings)
    assert not {"submodules", "lfs"} & written(project)["jobs"]["j"]["steps"][0]["with"].keys()
    with_submodule(project).write({"data/.gitattributes": "*.bin filter=lfs -text\n"}).commit()
    document = written(project)
    first, _, *caches, run, _ = document["jobs"]["j"]["steps"]
    assert (first["with"]["submodules"], first["with"]["lfs"]) == ("recursive", True)
    assert [each["with"]["path"].rpartition("/")[2] for each in caches] == ["packages", "bazel"]
    assert "merge_group" in document["on"] and "merge_group.base_sha" in run["env"]["BASE"]
    assert "pull_request.number" in document["concurrency"]["group"]


def test_a_worker_installs_the_tfci_that_wrote_the_workflow(project, tmp_path):
    """The folder's record of the install comes before the real one on the path."""
    info = tmp_path / "site/tfci-0.dist-info"
    project.write(
        {f"{info}/METADATA": "Name: tfci\n", f"{tmp_path}/bin/pipx": '#!/bin/sh\necho "$@"'}
    )
    program = [sys.executable, "-m", "tfci"]

    def write(origin, *options):
        (info / "direct_url.json").write_text(json.dumps(origin))
        start = project.start(
            "workflow", "github", *options, program=program, PYTHONPATH=str(info.parent)
        )
        return finish(start)

    def install():
        text = (project.root / ".github/workflows/tfci-m.yml").read_text()
        script = scripts_of(yaml.safe_load(text)["jobs"]["j"])[0]
        return finish(project.start(script, program=["/bin/bash", "-ec"], PATH=f"{tmp_path}/bin"))

    with_matrix(project, {"j": "true"})
    from_git = {"url": "https://me:login@example.com/tfci", "vcs_info": {"commit_id": "abc"}}
    from_a_folder = {"url": tmp_path.as_uri(), "dir_info": {}}
    assert write(from_git).err == ""
    assert install().out == "install git+https://example.com/tfci@abc\n"
    assert write(from_a_folder, "--check").code == 0
    assert "warning" in write(from_a_folder).err
    assert (install().code, "set `setup`" in install().err) == (125, True)
