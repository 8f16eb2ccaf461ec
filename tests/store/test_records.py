"""Finding and reading records."""

import json
import os
import shutil

import pytest
from support.documents import restricted_to
from support.matrices import ONE_CELL, matrix, with_matrix
from support.project import REPOSITORY

from tfci.store.records import read_record
from tfci.util.codec import to_json

FORMAT_1 = REPOSITORY / "tests/fixtures/record-format-1.json"


def test_runs_are_listed_newest_first_and_found_in_every_way(project):
    first, second = project.run("--", "echo", "hi"), project.run("--", "false", code=1)
    listed = [(run["id"], run["status"]) for run in project.tfci("runs", "--json").json]
    assert listed == [(second["id"], "failed"), (first["id"], "passed")]
    assert project.tfci("runs", "-n", "1").out.split()[:2] == [second["id"], "failed"]
    assert project.tfci("show", "last", "--json").json == second
    folder = project.run_folder(first)
    for name in (first["id"], first["id"][:8], str(folder), str(folder / "record.json")):
        assert project.tfci("show", name, "--json").json == first
    assert project.tfci("show", first["id"], "--log").out == "hi\n"
    assert project.tfci("show", "").refused(2, "2 runs start with")


def test_show_gives_the_end_of_a_failed_runs_log_as_plain_text(project):
    project.jobs(j=[r"seq 100; printf '::error::\e]0;title\a why\n'; false"]).run("j", code=1)
    end = project.tfci("show").out.partition("End of the log")[2]
    assert "    | 100\n    | ::error::]0;title why\n" in end
    assert "| 81\n" not in end


def test_a_record_has_the_origins_of_its_variables_and_the_machine(project):
    record = project.run("--", "true", TFCI="py311")
    last = {"env": "py311", "file": "tfci/envs/py311", "line": 2, "value": "3.11"}
    assert record["origins"]["TFCI_PYTHON_VERSION"][-1] == last
    assert record["machine"]["cpus"] >= 1
    assert (record["format"], record["date"]) == (1, record["started"][:10])


def test_a_stored_record_of_format_1_opens_whole(project, tmp_path):
    stored, reopened = json.loads(FORMAT_1.read_text()), json.loads(to_json(read_record(FORMAT_1)))
    assert restricted_to(stored, reopened) == stored
    shown = project.at(tmp_path / "home").tfci("show", str(FORMAT_1))
    assert "failed //runtime/cpu:cpu_device_test" in shown.out


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: text[:200], "cannot read"),
        (lambda text: "[]", "no format number"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "needs a newer tfci"),
        (lambda text: text.replace('"job"', '"jib"'), "record.job is missing"),
        (lambda text: text.replace('"exit_code": 0', '"exit_code": "0"'), "steps[].exit_code"),
    ],
)
def test_a_damaged_record_is_refused_and_hides_no_other(project, damage, expected):
    good, bad = project.run("--", "true"), project.run("--", "true")
    path = project.run_folder(bad) / "record.json"
    path.write_text(damage(path.read_text()))
    assert project.tfci("show").refused(2, expected)
    listed = project.tfci("runs", "--json")
    assert [run["id"] for run in listed.json] == [good["id"]]
    assert expected in listed.err


def test_a_run_calls_git_no_more_often_in_a_full_store(ci, tmp_path):
    def git_calls():
        ci.write({"../calls": ""}).commit()
        matrix(ci, PATH=f"{tmp_path}/bin:{ci.env['PATH']}")
        return len((tmp_path / "calls").read_text())

    counter = f'#!/bin/sh\necho >>{tmp_path}/calls\nexec {shutil.which("git")} "$@"\n'
    with_matrix(ci, {"j": "true"}, **ONE_CELL).write({"../bin/git": counter})
    first = git_calls()
    (pack,) = ci.state.glob("*/commits/*.pack")
    for number in range(1000):
        os.link(pack, pack.with_name(f"{number:040x}.pack"))
    assert 0 < git_calls() <= first
