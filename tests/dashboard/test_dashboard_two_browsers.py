"""A build cop's morning on three weeks of runs, in Chromium and in Firefox."""

import json
import re
from contextlib import suppress
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import open_site
from support.dashboards import REAL_RECORD, History, build, site_of
from support.programs import fetch_axe
from support.project import Project, base_environment, wait_until

pytestmark = [
    pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True),
    pytest.mark.xdist_group("two browsers"),
]

LINES = [f"line {number} {'.' * 40}" for number in range(1, 30_001)]
LINES[99] = "a \x1b[31mFAI\x1b[1mL\x1b[0m in two colours"
LINES[12_344] = "FAIL: the sum (a+b) is wrong"
LINES[28_999] = "1 test failed"
LOG = "\n".join(LINES).encode()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    top = tmp_path_factory.mktemp("weeks")
    project = Project(top / "project", base_environment(top / "home", top / "cache"))
    history = History(top / "records")
    net, wrong, old = "...f....f.........f..", "." * 19 + "ff", "....ff...." + "f" * 11
    cpu = history.tell("py39,cpu", net=net, sum=wrong, big="." * 21)
    history.tell("py39,cuda", net="." * 21, sum=wrong, big=old)
    history.tell("py310,cpu", lonely="." * 21)
    history.tell("py38,cpu", sum="." * 5)
    history.add(21, envs="py39,cpu", at={"branch": "topic"})
    history.add(21, envs="py39,cuda", at={"changes": history.EDITS})
    step = json.loads(REAL_RECORD.read_text())["steps"][0] | {"status": "failed", "exit_code": 1}
    hashes = dict.fromkeys(("message", "places", "context"), "0")
    step |= {"excerpt": {"lines": [LINES[12_344]], "signature": hashes}, "log_bytes": [0, len(LOG)]}
    step["tail"] = "at a frame\n" * 40
    long = history.add(21, "failed", job="wheel", envs="py39", log=LOG, steps=[step])
    record = json.loads((history.folder / long / "record.json").read_text())
    record["tests"] = [{"label": "//w", "status": "flaky", "step": "command"}]
    record["tests"][0]["log"] = {"file": "logs/1.log", "tail": "its end"}
    files = {"record.json": json.dumps(record), "logs/1.log": "its start\nits end\n"}
    project.at(history.folder / long).write(files)
    report = {"good": cpu[19], "bad": cpu[20], "made": "2026-01-20T05:00:00.000Z", "format": 1}
    cause = {"kind": "package", "name": "numpy", "good": "2.3.1", "bad": "2.4.0"}
    report |= {"conclusion": "found", "tests": ["//sum"], "trials": 6, "causes": [cause]}
    project.write({"../records/sum.why.json": json.dumps(report)})
    assert build(project, history.folder)["skipped"] == []
    return SimpleNamespace(project=project, cpu=cpu, long=f"runs/{long}.html")


def shown_envs(page):
    return page.locator(".grid tbody tr:visible .envs")


def address(page):
    return page.evaluate("location.search + location.hash")


def every_kind_of_page(made):
    site, red = site_of(made.project), made.cpu[20]
    names = ["*.html", "cells/*py39*", "tfci-branches/topic*.index.html", f"runs/{red}*.html"]
    return [path for name in (*names, made.long) for path in site.glob(name)]


def test_each_failure_has_one_card_with_its_beginning_and_flakes_come_last(made, page):
    open_site(page, made.project)
    cards = page.locator("article")
    expect(cards.locator("h3")).to_have_text(
        ["new //sum", "old step command", "old //big", "flaky //net", "flaky //w"]
    )
    expect(cards.first).to_contain_text("First failed on Jan 20, at 0000014 Change 20")
    expect(cards.first).to_contain_text("numpy 2.3.1 to 2.4.0, confirmed in 6 trials")
    expect(cards.first.locator(".chips li")).to_have_text(["unit py39,cpu", "unit py39,cuda"])
    expect(cards.nth(2)).to_contain_text(re.compile("on Jan 11.*only a suspect", re.S))
    expect(cards.filter(has_text="//net")).not_to_contain_text("Change")
    page.locator(".grid .sq.failed").nth(2).hover()
    expect(page.locator("#pointed")).to_have_text(
        "failed: unit py39,cpu, 2026-01-19 0000013: //net"
    )
    cards.first.get_by_role("link", name="What changed since Jan 19").click()
    expect(page.locator("main")).to_contain_text(re.compile("Change 19.*Change 20", re.S))
    page.get_by_role("link", name="History").click()
    new = page.locator("section", has_text="Newly failing")
    expect(new.locator(".label")).to_have_text(["//sum", "//sum"])


def test_the_default_branch_comes_first_and_others_are_a_choice_away(made, page):
    open_site(page, made.project)
    expect(page.locator("#tally")).to_have_text(
        re.compile(r"^\W*3 failed\W*1 stale\W*1 passed\s*$")
    )
    expect(page.locator(".built")).to_contain_text("Built 20")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="topic").click()
    expect(page.locator("#tally")).to_have_text(re.compile(r"^\W*1 passed\s*$"))
    expect(shown_envs(page)).to_have_text(["py39,cpu"])


def test_search_finds_tests_and_commits_and_keeps_their_cells(made, page):
    open_site(page, made.project)
    search = page.get_by_label("Search")
    for text, envs in {
        "//SUM": ["py39,cpu", "py39,cuda"],
        "lonely": ["py310,cpu"],
        "0000003": ["py38,cpu", "py39,cpu", "py39,cuda", "py310,cpu"],
        "numpy": ["py39,cpu", "py39,cuda"],
        "big": ["py39,cuda"],
    }.items():
        search.fill(text)
        expect(shown_envs(page)).to_have_text(envs)
    expect(page.locator("article:visible h3")).to_have_text(["old //big"])
    expect(page.locator("#tally > :visible")).to_have_text([re.compile("1 failed")])
    search.fill("nothing like it")
    expect(page.get_by_text("No cell matches these filters")).to_be_visible()


def test_back_undoes_one_filter_and_the_tabs_keep_them(made, page):
    open_site(page, made.project)
    page.get_by_label("Env").select_option("cpu")
    page.get_by_label("Search").press_sequentially("sum")
    page.get_by_label("Last result").select_option("stale")
    assert address(page) == "?q=sum&env=cpu&status=stale"
    page.evaluate("history.back()")
    expect(shown_envs(page)).to_have_text(["py39,cpu"])
    page.evaluate("history.back()")
    expect(shown_envs(page)).to_have_text(["py38,cpu", "py39,cpu", "py310,cpu"])
    expect(page.get_by_label("Search")).to_have_value("")
    for tab in ("By commit", "History", "Overview"):
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("link", name=tab)).to_have_attribute("aria-current", "page")
        expect(page.get_by_text("3 of 5 cells")).to_be_visible()
    open_site(page, made.project, "index.html?job=gone")
    page.get_by_role("button", name="Clear").click()
    expect(shown_envs(page)).to_have_count(5)
    assert address(page) == ""


def test_a_log_opens_at_the_failure_and_is_searched_as_a_whole(made, page):
    open_site(page, made.project, made.long)
    marked, found = page.locator(".lines [aria-current] > span"), page.locator("#viewer output")
    expect(marked).to_have_text(LINES[12_344])
    page.get_by_label("Find in the log").fill("fail")
    for button, match, line in (
        *(("Next", 1, 100), ("Next", 2, 12_345), ("Next", 3, 29_000), ("Next", 1, 100)),
        ("Previous", 3, 29_000),
    ):
        page.get_by_role("button", name=button).click()
        expect(found).to_have_text(f"Match {match} of 3")
        expect(marked).to_be_in_viewport()
        assert address(page) == f"?find=fail#L{line}"
    page.reload()
    expect(found).to_have_text("Match 3 of 3")
    expect(marked).to_be_in_viewport()
    for text, answer in {"(a+b)": "Match 1 of 1", "a.b": "No line has this text."}.items():
        page.get_by_label("Find in the log").fill(text)
        page.keyboard.press("Enter")
        expect(found).to_have_text(answer)


def test_the_address_names_what_the_log_shows_and_the_log_can_be_downloaded(
    made, page, downloads_folder
):
    open_site(page, made.project, f"{made.long}#L99999")
    marked = page.locator(".lines [aria-current] > span")
    expect(page.get_by_role("status").last).to_contain_text("There is no line 99,999 here.")
    before = {*downloads_folder.iterdir()}  # Firefox sends no event for it
    page.get_by_role("button", name="Download the log").click()

    def has_arrived():
        with suppress(FileNotFoundError):  # it is renamed once it is whole
            return [path.read_bytes() for path in {*downloads_folder.iterdir()} - before] == [LOG]

    wait_until(has_arrived)
    page.get_by_role("button", name="Earlier").click()
    expect(marked).to_have_text("1 test failed")
    assert address(page) == "#L29000"
    page.get_by_label("Which log").select_option("1")
    expect(marked).to_have_text("its end")
    assert address(page) == "#log-1-L2"
    page.reload()
    expect(marked).to_have_text("its end")


def test_an_artifact_that_is_not_here_has_the_command_that_builds_it(made, page):
    open_site(page, made.project, made.long)
    expect(page.locator("#artifacts a")).to_have_count(0)
    expect(page.locator("#artifacts .command code")).to_have_text(f"tfci repro {page.url}")


def test_a_phone_shows_the_message_first_and_the_focus_in_the_open(made, page):
    page.set_viewport_size({"width": 320, "height": 568})
    open_site(page, made.project, made.long)
    expect(page.locator(".failure pre").first).to_have_text(LINES[12_344])
    expect(page.locator(".failure pre").first).to_be_in_viewport(ratio=1)
    tab = page.locator(".sections").get_by_role("link", name="Log").bounding_box()
    assert tab["x"] + tab["width"] <= 320
    open_site(page, made.project)
    page.locator(".grid .sq").first.focus()
    is_on_top = """() => {
        const { x, y, height } = document.activeElement.getBoundingClientRect();
        return document.elementFromPoint(x + 2, y + height / 2) === document.activeElement;
    }"""
    for key in ("ArrowDown", "End", *["ArrowLeft"] * 20):
        page.keyboard.press(key)
        assert page.evaluate(is_on_top), key


def test_time_runs_one_way_on_a_page(made, page):
    (cell,) = site_of(made.project).glob("cells/*py39-cuda*")
    page.goto(cell.as_uri())
    by_place = "all => all.map(it => [it.getBoundingClientRect().x, it.getAttribute('href')])"
    for links in (page.locator(".plot").first, page.locator(".strip").first):
        left_first = [name for _, name in sorted(links.locator("a").evaluate_all(by_place))]
        assert (len(left_first), left_first) == (21, sorted(left_first))


def test_every_page_fits_a_phone_and_every_link_leads_somewhere(made, page):
    page.set_viewport_size({"width": 320, "height": 568})
    for path in every_kind_of_page(made):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        for link in page.evaluate("[...document.links].map(link => link.pathname)"):
            assert (path / link).is_file()


@pytest.mark.runners
def test_axe_finds_nothing_serious(made, page, tmp_path):
    axe, found = fetch_axe(tmp_path), []
    check = """async (theme) => {
        document.documentElement.dataset.theme = theme;
        const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
        return violations.map(({ id, impact, nodes }) => [impact, id, nodes[0].html]);
    }"""
    for path in every_kind_of_page(made):
        page.goto(path.as_uri())
        page.evaluate(f"() => {{ {axe} }}")
        for theme, width in (("light", 1200), ("dark", 320)):
            page.set_viewport_size({"width": width, "height": 800})
            found += ([*each, path.name, theme] for each in page.evaluate(check, theme))
    assert [each for each in found if each[0] in ("serious", "critical")] == []
