"""The envs that come with tfci, and the reference page."""

import itertools
import os
import shutil

import pytest
from support.project import REPOSITORY

from tfci.config.compose import compose
from tfci.config.project import SHIPPED_ENVS, Project
from tfci.config.settings import SETTINGS
from tfci.util.masking import Secrets

GOLDEN = [
    *("ci_default", "py313t", "py314t"),
    *(f"py3{minor},linux_x86" for minor in range(9, 15)),
    "py311,linux_x86_cuda",
    "py311,linux_x86_tpu",
    "py311,linux_x86,asan",
    "py311,linux_x86,no_docker",
    "py311,linux_x86,disk_cache",
    "py311,linux_x86,record_downloads",
    "py311,linux_x86,enable_pycpp_build",
    "py311,linux_x86_cuda,nightly_upload",
    "py311,linux_x86,versions_upload,no_upload",
    "py39,linux_x86,rbe",
    "py311,linux_x86,public_cache",
    "py311,linux_x86,public_cache_push",
]


@pytest.mark.parametrize("selection", GOLDEN)
def test_plan_matches_its_golden_file(project, assert_matches_file, selection):
    for name in ("jobs.yaml", "tools.lock"):
        shutil.copy(REPOSITORY / "ci" / name, project.root / "ci")
    project.write({"runtime/VERSION": "1.2.0"})
    if "rbe" in selection or "public_cache" in selection:
        project.env["TFCI_REMOTE_EXECUTOR"] = "grpcs://rbe.example.com"
    result = project.tfci("run", "pycpp", "--dry-run", "--date=2026-01-31", TFCI=selection)
    assert (result.code, result.err) == (0, "")
    golden = REPOSITORY / "tests/golden" / f"{selection.replace(',', '-')}.txt"
    assert_matches_file(golden, result.out)


def test_every_shipped_env_has_a_golden_plan():
    covered = {name for selection in GOLDEN for name in selection.split(",")}
    assert covered == {path.name for path in SHIPPED_ENVS.iterdir()}


@pytest.mark.parametrize(
    "others",
    [
        *("linux_x86,disk_cache,enable_pycpp_build", "linux_x86_cuda,asan", "linux_x86_tpu"),
        *("nightly_upload,no_upload", "versions_upload,rbe", "public_cache_push,no_upload"),
    ],
)
def test_every_order_gives_the_same_variables_and_no_warning(project, others):
    names = ["py312", "no_docker", *others.split(",")]
    configs = [
        compose(Project(project.root), ",".join(order), {"PATH": os.environ["PATH"]}, Secrets())
        for order in itertools.permutations(names)
    ]
    assert configs[0].variables["TFCI_DOCKER_ENABLE"] == "0"
    assert all((each.variables, each.warnings) == (configs[0].variables, ()) for each in configs)


def test_overriding_a_shipped_setting_is_no_cause_for_a_warning(project):
    overrides = {"TFCI_DOCKER_ENABLE": "1", "TFCI_TOOLS": "cmake", "TFCI_PYTHON_VERSION": "3.9"}
    assert project.tfci("env", "--json", TFCI="py311,linux_x86", **overrides).json["warnings"] == []


def test_two_shipped_pythons_are_an_error(project):
    result = project.tfci("env", TFCI="py311,linux_x86,py312")
    assert result.refused(2, "tfci/envs/py311:2", "tfci/envs/py312:2", "keep one Python")


def test_two_shipped_platforms_are_an_error(project):
    result = project.tfci("env", TFCI="py311,linux_x86_cuda,linux_x86_tpu")
    assert result.refused(2, "'linux_x86_cuda'", "'linux_x86_tpu'", "keep one platform")


def test_the_lock_has_every_job_of_every_cell(project):
    shutil.copytree(REPOSITORY / "ci", project.root / "ci", dirs_exist_ok=True)
    outcomes = project.tfci("lock", "--json", "--prune").json["toolchains"]
    assert {each["change"] for each in outcomes} == {"unchanged"}


def test_the_reference_page_matches_the_settings_table(assert_matches_file, tmp_path):
    page = REPOSITORY / "docs/reference/settings.md"
    introduction = page.read_text().partition("## Variables")[0]
    variables = [
        f"| `{each.name}` | {each.kind} | {each.default and f'`{each.default}`'} | {each.meaning} |"
        for each in SETTINGS.values()
    ]
    envs = [
        f"| `{name}` | {env.description()} |"
        for name, env in sorted(Project(tmp_path).envs().items())
    ]
    lines = [
        "## Variables",
        "",
        "| Name | Kind | Default | Meaning |",
        "|---|---|---|---|",
        *variables,
    ]
    lines += ["", "## Shipped envs", "", "| Name | Effect |", "|---|---|", *envs]
    assert_matches_file(page, introduction + "\n".join(lines) + "\n")
