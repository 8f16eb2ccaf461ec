"""What a dashboard's pages say, and a run's page as the argument of other commands."""

import base64
import io
import re
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.archives import members
from support.clones import PASSES, TRUST, push
from support.dashboards import build, site_of, text_of
from support.matrices import matrix, with_matrix
from support.project import files_containing
from support.servers import web_folder

from tfci.dashboard import log_parts


def between(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def test_the_overview_stays_under_a_megabyte_and_says_what_it_leaves_out(project, history):
    for number in range(420):
        status = "failed" if number == 419 else "passed"
        history.add(1 + number % 7, status, envs=f"{number}" + '"' * 500, job="<" * 500)
    build(project, history.folder)
    for name in ("index.html", "commits.html"):
        assert (site_of(project) / name).stat().st_size < 1_000_000
        assert re.search('419".*The grid leaves out [0-9]+ cells', text_of(site_of(project) / name))
    assert (
        len({*re.findall('href="cells/.*?"', (site_of(project) / "history.html").read_text())})
        == 420
    )


def test_a_red_run_is_compared_with_the_last_green_run_of_its_own_cell(ci):
    failing = (ci.root / "check.sh").read_text()
    push(ci, {"check.sh": PASSES, "ci/envs/other": ""})
    _, green, _ = ci.run("check"), ci.run("check"), ci.run("check", "-e", "other")
    push(ci, {"check.sh": failing}, "Break the sum")
    red = ci.run("check", code=1, TFCI_BAZEL_COMMON_ARGS="-c dbg")
    build(ci)
    page = site_of(ci) / f"runs/{red['id']}.html"
    assert f'href="{red["id"]}.diff.html"' in page.read_text()
    assert f"tfci why {green['id']}.html {red['id']}.html" in text_of(page)
    text = text_of(page.with_suffix(".diff.html"))
    for part in (
        f"run {green['id']}",
        "Break the sum",
        "changed: check.sh",
        "-c dbg from the caller",
    ):
        assert part in text


def test_a_pages_address_replays_uncommitted_work_however_it_is_given(ci, laptop, tmp_path):
    record = ci.write({"check.sh": "#!/bin/bash\necho new; exit 5\n"}).run("check", code=1)
    site = tmp_path / "my site"
    assert "had uncommitted files" in ci.tfci("dashboard", "-o", str(site)).err
    page = site / f"runs/{record['id']}.html"
    with web_folder(tmp_path) as (top, _):
        url = f"{top}/my%20site/runs/{page.name}"
        replay = laptop.repro(f"{url}?from=chat#L1", *TRUST)
        assert (replay["verdict"], replay["steps"][0]["exit_code"]) == ("same", 5)
        for address in (url, f"{page.as_uri()}#L1", str(page)):
            assert laptop.tfci("show", "--log", address).out == "new\n"
        assert laptop.tfci("repro", f"{top}/my%20site/").refused(2, "not that of one run")
        page.with_suffix(".zip").unlink()
        assert laptop.tfci("repro", url, *TRUST).refused(2, "uncommitted changes")


def test_a_page_without_its_bundle_goes_by_its_own_line_and_not_one_in_its_log(
    ci, laptop, tmp_path
):
    other = ci.tfci("run", "--", "false").word
    push(ci, {"check.sh": f"#!/bin/bash\necho tfci repro {other}; exit 1\n"})
    record = ci.run("check", code=1)
    build(ci)
    saved = (site_of(ci) / f"runs/{record['id']}.html").rename(tmp_path / "saved page.html")
    result = laptop.tfci("repro", "--json", str(saved), *TRUST)
    assert (result.json["replay"]["of"], result.json["verdict"]) == (record["id"], "same")
    assert "is not beside the page" in result.err


def test_build_config_reads_back_and_secrets_stay_out(ci, laptop):
    push(
        ci.jobs(check=["ci/check.sh"]),
        {"ci/check.sh": "#!/bin/bash\necho $API_TOKEN", "ci/envs/e": "A=1"},
    )
    value, secret = 'say "hi" \\ #1\n\x01é', "hunter2-hunter2"
    record = ci.run(
        "check", "--pass-env=API_TOKEN", TFCI="e", TFCI_TOOLS_CHANNEL=value, API_TOKEN=secret
    )
    build(ci)
    page = site_of(ci) / f"runs/{record['id']}.html"
    config = between(text_of(page), "BUILD_CONFIG", "Copy")
    assert 'build_file: "ci/check.sh" env_vars: { key: "TFCI" value: "e" }' in config
    plan = laptop.repro("-", "--dry-run", text=config, code=0)
    assert (plan["envs"], plan["variables"]["TFCI_TOOLS_CHANNEL"]) == (["e"], value)
    assert "A 1 ci/envs/e:1" in text_of(page)
    assert not files_containing(secret, site_of(ci))
    assert secret not in str(members(page.with_suffix(".zip")))


def test_index_html_is_written_only_if_asked_for_and_replays_from_anywhere(ci, laptop):
    page = ci.root / "build_output/index.html"
    ci.run("check", code=1)
    assert not page.exists()
    result = ci.tfci("run", "check", TFCI_INDEX_HTML_ENABLE="1")
    assert (result.code, "warning" in result.err) == (1, False)
    assert "error: the sum is wrong" in text_of(page)
    assert laptop.repro(page, *TRUST)["verdict"] == "same"
    assert not (laptop.root / "build_output").exists()


def test_each_cell_of_a_matrix_gets_a_page_unless_it_makes_its_own(project):
    own = {"run": "echo mine >$TFCI_OUTPUT_DIR/index.html", "artifacts": ["*.html"]}
    with_matrix(project, {"plain": "true", "own": own})
    matrix(project, "--only", "old,cpu", TFCI_INDEX_HTML_ENABLE="1")
    assert "Passed: plain" in text_of(project.root / "build_output/m/plain-old-cpu/index.html")
    assert text_of(project.root / "build_output/m/own-old-cpu/index.html") == "mine"


@given(st.text(st.sampled_from("a\n\né€😀"), max_size=200))
def test_a_logs_parts_lose_nothing_and_number_every_line(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_parts, "PART_BYTES", 16)
        parts = log_parts.end_inline(io.BytesIO(text.encode()), len(text.encode()), 1000)
    pieces = [zlib.decompress(base64.b64decode(part["data"])).decode() for part in parts]
    assert "".join(pieces) == text
    lines = {}
    for part, piece in zip(parts, pieces, strict=True):
        numbers = range(part["first"], part["last"] + 1)
        for number, line in zip(numbers, piece.splitlines(), strict=True):
            lines[number] = lines.get(number, "") + line
    assert lines == dict(enumerate(text.splitlines(), start=1))
