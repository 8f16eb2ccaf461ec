"""Which failures a dashboard finds, when it says that they began, and what it calls flaky."""

import json
import re

import msgspec
import pytest
from support.clones import PASSES
from support.dashboards import build, commit_of, site_of, source_of, text_of
from support.histories import Nightly, judge


def failures(project, history, *options):
    """Each as its test, state, first day and the envs of its cells."""
    return [
        (
            each["test"],
            each["state"],
            each["first_commit"] and int(each["first_commit"][:7], 16),
            [cell.removeprefix("unit ") for cell in each["cells"]],
        )
        for each in build(project, history.folder, *options)["failures"]
    ]


def states(project, history, *options):
    return {c["name"][5:]: c["state"] for c in build(project, history.folder, *options)["cells"]}


def menu_of(project):
    return re.findall("<li><a .*?<bdi>(.*?)<", (site_of(project) / "index.html").read_text())


def cards(project, page="index.html"):
    found = re.findall(r"(?s)<article.*?</article>", (site_of(project) / page).read_text())
    return [" ".join(re.sub("<[^>]*>", " ", each).split()) for each in found]


def test_a_flake_on_the_night_before_does_not_move_a_regression(project, history):
    history.tell("cpu", net=".f..f..f..", sum="........ff", mul="........ff")
    runs = history.tell("gpu", net="..........", sum="........ff", mul="........ff")
    assert failures(project, history) == [
        ("//mul", "new", 9, ["cpu", "gpu"]),
        ("//sum", "new", 9, ["cpu", "gpu"]),
        ("//net", "flaky", None, ["cpu"]),
    ]
    regression, flake = cards(project)
    assert regression.startswith("new //mul //sum First failed on Jan 9, at 0000009 Change 9")
    assert "only a suspect" in regression
    assert (flake.startswith("flaky //net"), "Change" in flake) == (True, False)
    comparison = f"runs/{runs[9]}.since-{runs[8]}.html"
    assert f'href="{comparison}"' in (site_of(project) / "index.html").read_text()
    assert re.search("Change 8.*Change 9", text_of(site_of(project) / comparison))


def test_a_second_break_in_a_red_cell_is_new_and_the_first_is_old_on_every_page(project, history):
    runs = history.tell(first=".." + "f" * 26, second="." * 27 + "f", never="f" * 28)
    assert failures(project, history) == [
        ("//second", "new", 28, ["py311"]),
        ("//first", "old", 3, ["py311"]),
        ("//never", "old", 1, ["py311"]),
    ]
    site = site_of(project)
    for page in ("index.html", "history.html", *site.glob("cells/*")):
        said = text_of(site / page)
        assert re.search(r"Newly .*//second First failed on Jan 28.*Still .*//first", said)
        assert "//never Has failed since its first result on record, on Jan 1." in said
    assert "//first failed" not in text_of(site / f"runs/{runs[28]}.html")
    assert "First failed on Jan 3, at 0000003" in text_of(site / f"runs/{runs[28]}.html")


@pytest.mark.parametrize(
    ("stories", "expected"),
    [
        (["......ffff"], [("new", 7)]),
        ([".....fffff"], [("old", 6)]),
        (["..ff..ffff"], [("new", 7)]),  # broken, fixed and broken again
        (["..f.....ff"], [("new", 9)]),
        (["..f..f..ff", "..f..f..ff"], [("new", 9)]),  # each time a commit broke every cell
        (["..ff......"], []),
        (["......fsff"], [("new", 7)]),
        (["........fs"], []),
        (["..b..b...."], []),
        (["....bbbbff"], [("new", 9)]),  # no test ran while it did not build
        ([".f..f....f"], [("flaky", None)]),
        (["...r.....f"], [("flaky", None)]),
        (["...r......"], [("flaky", None)]),
        ([".f..f......ffffff"], [("old", 12)]),  # a flaky test can break too
        ([".f..f..f.fffffff", "...f.......fffff", "......f....fffff"], [("old", 12)]),
        (["......ffff", "...... fff"], [("new", 7)]),
        (["......fff.", "...... ff "], [("new", 7)]),  # only the cell that is fixed saw it begin
        (["....ffffff", "........ff"], [("new", 9), ("old", 5)]),
    ],
)
def test_what_a_tests_results_mean(project, history, stories, expected):
    for number, story in enumerate(stories):
        history.tell(f"cell{number}", a=story)
    assert [each[1:3] for each in failures(project, history)] == expected
    days = {f"{day:07x}" for _, day in expected if day}
    for page in ("index.html", "history.html"):
        assert {*re.findall(r", at (\w+)", text_of(site_of(project) / page))} == days


def test_both_results_on_equal_inputs_make_a_flake_that_a_branch_inherits(project, history):
    history.tell(a="..f")
    history.add(3, tests={"//a": "passed"})
    history.add(4, "failed", tests={"//a": "failed"})
    history.add(5, "failed", tests={"//a": "failed"}, at={"branch": "topic"})
    assert failures(project, history) == [("//a", "flaky", None, ["py311"])]
    assert "the same files, variables and tools. It failed in its last run" in cards(project)[0]
    (topic,) = site_of(project).glob("tfci-branches/topic-*.index.html")
    assert cards(project, topic)[0].startswith("flaky //a")


def test_a_step_that_fails_by_itself_is_a_failure_and_a_square_names_it(project, history):
    history.add(1)
    history.add(2, "failed")
    (failure,) = build(project, history.folder)["failures"]
    assert (failure["test"], failure["kind"], failure["state"]) == ("command", "step", "new")
    assert "0000002: step command: exit code 1" in (site_of(project) / "index.html").read_text()


def test_no_other_run_hides_a_red_default_branch(project, history):
    history.tell(a="..f")
    passed = {"tests": {"//a": "passed"}}
    history.add(4, at={"branch": "topic"}, **passed)
    history.add(4, at={"changes": history.EDITS}, **passed)
    history.add(4, replay={"of": None, "foreign": False}, **passed)
    history.add(4, at=source_of(2), **passed)
    history.add(4, "interrupted")
    assert failures(project, history) == [("//a", "new", 3, ["py311"])]
    assert states(project, history) == {"py311": "failed"}
    menu = menu_of(project)
    assert (menu[0], {*menu}) == ("main", {"main", "topic", "main, uncommitted"})
    assert states(project, history, "--branch", "topic") == {"py311": "passed"}
    assert build(project)["branch"] == "topic"
    assert build(project, "--branch", "")["branch"] == "main"


def test_a_detached_head_counts_for_the_branch_or_pull_request_that_it_is_at(ci):
    ci.git("checkout", "--quiet", "--detach")
    ci.git("update-ref", "-d", "refs/remotes/origin/main")
    red = ci.run("check", code=1)
    for name in ("pull/7/merge", "origin/topic", None):
        commit = ci.write({"check.sh": f"{PASSES}# {name}\n"}).commit()
        if name:
            ci.git("update-ref", f"refs/remotes/{name}", commit)
        ci.run("check")
    document = build(ci)
    assert (document["branch"], document["cells"][0]["run"]) == ("main", red["id"])
    assert {*menu_of(ci)} == {"main", "pull/7", "topic", "no branch"}


def test_a_cell_that_stopped_was_interrupted_or_was_left_out_is_no_pass(project, history):
    history.tell("daily", a="." * 22)
    history.tell("stopped", a="." * 10)
    history.tell("left", a="." * 21)
    history.tell("cut", a="." * 21)
    history.add(22, "interrupted", envs="cut")
    expected = {"daily": "passed", "stopped": "stale", "left": "not_run", "cut": "interrupted"}
    assert states(project, history) == expected
    said = text_of(site_of(project) / "index.html")
    assert re.search(r"1 stale . 1 not run . 1 interrupted . 1 passed Built 20\d\d-", said)
    assert "stopped stale since Jan 10" in said
    assert "This page shows how things stood on 2026-01-22" in said


def test_the_sites_own_list_is_what_the_command_prints(project, history):
    runs = history.tell(a=".f")
    document = build(project, history.folder)
    stored = json.loads((site_of(project) / "tfci-health.json").read_text())
    assert stored == {"format": 1} | {
        k: document[k] for k in ("branch", "as_of", "cells", "failures")
    }
    assert document["failures"] == [
        {"test": "//a", "kind": "test", "state": "new", "cells": ["unit py311"]}
        | {"first_commit": commit_of(2), "first_date": "2026-01-02", "first_run": runs[2]}
        | {"last_good_run": runs[1], "flakiness": None, "why": None}
    ]


def test_a_thousand_histories_date_regressions_right_and_seldom_headline_a_flake():
    seen = judge(range(1000))
    regressions = {key: count for key, count in seen.items() if key[0].startswith("regression")}
    right = sum(count for (_, answer), count in regressions.items() if answer == "right")
    assert right >= 0.99 * sum(regressions.values()) > 1000
    headlined = seen["failing flake", "wrong"]
    assert headlined < 0.05 * (headlined + seen["failing flake", "right"])
    assert seen["passing test", "wrong"] == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_the_simulation_finds_what_the_command_finds_in_the_same_records(project, history, seed):
    nightly = Nightly(seed)
    nightly.write_to(history)
    assert build(project, history.folder)["failures"] == msgspec.to_builtins(nightly.failures())
    assert nightly.failures()
