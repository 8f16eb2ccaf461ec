"""Input past a limit is refused by name, and a stranger's text stays text."""

import json
import subprocess
import zipfile

import pytest
from support.archives import members, zipped
from support.clones import TRUST
from support.project import REPOSITORY

from tfci.model import repro_line

FIXTURES = REPOSITORY / "tests/fixtures"
JOB = "jobs: {j: {steps: [{run: x}]}}\n"
ALIASES = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
MATRIX = {"jobs": ["j"], "axes": dict.fromkeys("abcd", tuple("0123456789"))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ALIASES, "jobs.yaml:8: its aliases make it more than 16 MB"),
        ("jobs: &a {j: *a}", "within its own anchor"),
        (
            f"{JOB}matrices: {json.dumps({f'm{n}': MATRIX for n in range(21)})}",
            "200000 cells in all",
        ),
        ('default: "\\ud800"', "half of a Unicode surrogate pair"),
    ],
    ids=["aliases", "circle", "cells", "surrogate"],
)
def test_a_jobs_file(project, text, expected):
    assert project.write({"ci/jobs.yaml": text}).tfci("list").refused(2, expected)


def test_a_record_that_is_nested_too_deeply(project):
    record = json.loads((FIXTURES / "record-format-1.json").read_bytes())
    for _ in range(30):
        record["source"] = {"submodules": [{"path": "a", "source": record["source"]}]}
    project.write({"r.json": json.dumps(record)})
    assert project.tfci("show", "r.json").refused(2, "more than 64 levels")


@pytest.mark.parametrize(
    ("size", "count", "expected"),
    [
        (5 << 20, 1, "holds over 4 MB"),
        (3 << 20, 20, "hold over 32 MB"),
        (99, 10_001, "10000 repro"),
    ],
)
def test_repro_lines_that_unpack_to_too_much(project, size, count, expected):
    word = repro_line.pack({"job": "x" * size, "id": "0123456789ab"})
    assert project.tfci("repro", "-", text=f"{word}\n" * count).refused(2, expected)


def test_text_that_makes_patterns_backtrack_is_still_read(project):
    lines = ['"\\' * 60_000, "##[group]Run", "env:", f"  TFCI: a{' ' * 120_000}b", "##[endgroup]"]
    text = "build_file: 'a.sh'\n" + "\n".join(lines * 20)
    assert project.repro("-", "--dry-run", "--commit", "1" * 40, text=text, code=0)["job"] == "a.sh"


def test_bundles_within_a_zip_file_share_one_limit(project, tmp_path):
    many = members(FIXTURES / "bundle-format-1.zip") | {f"x{n}": "" for n in range(51_000)}
    inner = zipped(tmp_path / "inner.zip", many).read_bytes()
    outer = zipped(tmp_path / "outer.zip", {"a.zip": inner, "b.zip": inner})
    assert project.tfci("show", str(outer)).refused(2, "more than 100000 files")


def test_a_zip_file_whose_method_has_no_bound_on_memory(project, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("record.json", "{}")
    assert project.tfci("show", str(tmp_path / "a.zip")).refused(2, "deflate")


def test_a_log_steers_a_ci_service_only_while_ones_own_step_prints_it(ci, laptop, tmp_path):
    loud = "::error::a\nb ##[error]c\r::stop-commands::d\n"
    ci.write({"loud": loud.encode()}).jobs(j=["cat loud"]).commit()
    assert loud in ci.tfci("run", "j").out
    assert ci.tfci("show", "--log").out == loud
    bundle = ci.export(tmp_path / "run.zip")
    for shown in (
        ci.tfci("show", "--log", GITHUB_ACTIONS="true"),
        laptop.tfci("show", bundle, "--log"),
        laptop.tfci("repro", bundle, *TRUST),
    ):
        assert "| ::error::a\nb # #[error]c\n| ::stop-commands::d\n" in shown.out


def test_a_value_that_looks_like_a_ci_command_is_printed_without_loss(project):
    for value in ("##vso[x]", "\n::error::##[x]"):
        as_json, as_bash = (project.tfci("env", *o, TFCI_TOOLS=value) for o in (["--json"], []))
        assert "##" not in as_json.out + as_bash.out
        assert as_json.json["variables"]["TFCI_TOOLS"] == value
        read_back = ["bash", "-c", f'{as_bash.out}\necho -n "$TFCI_TOOLS"']
        assert subprocess.check_output(read_back, text=True) == value
