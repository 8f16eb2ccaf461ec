"""A dashboard in real Chromium."""

import json
import shlex

import pytest
from playwright.sync_api import expect
from support.browser import copied, open_site
from support.clones import FAILS, PASSES, push
from support.dashboards import REAL_RECORD, build, served, site_of
from support.project import TFCI_SCRIPT
from support.servers import web_folder
from support.terminal import Terminal

MARKUP = "</pre></script></title>\"'><img src=x onerror=alert(1)><b id=planted>{{7*7}}"


@pytest.fixture
def week(project, history):
    """A site with a cell that stays green, one that breaks, and one with a flaky test."""
    for day in range(1, 8):
        status = "failed" if day == 7 else "passed"
        history.add(day, envs="py310,cpu", tests={"//a": "flaky" if day == 3 else "passed"})
        history.add(day, status, envs="py39,cuda", tests={"//a": status})
        history.add(day, job="wheel", envs="py39,cpu", seconds=60 + day * 10)
    build(project, history.folder)
    return project


def test_a_red_cell_gives_a_command_that_fails_the_same_way_in_another_clone(
    ci_in_docker, laptop, page, tmp_path
):
    ci = ci_in_docker
    push(ci, {"check.sh": PASSES})
    ci.run("check", "--date=2026-01-01")
    push(ci, {"check.sh": FAILS})
    red = ci.run("check", "--date=2026-01-02", code=1)
    build(ci)
    with web_folder(tmp_path) as (top, _):
        page.goto(f"{top}/site/")
        page.locator(".grid").get_by_role("link", name="failed").click()
        command = copied(page, "Copy the repro command")
        assert command == f"tfci repro {page.url}"
        laptop.write({"../bin/tfci": TFCI_SCRIPT})
        path = f"{laptop.root.parent}/bin:{laptop.env['PATH']}"
        terminal = Terminal(laptop, command, program=["bash", "-c"], PATH=path)
        terminal.expect("Run it? [y/N]")
        terminal.type("y")
        terminal.expect("verdict: same")
        assert terminal.exit_code() == 1
        assert laptop.tfci("show", "--json").json["replay"]["of"] == red["id"]
        line = copied(page, "Copy a line")
        page.get_by_role("link", name="Compare with the last green run").click()
        expect(page.get_by_text("changed: check.sh")).to_be_visible()
        diff = laptop.tfci(*copied(page, "Copy the diff command").split()[1:])
        assert "A passed  B failed" in diff.out
        why = laptop.tfci(*copied(page, "Copy the why command").split()[1:], "--yes", "--json")
        assert why.json["causes"][0]["name"] == red["source"]["commit"]
    assert laptop.repro(line.split()[-1], "--yes")["verdict"] == "same"


def test_the_keyboard_is_enough(week, page):
    open_site(page, week)
    page.keyboard.press("/")
    page.keyboard.type("unit")
    focused = page.locator(":focus")
    for _ in range(15):
        page.keyboard.press("Tab")
        if page.locator(".sq:focus").count():
            break
    assert focused.get_attribute("aria-label") == "failed: unit py39,cuda, 2026-01-07 0000007: //a"
    for key in ("ArrowDown", "ArrowDown", "End", "ArrowLeft"):
        page.keyboard.press(key)
    assert focused.get_attribute("aria-label") == "passed: unit py310,cpu, 2026-01-02 0000002"
    page.keyboard.press("Enter")
    expect(page).to_have_title("Passed: unit with TFCI=py310,cpu · tfci")


def test_the_theme_follows_the_system_until_one_is_chosen_and_signs_go_with_colours(week, page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(colour[4:].split(",")[0]) < 128

    open_site(page, week)
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Theme").click()
    page.reload()
    assert not is_dark()
    expect(page.locator(".sq.failed").first).to_be_attached()
    signs = [{*page.locator(f".sq.{each}").all_inner_texts()} for each in ("passed", "failed")]
    assert signs == [{"✓"}, {"✕"}]


def test_plots_rise_with_their_values(week, page):
    open_site(page, week, "history.html?job=wheel")
    expect(page.locator("tr:visible .spark").first).to_contain_text("2m10s +37%")
    page.get_by_role("link", name="wheel py39,cpu").click()
    expect(page.locator(".plot h2")).to_have_text(["Duration", "Artifact size"])
    tops = [dot.bounding_box()["y"] for dot in page.locator(".plot").first.locator("circle").all()]
    assert (len(set(tops)), tops) == (7, sorted(tops, reverse=True))


def test_what_users_wrote_stays_text_on_every_page(project, history, page):
    real = json.loads(REAL_RECORD.read_text())
    log = {"file": "logs/1.log", "tail": f"\x1b[31m{MARKUP}\udc80"}
    for day, status in enumerate(["passed", "failed"], start=1):
        source = real["source"] | {"subject": MARKUP, "branch": "<i>", "remote": f"a:{MARKUP}"}
        run = history.add(
            day,
            status,
            envs=MARKUP,
            job=MARKUP,
            log=f"{MARKUP}\n\x1b]8;;javascript:alert(1)\x07\x1b[38;2;1);x:url(//a;1m".encode(),
            source=source,
            variables={"A": f"{MARKUP}{day}"},
            warnings=[MARKUP],
            artifacts=[{"name": MARKUP, "sha256": MARKUP, "size": 1}],
            steps=[real["steps"][0] | {"name": MARKUP, "run": MARKUP, "tail": MARKUP}],
            build_errors=[{"label": MARKUP, "message": MARKUP, "step": MARKUP, "log": log}],
            tests={MARKUP: status},
        )
    (history.folder / run / "logs").mkdir()
    (history.folder / run / "logs/1.log").write_text(MARKUP)
    (history.folder / "<img src=x>.json").touch()
    assert build(project, history.folder)["runs"] == 2
    for path in site_of(project).rglob("*.html"):
        page.goto(f"{path.as_uri()}?job={MARKUP}" if path.name == "commits.html" else path.as_uri())
        assert MARKUP in page.locator("main").text_content()
        assert page.locator("img, #planted").count() == 0
    open_site(page, project, f"runs/{run}.html")
    expect(page.locator(".lines > div > span").first).to_have_text(MARKUP)


def test_a_long_log_loads_in_parts_with_colours_and_line_links(project, history, page):
    lines = [f"line {number} {'.' * 40}" for number in range(1, 100_001)]
    lines[41_999] = "10%\r\x1b[1;32mgreen\x1b[0m and plain\r"
    test = {"label": "//a", "status": "failed", "step": "command"}
    run = history.add(1, "failed", log="\n".join(lines).encode())
    record = json.loads((history.folder / run / "record.json").read_text())
    record["tests"] = [test | {"log": {"file": "logs/1.log", "tail": "its end"}}]
    project.at(history.folder / run).write(
        {"record.json": json.dumps(record), "logs/1.log": "its start\nits end\n"}
    )
    build(project, history.folder)
    loaded = []
    page.on("request", lambda request: "/logs/" in request.url and loaded.append(request.url))
    rows, marked = page.locator(".lines > div"), page.locator(".lines [aria-current] > span")

    open_site(page, project, f"runs/{run}.html#L42000")
    expect(marked).to_have_text("green and plain")
    expect(marked).to_be_in_viewport()
    expect(page.get_by_text("green", exact=True)).to_have_css("color", "rgb(98, 211, 143)")
    assert (len(loaded), rows.count() <= 1000) == (1, True)
    page.get_by_role("link", name="42001", exact=True).click()
    expect(page).to_have_url(f"{site_of(project).as_uri()}/runs/{run}.html#L42001")
    page.get_by_role("button", name="End").click()
    expect(rows.last).to_contain_text("line 100000 ")
    page.get_by_role("button", name="Earlier").click()
    expect(rows.last).to_contain_text("line 99000 ")
    page.get_by_label("Go to line").fill("7")
    page.keyboard.press("Enter")
    expect(marked).to_contain_text("line 7 ")
    page.get_by_role("link", name="Whole log").first.click()
    expect(rows).to_have_text(["1its start", "2its end"])


def test_index_html_needs_no_other_file_and_has_the_end_of_a_long_log(project, page, tmp_path):
    project.run("--", "bash", "-c", "seq 2000000; false", code=1, TFCI_INDEX_HTML_ENABLE="1")
    alone = (project.root / "build_output/index.html").rename(tmp_path / "it's here (1).html")
    page.goto(alone.as_uri())
    expect(page.get_by_text("of 2,000,000. Earlier ones are in script.log")).to_be_visible()
    expect(page.locator(".lines > div > span").last).to_have_text("2000000")
    page.get_by_label("Find in the log").fill("1999998")
    page.keyboard.press("Enter")
    expect(page.locator(".lines [aria-current] > span")).to_have_text("1999998")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the log").click()
    assert download.value.suggested_filename.endswith("-run-end.log")
    expect(page.locator(".terminal").first).to_have_css("background-color", "rgb(10, 13, 18)")
    address = shlex.split(copied(page, "Copy the repro command"))[2]
    assert project.tfci("show", "--json", address).json["status"] == "failed"


def test_serving_picks_up_new_runs(project, page):
    project.jobs(unit=["test ! -e broken"]).run("unit")
    with served(project) as url:
        page.goto(f"{url}?job=unit")
        expect(page.locator(".grid .sq")).to_have_text("✓")
        project.write({"broken": ""}).run("unit", code=1)
        expect(page.get_by_text("Newly broken")).to_be_visible()
        expect(page).to_have_url(f"{url}?job=unit")
        page.goto("about:blank")
    assert not (project.root / "build_output/dashboard").exists()
