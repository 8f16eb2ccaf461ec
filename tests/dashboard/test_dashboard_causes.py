"""The reports of `tfci why` on a dashboard, and `tfci why --new`."""

import json
import re
import sys

import pytest
from support.archives import members
from support.clones import FAILS, PASSES, TRUST, another_user, push, push_to_new_remote
from support.dashboards import REAL_RECORD, build, site_of, text_of
from support.internet import BREAKS, CHECK
from support.searches import bisect, why
from support.servers import web_folder

TWO_TESTS = """\
import pathlib
def test_a(): assert not pathlib.Path("breaks_a").exists()
def test_b(): assert not pathlib.Path("breaks_b").exists()
"""
REPORT = {"format": 1, "made": "2026-01-02T05:00:00.000Z", "conclusion": "found", "trials": 3}
REPORT |= {
    "tests": ["//a"],
    "causes": [{"kind": "variable", "name": "<i>A", "good": "1", "bad": "2"}],
}


@pytest.fixture
def broken(ci):
    """The green run, the commit of four that broke `check`, and the red run."""
    push(ci, {"check.sh": PASSES, ".gitignore": "build_output\n"})
    green = ci.run("check", "--date=2026-01-01")["id"]
    push(ci, {"a": ""}, "Innocent")
    culprit = push(ci, {"check.sh": FAILS}, "Break the sum")
    push(ci, {"b": ""}, "Innocent")
    push(ci, {"c": ""}, "Innocent too")
    return green, culprit, ci.run("check", "--date=2026-01-02", code=1)["id"]


def overview(project):
    return text_of(site_of(project) / "index.html")


def test_a_package_is_named_on_the_card_and_on_the_runs_page(project, internet):
    internet.trusted_by(project)
    project.env["TFCI"] = "record_downloads"
    project.write({".gitignore": "build_output\n"})
    push_to_new_remote(project.jobs(check=[internet.pip("numbers", "words"), CHECK]))
    for name in ("numbers", "words"):
        internet.release_wheel(name, "2.3.1")
    green = project.run("check")["id"]
    internet.release_wheel("numbers", "2.4.0", BREAKS)
    internet.release_wheel("words", "2.4.0")
    red = project.run("check", code=1)["id"]
    assert [each["state"] for each in build(project)["failures"]] == ["new"]
    assert re.search("with no new commit since .* only a suspect", overview(project))

    (searched,) = why(project, "--new")["failures"]
    assert build(project)["failures"][0]["why"] == searched["why"]
    said = f"Cause: numbers 2.3.1 to 2.4.0 , confirmed in {searched['why']['trials']} trials."
    assert f"{said} tfci why runs/{green}.html runs/{red}.html" in overview(project)
    assert "suspect" not in overview(project)
    assert said in text_of(site_of(project) / f"runs/{red}.html")


def test_a_report_travels_in_a_bundle_and_stays_with_the_site(ci, laptop, broken, tmp_path):
    green, culprit, red = broken
    why(ci, green, red)
    (tmp_path / "bundles").mkdir()
    bundle = [ci.export(tmp_path / f"bundles/{each}.zip", each) for each in (green, red)][1]
    assert f"why/{red}.{green}.why.json" in members(bundle)
    assert laptop.repro(bundle, *TRUST)["verdict"] == "same"
    build(laptop, tmp_path / "bundles")
    (site_of(laptop) / "tfci-catalog.json").write_text("")
    assert build(laptop)["failures"][0]["why"]["causes"][0]["name"] == culprit
    assert re.search(f"Cause: commit {culprit[:7]}.* Break the sum .*, confirmed", overview(laptop))
    build(laptop, "--days", 1)
    assert not [*site_of(laptop).glob("tfci-why/*")]


def test_a_site_on_the_web_is_searched_once_with_consent(ci, laptop, broken, tmp_path):
    build(ci)
    with web_folder(tmp_path) as (top, _):
        address = f"{top}/site/index.html?q=check"
        assert laptop.tfci("why", "--new", address).refused(2, "--allow")
        first = laptop.tfci("why", "--new", address, *TRUST)
        again = laptop.tfci("why", "--new", address)
        assert laptop.tfci("why", "--new", f"{top}/none/").refused(2, "tfci-health.json")
    assert (first.code, again.code, "searching" in again.err) == (0, 0, False)
    assert re.search(f"commit {broken[1][:7]}.*confirmed in", again.out)


def test_a_search_that_stopped_leaves_suspects_and_goes_on_later(ci, broken):
    green, culprit, red = broken
    build(ci)
    options = ("--new", site_of(ci), *TRUST)
    assert why(ci, *options, "--max-trials=2", code=1)["failures"][0]["why"]["causes"] == []
    assert re.search("Suspects?: .*The search stopped after 2 trials", overview(ci))
    assert "confirmed" not in overview(ci)
    assert why(ci, *options)["failures"][0]["why"]["causes"][0]["name"] == culprit
    assert "Cause: commit" in overview(ci)
    why(ci, green, red, "--set", "A=1", "--max-trials=1", code=1)
    assert build(ci)["failures"][0]["why"]["conclusion"] == "found"


def test_the_trials_of_a_search_are_no_results_of_the_branch(ci, broken):
    before = build(ci)
    bisect(ci, "HEAD~4")
    why(ci, *broken[::2], "--here", code=1)
    after = build(ci)
    assert after["runs"] > before["runs"]
    assert (after["cells"], after["failures"]) == (before["cells"], before["failures"])


def test_no_trial_starts_after_the_budget(ci):
    push(ci, {"check.sh": PASSES, ".gitignore": "build_output\n"})
    ci.run("check")
    push(ci, {"check.sh": FAILS.replace("echo", "sleep 1; echo")})
    push(ci, {"a": ""})
    ci.run("check", code=1)
    (searched,) = why(ci, "--new", "--budget=1s", code=1)["failures"]
    assert searched["why"] is None or searched["why"]["conclusion"] == "unfinished"


def test_each_tests_own_cause_is_found_in_a_cell_that_was_red_already(project, tmp_path):
    pytest_ = f"{sys.executable} -B -m pytest -p no:cacheprovider --junitxml=$TFCI_OUTPUT_DIR/j.xml"
    project.write({"test_it.py": TWO_TESTS, ".gitignore": "build_output\n"})
    push_to_new_remote(project.jobs(check={"steps": [pytest_], "reports": ["j.xml"]}))
    project.run("check")
    culprits = {}
    for name in "ab":
        culprits[f"test_{name}"] = push(project, {f"breaks_{name}": ""})
        push(project, {f"after_{name}": ""})
        project.run("check", code=1)
    build(project)
    laptop = another_user(project, tmp_path / "laptop")
    why(laptop, "--new", site_of(project), *TRUST)
    listed = json.loads((site_of(project) / "tfci-health.json").read_text())["failures"]
    named = {each["test"][-6:]: each["why"]["causes"][0]["name"] for each in listed}
    assert named == culprits


def test_a_damaged_report_is_skipped_and_one_about_another_test_names_no_cause(project, history):
    runs = history.tell(a=".f", b=".f")
    report = REPORT | {"good": runs[1], "bad": runs[2]}
    (history.folder / "a.why.json").write_text(json.dumps(report), encoding="utf-16")
    (history.folder / "b.why.json").write_text(json.dumps(report | {"bad": "../x"}))
    document = build(project, history.folder)
    assert [bool(each["why"]) for each in document["failures"]] == [True, False]
    assert "For //a: Cause: variable <i>A 1 to 2 , confirmed in 3 trials" in overview(project)
    assert ["b.why.json" in each["reason"] for each in document["skipped"]] == [True]


def test_a_report_against_another_cell_or_an_earlier_time_is_not_the_cards_cause(project, history):
    runs, other = history.tell(a=".f..f"), history.tell("other", a=".....")
    for good, is_the_cause in ((other[4], False), (runs[1], False), (runs[3], True)):
        report = REPORT | {"good": good, "bad": runs[5]}
        (history.folder / "a.why.json").write_text(json.dumps(report))
        assert bool(build(project, history.folder)["failures"][0]["why"]) == is_the_cause
        assert f"tfci why {good}.html" in text_of(site_of(project) / f"runs/{runs[5]}.html")


def test_a_failure_that_one_machine_could_not_explain_is_searched_again(ci, tmp_path):
    device = tmp_path / "device"
    device.touch()
    push(ci, {"check.sh": PASSES, ".gitignore": "build_output\n"})
    ci.run("check")
    culprit = push(ci, {"check.sh": FAILS.replace("echo", f"[ -e {device} ] || exit 0; echo")})
    ci.run("check", code=1)
    device.unlink()
    assert why(ci, "--new", code=1)["failures"][0]["why"]["causes"] == []
    device.touch()
    assert why(ci, "--new")["failures"][0]["why"]["causes"][0]["name"] == culprit


def test_the_cell_without_a_gpu_is_the_one_to_search(project, history):
    machine = json.loads(REAL_RECORD.read_text())["machine"] | {"gpus": ["A card"]}
    for day, status in enumerate(("passed", "failed"), start=1):
        history.add(day, status, envs="a_gpu", tests={"//a": status}, machine=machine)
    runs = history.tell("cpu", a=".f")
    assert build(project, history.folder)["failures"][0]["first_run"] == runs[2]


def test_with_nothing_new_it_says_so_and_bad_arguments_are_refused(ci):
    assert ci.tfci("why", "--new").out == "There is no new failure.\n"
    for arguments, words in {
        (): "two runs",
        ("a", "b", "--budget=1m"): "are for --new",
        ("--new", "a", "b"): "at most one dashboard, checkout, folder or bucket",
        ("--new", "--budget=soon"): "is not a time",
        ("--new", "nowhere"): "no file or folder nowhere",
    }.items():
        assert ci.tfci("why", *arguments).refused(2, words)
