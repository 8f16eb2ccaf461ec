"""Test results from JUnit XML, for jobs without Bazel."""

import sys

import pytest
from support.checkouts import statuses
from support.clones import push_to_new_remote

PYTEST = f'{sys.executable} -B -m pytest -p no:cacheprovider --junitxml="$TFCI_OUTPUT_DIR/r.xml"'
TESTS = """
    import os, pytest
    def test_passes(): pass
    def test_fails(): assert os.environ.get("API_TOKEN") == "other"
    def test_skips(): pytest.skip("no GPU")
"""


def reporting(project, report, glob="r.xml"):
    job = {"steps": ["cp given.txt $TFCI_OUTPUT_DIR/r.xml"], "reports": [glob]}
    return project.write({"given.txt": report}).jobs(j=job)


def test_pytests_cases_reach_the_summary_and_the_verdict(project):
    step = {"run": PYTEST, "secrets": ["API_TOKEN"]}
    project.jobs(j={"steps": [step], "reports": ["r.xml"]}).write({"test_a.py": TESTS})
    push_to_new_remote(project).env["API_TOKEN"] = "hunter2-hunter2"
    record = project.run("j", code=1)
    assert statuses(record) == {
        "test_a::test_fails": "failed",
        "test_a::test_passes": "passed",
        "test_a::test_skips": "skipped",
    }
    assert (record["artifacts"], record["reports"][0]["name"]) == ([], "r.xml")
    shown = project.tfci("show").out
    assert ("no GPU" in shown, "AssertionError" in shown) == (True, True)
    assert "hunter2" not in shown + (project.run_folder(record) / "logs/1.log").read_text()

    assert project.repro("last")["verdict"] == "same"
    project.write({"test_a.py": TESTS.replace("passes(): pass", "passes(): 1 / 0")})
    assert project.repro(record["id"], "--here")["verdict"] == "different"


def test_a_report_in_the_checkout_counts_only_if_this_run_wrote_it(project):
    report = '<testsuite><testcase name="{}"/></testsuite>'
    project.write({"out/old.xml": report.format("old"), "new.txt": report.format("new")})
    project.jobs(j={"steps": ["cp new.txt out/new.xml", "true"], "reports": ["out/*.xml"]})
    for _ in range(2):
        tests = project.run("j")["tests"]
        assert [(test["label"], test["step"]) for test in tests] == [("new", "step 1")]


def test_retries_timeouts_and_repeated_names(project):
    report = """<testsuites><testsuite><testsuite>
        <testcase classname="C" name="retried" time="1,5"><flakyFailure message="once"/></testcase>
        <testcase classname="slow" name="slow" time="nan"><failure message="Timeout"/></testcase>
        <testcase name="twice"><error>setup</error></testcase><testcase name="twice"/>
        <testcase name="off" status="disabled"/>
    </testsuite></testsuite></testsuites>"""
    assert statuses(reporting(project, report).run("j")) == {
        "C::retried": "flaky",
        "off": "skipped",
        "slow": "timeout",
        "twice": "flaky",
    }


def test_a_failures_message_is_kept_beside_its_text(project):
    failure = '<failure message="expected 6, got 5">at matmul_test.cc:42</failure>'
    report = f'<testsuite><testcase name="a">{failure}</testcase></testsuite>'
    (test,) = reporting(project, report).run("j")["tests"]
    assert test["log"]["tail"] == "at matmul_test.cc:42\nexpected 6, got 5"
    assert "| expected 6, got 5" in project.tfci("show").out


def test_no_case_is_merged_with_another_of_its_name(project):
    fails = '<testcase classname="{0}" name="{1}"><failure>x</failure></testcase>'
    passes = '<testcase classname="{0}" name="{1}"/>'
    cases = [each.format("C", name) for name in ("retried", "[1] a") for each in (fails, passes)]
    first = f'<testsuite name="a">{"".join(cases)}{fails.format("D", "t")}'
    first += "<error>no db</error></testsuite>"
    first += f'<testsuite name="b">{passes.format("D", "t")}{fails.format("E", "t")}</testsuite>'
    project.write({"1.txt": f"<testsuites>{first}</testsuites>"})
    project.write({"2.txt": f"<testsuite name='b'>{passes.format('E', 't')}</testsuite>"})
    project.jobs(j={"steps": ["cp 1.txt 1.xml; cp 2.txt 2.xml; false"], "reports": ["*.xml"]})
    assert statuses(project.run("j", code=1)) == {
        "a": "failed",
        "C::retried": "flaky",
        "C::[1] a": "failed",
        "C::[1] a (#2)": "passed",
        "D::t (in a)": "failed",
        "D::t (in b)": "passed",
        "E::t (in 1.xml)": "failed",
        "E::t (in 2.xml)": "passed",
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_report_is_read_in_its_own_encoding(project, encoding):
    declared = encoding.removesuffix("-sig")
    report = f'<?xml version="1.0" encoding="{declared}"?>\r\n'
    report += '<testsuite><testcase name="café"/></testsuite>'
    assert statuses(reporting(project, report.encode(encoding)).run("j")) == {"café": "passed"}


@pytest.mark.parametrize(
    ("report", "glob", "cause"),
    [
        ("<testsuite><testcase", "r.xml", "not well-formed"),
        ("<coverage/>", "r.xml", "does not start with <testsuites>"),
        ("<testsuite/>", "other.xml", "no step wrote a report that matches 'other.xml'"),
    ],
)
def test_a_report_that_gives_no_results_gets_a_warning(project, report, glob, cause):
    record = reporting(project, report, glob).run("j")
    assert (record["tests"], cause in record["warnings"][0]) == ([], True)


def test_no_report_is_read_from_outside_the_run(project, tmp_path):
    (tmp_path / "private.xml").write_text('<testsuite><testcase name="private"/></testsuite>')
    project.jobs(j={"steps": [f"ln -s {tmp_path}/private.xml r.xml"], "reports": ["r.xml"]})
    assert project.run("j")["tests"] == []
    project.jobs(j={"steps": ["true"], "reports": ["../private.xml"]})
    assert project.tfci("run", "j").refused(2, "is not a glob within")
