"""What the jobs of a GitHub workflow have in common."""

import re

from tfci.config.workflows import Workflows
from tfci.providers.commit_files import Yaml
from tfci.providers.installation import setup_script

STAGING = "${{ runner.temp }}/staging"
UPLOAD = "actions/upload-artifact@v7"
DOWNLOAD = "actions/download-artifact@v8"


def setup(settings: Workflows, *, builds: bool = True) -> list[Yaml]:
    options: Yaml = {"fetch-depth": 0, "persist-credentials": False}
    options |= {"submodules": "recursive"} if settings.submodules else {}
    options |= {"lfs": True} if settings.lfs and builds else {}
    script = setup_script(settings, "pipx install")
    return [{"uses": "actions/checkout@v6", "with": options}, *[{"run": script}] * bool(script)]


def caches() -> list[Yaml]:
    """A key's entry never changes, so Bazel's results get a new one for each commit."""
    tools = "${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}"
    results = {
        "path": "~/.cache/tfci/bazel",
        "key": f"tfci-bazel-{tools}-${{{{ github.sha }}}}",
        "restore-keys": f"tfci-bazel-{tools}-",
    }
    packages = {"path": "~/.cache/tfci/packages", "key": f"tfci-tools-{tools}"}
    return [{"uses": "actions/cache@v5", "with": each} for each in (packages, results)]


def in_place_of_the_shell(prefix: str, command: str) -> str:
    """GitHub signals only a step's own process when it cancels a job. `prefix` starts `command`."""
    before = re.match(r"(?s)(.*(&&|;|\n))?\s*(\w+=\S*\s+)*(exec\s+)?", prefix)
    assert before
    return command if before[4] else f"{before[0]}exec {command[before.end() :]}"


def download_staged(pattern: str) -> Yaml:
    return {"uses": DOWNLOAD, "with": {"pattern": pattern, "merge-multiple": True, "path": STAGING}}


def is_trusted(settings: Workflows, *, tags: bool) -> str:
    """A condition, so that a pull request's code never meets the credentials."""
    on_branch = "github.ref_name == '{}'".format(settings.branch.replace("'", "''"))
    where = f"({on_branch} || github.ref_type == 'tag')" if tags else on_branch
    return f"github.event_name != 'pull_request' && {where}"
