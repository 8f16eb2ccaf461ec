"""What the jobs of a GitHub workflow have in common."""

from typing import Any

from tfci.config.workflows import Workflows

Yaml = dict[str, Any]

STAGING = "${{ runner.temp }}/staging"
UPLOAD = "actions/upload-artifact@v7"
DOWNLOAD = "actions/download-artifact@v8"
_CHECKOUT = {
    "uses": "actions/checkout@v6",
    "with": {"fetch-depth": 0, "persist-credentials": False},
}


def setup(settings: Workflows) -> list[Yaml]:
    return [_CHECKOUT, *([{"run": settings.setup}] if settings.setup else [])]


def download_staged(pattern: str) -> Yaml:
    return {"uses": DOWNLOAD, "with": {"pattern": pattern, "merge-multiple": True, "path": STAGING}}


def is_trusted(settings: Workflows, *, tags: bool) -> str:
    """A condition, so that a pull request's code never meets the credentials."""
    on_branch = "github.ref_name == '{}'".format(settings.branch.replace("'", "''"))
    where = f"({on_branch} || github.ref_type == 'tag')" if tags else on_branch
    return f"github.event_name != 'pull_request' && {where}"
