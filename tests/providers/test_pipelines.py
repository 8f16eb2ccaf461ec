"""`tfci workflow gitlab`"""

import pytest
import yaml
from support.clones import FAILS, TRUST, another_user, push, push_to_new_remote
from support.dashboards import text_of
from support.matrices import ONE_CELL, with_matrix, with_release
from support.programs import install_gitlab_ci_local
from support.project import REPOSITORY, TFCI, finish


@pytest.fixture(scope="module")
def gitlab_ci_local(tmp_path_factory):
    program = install_gitlab_ci_local(tmp_path_factory.mktemp("npm"))

    def run(project, *options):
        given = "--ignore-predefined-vars=CI_PIPELINE_SOURCE,CI_COMMIT_BRANCH"
        options = ("--shell-isolation", "--no-color", "--no-cleanup", given, *options)
        return finish(project.start(*options, program=program))

    return run


@pytest.mark.runners
def test_a_nightly_publishes_and_a_red_one_replays_as_same(project, gitlab_ci_local, tmp_path):
    test = {"run": "ls $TFCI_INPUT_DIR/wheel/*.whl && ./check.sh", "needs": ["wheel"]}
    settings = {"command": " ".join(TFCI), "triggers": {"m": ["17 3 * * *"]}, "why": "10m"}
    project.write({"check.sh": "#!/bin/bash\n", ".gitignore": ".gitlab-ci-local\nbuild_output\n"})
    with_release(project, jobs={"test": test}, workflows=settings, **ONE_CELL)
    assert "RUN_MATRIX=m" in project.tfci("workflow", "gitlab").err
    push_to_new_remote(project)
    kept, nightly = (
        project.root / ".gitlab-ci-local/artifacts",
        "--variable=CI_PIPELINE_SOURCE=schedule",
    )

    green = gitlab_ci_local(project, nightly)
    assert (green.code, "published nightly 1.2.0.dev" in green.out) == (0, True), (
        green.out + green.err
    )
    assert [*kept.glob("*publish/build_output/published/nightly/*/*.whl")]
    assert [*kept.parent.glob("builds/*test*/tfci_pipeline/junit.xml")]
    assert "uncommitted" not in green.out + green.err

    project.git("clean", "--quiet", "--force", "-dX", "build_output", "tfci_pipeline")
    commit = push(project, {"check.sh": FAILS})
    red = gitlab_ci_local(project, nightly)
    assert (red.code, "published nightly" in red.out) == (1, False)
    assert "4 run(s) (2 new)" in red.out, red.out
    (overview,) = kept.glob("*causes/tfci_pipeline/site/index.html")
    assert f"Cause: commit {commit[:7]}" in text_of(overview), red.out + red.err
    log = tmp_path / "job.log"
    log.write_text(red.out + red.err)
    laptop = another_user(project, tmp_path / "laptop")
    (bundle,) = kept.glob(f"*test*/*/staging/{commit}/*/test-*/*/run.zip")
    assert laptop.repro(log, "--job=wheel", *TRUST, code=0)["verdict"] == "same"
    assert [laptop.repro(each, *TRUST)["verdict"] for each in (log, bundle)] == ["same"] * 2


@pytest.mark.runners
def test_the_schema_takes_every_key_and_a_merge_request_runs_only_its_matrix(
    repository_copy, gitlab_ci_local
):
    project = repository_copy
    text = (REPOSITORY / "ci/jobs.yaml").read_text()
    more = "  image: python:3.12\n  environment: pypi\n  submodules: true\n"
    project.write({"ci/jobs.yaml": text.replace("  command: ci/tfci\n", more)})
    assert project.tfci("workflow", "gitlab").code == 0
    request = ["CI_PIPELINE_SOURCE=merge_request_event", "CI_COMMIT_BRANCH="]
    for variables, matrix in (
        (request, "presubmit"),
        ([], "continuous"),
        (["CI_PIPELINE_SOURCE=web", "RUN_MATRIX=nightly"], "nightly"),
    ):
        result = gitlab_ci_local(project, "--list-csv", *(f"--variable={v}" for v in variables))
        assert result.code == 0, result.err
        names = [line.partition(";")[0] for line in result.out.splitlines()[1:]]
        assert names and all(name.startswith(matrix) for name in names)
    assert {"nightly publish", "nightly pages", "nightly pages again"} <= {*names}

    path = project.root / ".gitlab-ci.yml"
    path.write_text(path.read_text().replace("resource_group", "resource_grop"))
    assert "resource_grop" in gitlab_ci_local(project, "--list-csv").err


def test_a_pipeline_of_the_users_own_stays_and_drift_is_found(project):
    with_matrix(project, {"j": "true"}).write({".gitlab-ci.yml": "mine: {script: [x]}\n"})
    assert project.tfci("workflow", "gitlab", "--check").refused(1, "do not match")
    assert "include: .gitlab/tfci.yml" in project.tfci("workflow", "gitlab").err
    assert (project.root / ".gitlab-ci.yml").read_text() == "mine: {script: [x]}\n"
    assert len(yaml.safe_load((project.root / ".gitlab/tfci.yml").read_text())) == 1 + 4
    assert project.tfci("workflow", "gitlab", "--check").code == 0
    (project.root / ".gitlab-ci.yml").unlink()
    changes = project.tfci("workflow", "gitlab", "--json").json["workflows"]
    assert [each["change"] for each in changes] == ["written", "removed"]


def test_more_needs_than_gitlab_allows_are_refused(project):
    with_release(project, values={"N": [*range(13)]})
    assert project.tfci("workflow", "gitlab").refused(2, "needs 52 others", "allows 50")
