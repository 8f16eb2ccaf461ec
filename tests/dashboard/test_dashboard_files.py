"""Getting a run's artifacts from a dashboard, and the source lines that it shows."""

import hashlib
import re

import pytest
import requests
from support.clones import FAILS, PASSES, push
from support.dashboards import build, site_of, text_of
from support.matrices import ONE_CELL, both_servers, matrix, with_release


def link_to_the_wheel(project, run):
    page = (site_of(project) / f"runs/{run['id']}.html").read_text()
    return re.search(r'<a href="([^"]*\.whl)" download', page)[1]


def test_an_artifact_that_the_site_lacks_has_a_command_and_cannot_be_exported(ci, laptop, tmp_path):
    job = {"steps": ["echo 1 >$TFCI_OUTPUT_DIR/a.whl"], "artifacts": ["*.whl"]}
    run = ci.jobs(wheel=job).run("wheel")
    build(ci)
    page, bundle = site_of(ci) / f"runs/{run['id']}.html", tmp_path / "out.zip"
    assert "The files are not on this site. This builds them again: tfci repro" in text_of(page)
    result = laptop.tfci("export", str(page), "--artifacts", "-o", str(bundle))
    assert (result.refused(2, "a.whl", "tfci repro"), bundle.exists()) == (True, False)


def test_a_released_artifact_is_copied_to_the_site_and_goes_with_its_run(project):
    (run,) = matrix(with_release(project, **ONE_CELL))["runs"]
    assert build(project, "build_output/published")["skipped"] == []
    copy = site_of(project) / "runs" / link_to_the_wheel(project, run)
    assert hashlib.sha256(copy.read_bytes()).hexdigest() == run["artifacts"][0]["sha256"]
    assert "not on this site" not in text_of(site_of(project) / f"runs/{run['id']}.html")
    build(project, "ci", "--prune")
    assert not copy.exists()


@pytest.mark.toolchain
def test_an_artifact_of_a_release_in_a_bucket_is_linked_there(project, tmp_path):
    (tmp_path / "servers").mkdir()
    with both_servers(tmp_path / "servers") as (variables, _), requests.Session() as web:
        web.trust_env = False
        (run,) = matrix(with_release(project, **ONE_CELL), **variables)["runs"]
        build(project, "s3://builds/nightly", **variables)
        got = web.get(link_to_the_wheel(project, run)).content
    assert hashlib.sha256(got).hexdigest() == run["artifacts"][0]["sha256"]


def test_a_comparison_shows_changed_lines_up_to_a_limit_that_the_site_remembers(ci):
    push(ci, {"check.sh": PASSES})
    ci.run("check")
    push(ci, {"check.sh": FAILS, "long": "a line\n" * 500, "binary": b"\0", "a *": "<b>\n"})
    red = ci.run("check", code=1)
    page = site_of(ci) / f"runs/{red['id']}.diff.html"
    build(ci)
    assert "a * @@ -0,0 +1 @@ +<b> check.sh" in text_of(page)
    assert "<ins>+exit 3\n</ins>" in page.read_text()
    assert "up to 400 changed lines, and no binary file. It leaves out 2 files" in text_of(page)
    build(ci, "--diff-lines", 0)
    (site_of(ci) / "tfci-catalog.json").write_text("")
    build(ci)
    assert ("changed: check.sh" in text_of(page), "exit 3\n" in page.read_text()) == (True, False)
