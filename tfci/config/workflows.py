"""The `workflows` of ci/jobs.yaml: when a CI service runs each matrix, and on what."""

import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from tfci.config.fields import DURATION_HINT, parse_duration
from tfci.config.keys import WORKFLOWS
from tfci.config.yaml_nodes import Node
from tfci.model.configured import VARIABLE_NAME
from tfci.util.errors import did_you_mean

EVENTS = ("pull_request", "merge_group", "push")
_CRON = r"[\w*,/-]+( [\w*,/-]+){4}"


class Workflows(Struct, frozen=True, kw_only=True):
    command: str = "tfci"
    setup: str = ""  # a command that installs it
    branch: str = "main"
    runs_on: str = "ubuntu-24.04"  # for cells that name no runner
    secrets: tuple[str, ...] = ()  # for the job that publishes
    triggers: dict[str, tuple[str, ...]] = {}  # by matrix
    dashboard: tuple[str, ...] | None = None  # matrices; by default nightly and scheduled ones
    pages: bool = True  # whether the dashboard goes to the service's Pages
    why: str = ""  # the budget for searching its new failures
    diff_lines: str = ""
    environment: str = ""  # the service's, for the job that publishes
    image: str = ""  # for GitLab's jobs
    submodules: bool | None = None  # whether workers fetch them; by default if there are any
    lfs: bool | None = None


def read_workflows(node: Node, matrices: Collection[str]) -> Workflows:
    texts = ["command", "setup", "branch", "runs_on", "environment", "image", "why", "diff_lines"]
    keys = node.section(WORKFLOWS)
    for item in keys["secrets"].items():
        if not re.fullmatch(VARIABLE_NAME, item.text()):
            raise item.error("an item of 'secrets' is not a variable's name", "list names only.")
    triggers = keys["triggers"].mapping()
    shown = keys["dashboard"].items()
    for name, place in [*triggers.items(), *((item.text(), item) for item in shown)]:
        if name not in matrices:
            raise place.error(
                f"unknown matrix '{name}'",
                did_you_mean(name, matrices)
                + "`triggers` and `dashboard` name this file's matrices.",
            )
    for events in triggers.values():
        for event in events.items():
            if event.text() not in EVENTS and not re.fullmatch(_CRON, event.text()):
                raise event.error(
                    f"'{event.text()}' is not a trigger",
                    f'give {", ".join(EVENTS)}, or a UTC schedule such as "17 3 * * *".',
                )
    if "why" in keys and not parse_duration(keys["why"].text()):
        raise keys["why"].error(f"'{keys['why'].text()}' is not a time", DURATION_HINT)
    if "diff_lines" in keys and not re.fullmatch(r"[0-9]{1,9}", keys["diff_lines"].text()):
        raise keys["diff_lines"].error("'diff_lines' is not a number", "give one, such as 0.")
    given: dict[str, Any] = {name: keys[name].text() for name in texts if name in keys}
    given |= {name: keys.flag(name, False) for name in ("submodules", "lfs") if name in keys}
    return Workflows(
        **given,
        secrets=keys["secrets"].texts(),
        triggers={name: events.texts() for name, events in triggers.items()},
        dashboard=keys["dashboard"].texts() if "dashboard" in keys else None,
        pages=keys.flag("pages", True),
    )
