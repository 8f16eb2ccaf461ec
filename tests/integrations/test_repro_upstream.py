"""What TensorFlow's dashboards give, and GitHub's runs through the real gh."""

import io
from pathlib import Path

import pytest
from support.archives import zipped
from support.clones import TRUST, push
from support.servers import github_api

ENVS = ["py311", "linux_x86", "nightly_upload"]
CONSOLE_LOG = """\
++ source ./ci/official/envs/ci_default
++ echo '==TFCI==: Evaluated the following TFCI variables from $TFCI:'
[12:00:01] ==TFCI==: Evaluated the following TFCI variables from $TFCI:
++ export -p
[12:00:01] declare -x TFCI="py311,linux_x86,nightly_upload"
declare -x TFCI_ARTIFACT_FINAL_PYPI_ENABLE="1"
declare -x TFCI_GIT_DIR="/ci/github/project"
declare -x TFCI_LEVEL="from the env"
declare -x TFCI_THEN="only then, in /ci/github/project/x"
==TFCI==: NOTE: Loading the following env parameters, which were
declare -x TFCI="py311,linux_x86,nightly_upload"
declare -x TFCI_LEVEL="a \\"quoted\\" \\$override"
+++ declare -x TFCI_LEVEL=traced
"""


@pytest.fixture
def upstream(ci, laptop):
    """Envs and a script in the places where upstream has them."""
    files = {
        "ci/official/envs/ci_default": "TFCI_LEVEL=default\nTFCI_OUTPUT_DIR=build_output",
        "ci/official/envs/linux_x86": "TFCI_BAZEL_COMMON_ARGS='--config release'",
        "ci/official/envs/rbe": 'TFCI_BAZEL_COMMON_ARGS+=" --config rbe_linux"',
        "ci/official/envs/nightly_upload": "TFCI_ARTIFACT_FINAL_PYPI_ENABLE=1",
        "ci/official/wheel.sh": '#!/bin/bash\necho "$TFCI_LEVEL|$TF_ANY_MODE"\nexit 1\n',
    }
    commit = push(ci, files)
    laptop.git("pull", "--quiet")
    return commit


def actions_log(commit, envs="py311,linux_x86,rbe,no_docker", before=""):
    return f"""\
{before}##[group]Run actions/checkout@v4
env:
  TFCI: {envs}
##[endgroup]
[command]/usr/bin/git log -1 --format=%H
{commit}
##[group]Run ./ci/official/wheel.sh
\x1b[36;1m./ci/official/wheel.sh\x1b[0m
shell: sh -e {{0}}
env:
  TFCI: {envs}
  TF_ANY_MODE: build
  API_TOKEN: ***
##[endgroup]
##[error]Process completed with exit code 1.
"""


def stamped(log, prefix=""):
    return "".join(f"{prefix}2026-07-10T21:55:22.5544696Z {line}\r\n" for line in log.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        'build_file: "github/project/ci/official/wheel.sh"\n'
        'env_vars: { key: "TFCI" value: "py311,linux_x86,nightly_upload" }\n',
        "build_file: 'ci/official/wheel.sh' "
        "env_vars { key: 'TFCI' value: 'py311 linux_x86,nightly_upload' }",
        '\ufeffbuild_file: "wheel.sh"  # isn\'t a path\r\n'
        '# env_vars { key: "TFCI" value: "old" }\r\n'
        'env_vars {\r\n  # why\r\n  value: "py311,linux_x86,nightly_upload"\r\n  key: "TFCI"\r\n}',
        "build_file = 'x/ci/official/wheel.sh'\nenv_vars = [\n { key = 'A' value = '#' },\n"
        " { key = 'TFCI' value = 'py311,linux_x86,nightly_upload' }, ]",
    ],
)
def test_build_config_is_read_in_each_of_its_shapes(upstream, laptop, text):
    result = laptop.tfci("repro", "-", "--dry-run", "--json", text=text)
    assert (result.json["job"], result.json["envs"]) == ("ci/official/wheel.sh", ENVS)
    assert f"assumes HEAD, {upstream}" in result.err


def test_build_config_replays_without_its_uploads(upstream, laptop):
    text = """build_file: "github/project/ci/official/wheel.sh"
        env_vars: { key: "TFCI" value: "py311,linux_x86,nightly_upload" }
        env_vars: { key: "TFCI_LEVEL" value: "a \\"b\\"" }
        env_vars: { key: "TF_ANY_MODE" value: "run" }"""
    replay = laptop.repro("-", *TRUST, text=text)
    assert (replay["verdict"], replay["steps"][0]["tail"]) == ("unknown", 'a "b"|run')
    assert replay["variables"]["TFCI_ARTIFACT_FINAL_PYPI_ENABLE"] == "0"
    nowhere = laptop.at(Path(laptop.env["HOME"]))
    assert nowhere.tfci("repro", "-", text=text).refused(2, "names no commit", "--commit")


def test_a_console_log_gives_its_values_and_needs_the_job(upstream, laptop):
    assert laptop.tfci("repro", "-", text=CONSOLE_LOG).refused(2, "--job")
    replay = laptop.repro("-", "--job", "wheel", *TRUST, text=CONSOLE_LOG)
    variables = replay["variables"]
    assert (replay["job"], replay["envs"]) == ("ci/official/wheel.sh", ENVS)
    assert variables["TFCI_LEVEL"] == 'a "quoted" $override'
    assert variables["TFCI_THEN"] == f"only then, in {replay['machine']['checkout']}/x"
    assert variables["TFCI_ARTIFACT_FINAL_PYPI_ENABLE"] == "0"


@pytest.mark.parametrize("prefix", ["", "build\tRun it\t"])
def test_an_actions_log_gives_commit_date_script_and_variables(ci, upstream, laptop, prefix):
    push(ci, {"ci/official/wheel.sh": "#!/bin/bash\n"})
    laptop.git("pull", "--quiet")
    passing = stamped(actions_log("0" * 40).partition("##[error]")[0], "other\tstep\t")
    text = stamped(actions_log(upstream), prefix) + (passing if prefix else "")
    result = laptop.tfci("repro", "-", "--json", *TRUST, text=text)
    replay = result.json
    assert (result.code, replay["source"]["commit"], replay["date"]) == (1, upstream, "2026-07-10")
    assert replay["passed_env"] == {"TF_ANY_MODE": "build"}
    assert replay["variables"]["TFCI_BAZEL_COMMON_ARGS"] == "--config release"
    assert "no_docker meant the job's own container" in result.err


def test_no_docker_in_an_actions_log_replays_in_the_jobs_image(
    ci_in_docker, image, upstream, laptop
):
    log = actions_log(upstream, before=f"##[command]/usr/bin/docker pull {image}\n")
    replay = laptop.repro("-", "--yes", text=stamped(log))
    assert (replay["sandbox"]["kind"], replay["sandbox"]["image"]) == ("docker", image)
    assert replay["steps"][0]["tail"] == "default|build"


def zip_bytes(members):
    return zipped(io.BytesIO(), members).getvalue()


@pytest.fixture
def github(laptop, tmp_path):
    api = "https://api.github.com/repos/o/r/actions"
    job = {"id": 8, "run_id": 7, "name": "build", "status": "completed", "conclusion": "failure"}
    job["steps"] = [{"name": "Run", "number": 1, "conclusion": "failure"}]
    run = {"id": 7, "workflow_id": 1, "status": "completed", "jobs_url": f"{api}/runs/7/jobs"}
    pages = {"runs/7": run, "jobs/8": job, "runs/7/jobs": {"jobs": [job]}, "workflows/1": {"id": 1}}
    pages["runs/7/artifacts"] = {"artifacts": []}
    with github_api(pages) as variables:
        laptop.env |= variables
        yield pages


def test_a_github_url_gives_the_bundle_if_there_is_one_and_else_the_log(
    ci, laptop, github, tmp_path
):
    log = ci.write({"untracked": ""}).tfci("run", "check").out
    github["runs/7/logs"] = zip_bytes({"build/1_Run.txt": stamped(log)})
    url = "https://github.com/o/r/actions/runs/7"
    from_log = laptop.repro(url, *TRUST)
    assert (from_log["verdict"], from_log["source"]["changes"]) == ("same", [])

    github["zip"] = zip_bytes({"b.zip": Path(ci.export(tmp_path / "b.zip")).read_bytes()})
    address = "https://api.github.com/repos/o/r/actions/zip"
    github["jobs/8/logs"] = stamped(log).encode()
    fetched = []
    github["wheels"] = fetched.append
    other = {"name": "tfci-other.1", "archive_download_url": address.replace("zip", "wheels")}
    for name in ("tfci-run", "tfci-build.2"):
        own = {"name": name, "archive_download_url": address}
        github["runs/7/artifacts"] = {"artifacts": [other, own]}
        from_bundle = laptop.repro(f"{url}/job/8?pr=1", *TRUST)
        assert (from_bundle["verdict"], len(from_bundle["source"]["changes"])) == ("same", 1)
    assert not fetched
    assert laptop.tfci("repro", f"{url}0").refused(2, "gh could not read", "404")
    assert laptop.tfci("repro", url, PATH="/nonexistent").refused(2, "needs the gh command")


def test_a_github_run_whose_log_names_no_commit_takes_the_runs_head(upstream, laptop, github):
    github["runs/7"]["head_sha"] = upstream
    github["runs/7/logs"] = zip_bytes({"build/1_Run.txt": stamped(actions_log(""))})
    plan = laptop.repro("https://github.com/o/r/actions/runs/7", "--dry-run", code=0)
    assert (plan["source"]["commit"], plan["source"]["remote"]) == (
        upstream,
        "https://github.com/o/r",
    )
