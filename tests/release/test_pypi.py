"""What is particular to PyPI. A stand-in has its protocol, and twine takes it for PyPI."""

import base64
import json
import sys

import pytest
from support.matrices import BUILD, DAY, ONE_CELL, matrix, with_release
from support.project import finish

AS_PYPI = """
import os, runpy, twine.utils
twine.utils.TEST_REPOSITORY = os.environ["TWINE_REPOSITORY_URL"]
runpy.run_module("tfci", run_name="__main__")
"""
UNSET_SECRETS = {"TWINE_USERNAME": "", "TWINE_PASSWORD": ""}


@pytest.fixture
def publish(project, internet):
    internet.trusted_by(project)
    env = {
        "TWINE_REPOSITORY_URL": f"{internet.url}/legacy/",
        "REQUESTS_CA_BUNDLE": str(internet.ca),
    }
    internet.routes["/_/oidc/audience"] = lambda to: to.answer(b'{"audience": "index"}')

    def run(*options, **more):
        program = [sys.executable, "-c", AS_PYPI]
        return finish(project.start("publish", "m", *options, program=program, **env, **more))

    return run


def test_with_unset_secrets_the_job_is_a_trusted_publisher(project, internet, publish):
    matrix(with_release(project, **ONE_CELL), "--date", DAY, "--no-publish")
    assert publish(**UNSET_SECRETS).refused(2, "no login")
    assert not (project.root / "build_output/published").exists()

    claims, logins = base64.b64encode(b'{"aud": "index"}').decode(), []
    identity = json.dumps({"value": f"a.{claims}.c"}).encode()
    internet.routes |= {
        "/identity": lambda to: to.answer(identity),
        "/_/oidc/mint-token": lambda to: to.answer(b'{"token": "minted-for-the-test"}'),
        "/legacy/": lambda to: (logins.append(to.headers["Authorization"]), to.answer(b"")),
    }
    github = {"GITHUB_ACTIONS": "true", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "for-the-test"}
    github["ACTIONS_ID_TOKEN_REQUEST_URL"] = f"{internet.plain_url}/identity"
    result = publish(**UNSET_SECRETS, **github)
    assert result.code == 0, result.err
    assert [base64.b64decode(each[6:]) for each in logins] == [b"__token__:minted-for-the-test"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("none-any", "none-linux_x86_64", "no wheel for linux_x86_64"),
        ("2.1\\\\n", "2.1\\\\nRequires-Dist: a @ file:///a\\\\n", "no dependency on a URL"),
    ],
)
def test_what_pypi_would_refuse_is_refused_before_anything_is_sealed(
    project, publish, old, new, words
):
    run = BUILD.replace("build.py", f"<(sed 's|{old}|{new}|' build.py)")
    matrix(with_release(project, run, **ONE_CELL), "--date", DAY, "--no-publish")
    for options in (["--dry-run"], []):
        assert publish(*options, TWINE_PASSWORD="for-the-test").refused(1, words)
    assert not (project.root / "build_output/published").exists()
